#include "connection/rate_control.hpp"

#include <algorithm>

namespace entangle::connection {
namespace {

using namespace std::chrono_literals;

// Rates are in bytes a second.
constexpr double initial_rate = 250'000;
constexpr double max_rate = 12'500'000;

constexpr Duration period = 100ms;
constexpr Duration era = 15s;
/// With less queueing delay than `clear_queue` the rate rises, and with more than `full_queue` it
/// falls.
constexpr Duration clear_queue = 35ms;
constexpr Duration full_queue = 60ms;
/// Ticks and our own queue cause up to this much jitter on any path.
constexpr Duration own_jitter = 15ms;
constexpr double heavy_loss = 0.22;
/// So many packets in a row show that heavy loss is over, long before a slow sender's average does.
constexpr std::size_t clean_run = 10;
constexpr double min_gain = 0.02;
constexpr double max_gain = 0.3;

double seconds_in(Duration span) {
    return std::chrono::duration<double>{span}.count();
}

/// How far jitter alone can lift a period's least round trip above an era's. The era's is the
/// luckiest of hundreds, while a period may have one sample, since acknowledgements wait for
/// reordered packets. They then lie up to three times the jitter apart.
Duration explained_by(Duration jitter) {
    return jitter + 2 * std::max(jitter - own_jitter, Duration{});
}

} // namespace

RateControl::RateControl(Duration send_interval)
    : interval_{seconds_in(send_interval)},
      min_rate_{(min_budget + 0.5) / interval_},
      rate_{std::max(initial_rate, min_rate_)},
      gain_{max_gain} {}

void RateControl::delivered(std::size_t bytes) {
    period_bytes_ += bytes;
    loss_ -= loss_ * loss_weight;
    ++delivered_in_a_row_;
}

void RateControl::lost() {
    loss_ += (1 - loss_) * loss_weight;
    delivered_in_a_row_ = 0;
}

void RateControl::measured(Duration round_trip, Time now) {
    if (!started_) {
        started_ = true;
        round_trip_ = last_sample_ = round_trip;
        period_start_ = era_start_ = above_minimum_ = now;
    }
    // A client is acknowledged only a few times a second, so each of its samples counts for more.
    round_trip_ += (round_trip - round_trip_) / (now - period_start_ >= 2 * period ? 2 : 8);
    jitter_ += (std::chrono::abs(round_trip - last_sample_) - jitter_) / 64;
    last_sample_ = round_trip;
    period_floor_ = std::min(period_floor_, round_trip);
    if (now - period_start_ >= period) {
        end_period(now);
    }
}

void RateControl::end_period(Time now) {
    const double delivered = static_cast<double>(period_bytes_) / seconds_in(now - period_start_);
    delivery_rate_ += (delivered - delivery_rate_) / (delivery_rate_ > 0 ? 3 : 1);
    if (now - era_start_ >= era) {
        base_ = {Duration::max(), base_[0]};
        era_start_ = now;
    }
    base_[0] = std::min(base_[0], period_floor_);

    // Jitter only ever adds delay, so the period's least round trip shows the standing queue.
    const Duration queue = period_floor_ - std::min(base_[0], base_[1]) - explained_by(jitter_);
    congested_periods_ = queue > full_queue ? congested_periods_ + 1 : 0;
    if (congested_periods_ >= 2) {
        back_off(queue, now);
    } else if (loss_ > heavy_loss && delivered_in_a_row_ < clean_run) {
        rate_ = std::min(rate_, delivery_rate_ / (1 - heavy_loss));
        gain_ = min_gain;
    } else if (queue < clear_queue) {
        speed_up();
    } else if (limited_ && gain_ > min_gain) {
        // Speeding up has begun to fill a queue, so the rate is already past what the path takes.
        rate_ = std::min(rate_, delivery_rate_ / (1 - loss_));
        gain_ = min_gain;
    }
    rate_ = std::clamp(rate_, min_rate_, std::max(max_rate, min_rate_));
    above_minimum_ = rate_ > min_rate_ || congested_periods_ == 0 ? now : above_minimum_;

    period_start_ = now;
    period_bytes_ = 0;
    period_floor_ = Duration::max();
    limited_ = false;
}

void RateControl::back_off(Duration queue, Time now) {
    capacity_ = std::max(capacity_, delivery_rate_);
    rate_ = std::min(rate_, delivery_rate_ * std::clamp(1 - seconds_in(queue), 0.5, 0.85));
    gain_ = min_gain;
    // Delay that outlasts sending next to nothing is not our queue: the route has changed.
    if (now - above_minimum_ > 2s) {
        base_ = {period_floor_, period_floor_};
    }
}

void RateControl::speed_up() {
    rate_ = std::max(rate_, capacity_ * 0.9);
    capacity_ = 0;
    // With no demand, the rate only drifts back to where a new connection starts.
    if (limited_ || rate_ < initial_rate) {
        rate_ *= 1 + gain_;
        gain_ = std::min(gain_ * 1.25, max_gain);
    }
}

} // namespace entangle::connection
