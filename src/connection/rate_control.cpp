#include "connection/rate_control.hpp"

#include <algorithm>
#include <utility>

namespace entangle::connection {
namespace {

using namespace std::chrono_literals;

// Rates are in bytes a second.
constexpr double initial_rate = 250'000;
constexpr double max_rate = 12'500'000;

constexpr Duration period = 100ms;
/// With less queueing delay than `clear_queue` the rate rises, and with more than `full_queue` it
/// falls.
constexpr Duration clear_queue = 35ms;
constexpr Duration full_queue = 60ms;
/// Ticks and our own queue cause up to this much jitter on any path.
constexpr Duration own_jitter = 15ms;
/// A delay that stands still wavers by up to this much.
constexpr Duration wavering = 20ms;
/// After so many periods in all between the two, or wavering just above, the delay is not one that
/// a lower rate drains.
constexpr int max_held_periods = 8;
constexpr Duration longest_update = 100ms;
constexpr double heavy_loss = 2.0 / 3;
/// So many packets in a row show that heavy loss is over, long before a slow sender's average does.
constexpr std::size_t clean_run = 10;
/// Losing more packets in a row than this, for so long, says nothing about the path's rate.
constexpr std::size_t long_run = 16;
constexpr Duration outage = 900ms;
constexpr double min_gain = 0.02;
/// A gain this high has carried the rate well past where it was held, so the gain grows faster.
constexpr double bold_gain = 0.06;
constexpr double max_gain = 0.3;
/// While jitter may hide a queue, the rate stops rising at this many times what arrives.
constexpr double max_blind_lead = 1.5;

double seconds_in(Duration span) {
    return std::chrono::duration<double>{span}.count();
}

/// How far jitter alone can lift a period's least round trip above an era's. The era's is the
/// luckiest of hundreds, while a period may have one sample, since acknowledgements wait for
/// reordered packets. They then lie up to three times the jitter apart.
Duration explained_by(Duration jitter) {
    return jitter + 2 * std::max(jitter - own_jitter, Duration{});
}

/// A datagram waits for its receiver's next update. That wait can shift too slowly to show as
/// jitter, and below 30 updates a second it can pass for a queue.
Duration wait_for_update(Duration interval) {
    return (std::clamp<Duration>(interval, 34ms, longest_update) - 34ms) * 3 / 2;
}

} // namespace

RateControl::RateControl(Duration send_interval, Duration tick)
    : interval_{seconds_in(send_interval)},
      tick_{tick},
      peer_interval_{tick},
      min_rate_{(min_budget + 0.5) / interval_},
      rate_{std::max(initial_rate, min_rate_)},
      gain_{max_gain},
      loss_limit_{min_rate_} {}

void RateControl::delivered(std::size_t bytes, Time sent) {
    period_bytes_ += bytes;
    loss_ -= loss_ * loss_weight;
    steady_loss_ -= steady_loss_ * loss_weight;
    ++delivered_in_a_row_;
    if (std::exchange(lost_in_a_row_, 0) > long_run && sent - losing_since_ > outage) {
        loss_limit_.excuse(sent);
    }
    loss_limit_.delivered(bytes, sent);
}

void RateControl::lost(Time sent) {
    loss_ += (1 - loss_) * loss_weight;
    delivered_in_a_row_ = 0;
    losing_since_ = lost_in_a_row_++ == 0 ? sent : losing_since_;
    if (lost_in_a_row_ <= long_run) {
        steady_loss_ += (1 - steady_loss_) * loss_weight;
    }
    // A radio's burst takes several sends at once, and is one piece of evidence, not many.
    if (sent == losing_since_) {
        loss_limit_.lost(sent);
    }
}

void RateControl::heard(Time now) {
    if (const Time before = std::exchange(last_heard_, now); now > before) {
        peer_interval_ += (std::min(now - before, longest_update) - peer_interval_) / 16;
    }
}

void RateControl::measured(Duration round_trip, Time now) {
    if (!started_) {
        started_ = true;
        round_trip_ = last_sample_ = round_trip;
        period_start_ = now;
    }
    // A client is acknowledged only a few times a second, so each of its samples counts for more.
    round_trip_ += (round_trip - round_trip_) / (now - period_start_ >= 2 * period ? 2 : 8);
    jitter_ += (std::chrono::abs(round_trip - last_sample_) - jitter_) / 64;
    last_sample_ = round_trip;
    period_floor_ = std::min(period_floor_, round_trip);
    if (now - period_start_ >= period) {
        end_period(now);
    }
    loss_limit_.review(round_trip_, now);
}

void RateControl::end_period(Time now) {
    const double delivered = static_cast<double>(period_bytes_) / seconds_in(now - period_start_);
    delivery_rate_ += (delivered - delivery_rate_) / (delivery_rate_ > 0 ? 3 : 1);
    base_.observe(period_floor_, now);

    // Jitter only ever adds delay, so the period's least round trip shows the standing queue.
    const Duration queue = period_floor_ - base_.get() - explained_by(jitter_) -
                           wait_for_update(tick_) - wait_for_update(peer_interval_);
    // Only a delay that grows beyond where it has long stood is a queue.
    const bool is_standing =
        queue >= clear_queue && (queue <= full_queue + wavering || period_floor_ <= harmless_);
    held_periods_ = is_standing ? held_periods_ + 1 : queue < clear_queue ? held_periods_ : 0;
    if (!is_standing) {
        harmless_ = {};
    } else if (held_periods_ > max_held_periods && harmless_ == Duration{}) {
        harmless_ = period_floor_ + std::max(full_queue - queue, Duration{}) + wavering;
    }
    const bool is_harmless = harmless_ > Duration{};
    congested_periods_ = queue > full_queue && !is_harmless ? congested_periods_ + 1 : 0;
    // A test of loss holds the rate, so a queue just after it is not of our making.
    const bool follows_test = std::exchange(was_testing_loss_, loss_limit_.is_testing());
    const BaseDelay::Period seen{period_start_, now,   period_floor_,  round_trip_,
                                 period_bytes_, rate_, delivery_rate_, rate_ <= min_rate_};
    if (const std::optional<double> before =
            congested_periods_ > 0 ? base_.congested(seen) : base_.uncongested(now)) {
        // The delay was not our queue, so slowing down for it was needless.
        rate_ = std::max(rate_, *before);
        gain_ = max_gain;
    } else if (congested_periods_ >= 2) {
        back_off(queue, now);
    } else if (steady_loss_ > heavy_loss && delivered_in_a_row_ < clean_run) {
        capacity_ = std::max(capacity_, rate_);
        rate_ = std::min(rate_, delivery_rate_ / (1 - heavy_loss));
        gain_ = min_gain;
    } else if (queue < clear_queue || is_harmless) {
        if (!may_hide_queue(queue)) {
            speed_up();
        }
    } else if (limited_ && gain_ > min_gain && !follows_test) {
        // Speeding up has begun to fill a queue, so the rate is already past what the path takes.
        rate_ = std::min(rate_, delivery_rate_ / (1 - loss_));
        gain_ = min_gain;
    }
    rate_ = std::clamp(rate_, min_rate_, std::max(max_rate, min_rate_));

    period_start_ = now;
    period_bytes_ = 0;
    period_floor_ = Duration::max();
    limited_ = false;
}

/// Jitter hides the start of a queue, so the rate could run far past a bottleneck before that
/// shows.
bool RateControl::may_hide_queue(Duration queue) const {
    return limited_ && jitter_ > own_jitter && queue + explained_by(jitter_) >= clear_queue &&
           rate_ * (1 - loss_) > max_blind_lead * delivery_rate_;
}

void RateControl::back_off(Duration queue, Time now) {
    capacity_ = std::max(capacity_, delivery_rate_);
    rate_ = std::min(rate_, delivery_rate_ * std::clamp(1 - seconds_in(queue), 0.5, 0.85));
    gain_ = min_gain;
    loss_limit_.excuse(now);
}

void RateControl::speed_up() {
    rate_ = std::max(rate_, capacity_ * 0.9);
    capacity_ = 0;
    // With no demand, the rate only drifts back to where a new connection starts.
    if ((limited_ || rate_ < initial_rate) && rate_ < 2 * loss_limit_.limit()) {
        // A test of loss holds the rate, but its periods without a queue count all the same.
        rate_ *= loss_limit_.is_testing() ? 1 : 1 + gain_;
        gain_ = std::min(gain_ * (gain_ < bold_gain ? 1.25 : 1.6), max_gain);
    }
}

} // namespace entangle::connection
