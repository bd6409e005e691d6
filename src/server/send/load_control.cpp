#include "server/send/load_control.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace entangle::server {
namespace {

using namespace std::chrono_literals;

constexpr Duration min_spell = 100ms;
/// A spell with a late wait goes on until it has this many, so that one hitch decides nothing.
constexpr int min_waits = 4;
/// A wait is late from this many times the goal.
constexpr double late_factor = 1.03;
/// Fewer sends would leave a client's baselines older than the history.
constexpr double max_sends_per_turn = 8;
/// Sending to fewer clients than this is not what makes a server late, so they are spared the
/// trials.
constexpr std::size_t min_clients = 8;
/// The quota's growth in a spell starts at this, and doubles while all is on time.
constexpr double min_growth = 0.02;
/// Serving fewer is worth it only if all else takes less than this part of the goal.
constexpr double max_unavoidable = 0.875;
constexpr double tolerance = 1.25;
constexpr Duration min_tolerance_time = 2s;
constexpr Duration max_tolerance_time = 128s;

double to_seconds(Duration span) {
    return std::chrono::duration<double>{span}.count();
}

} // namespace

LoadControl::LoadControl(Duration send_interval, Duration catch_up)
    : on_time_{to_seconds(std::min(send_interval, catch_up))},
      safe_{std::max(on_time_, 0.75 * to_seconds(catch_up))} {}

std::size_t LoadControl::take_quota(std::size_t clients, Time now) {
    last_send_ = now;
    clients_ = clients;
    if (spell_.count == 0) {
        spell_.start = now;
    }
    if (quota_ >= static_cast<double>(clients)) {
        quota_ = everyone;
        before_.reset();
        return clients;
    }
    const double count = std::floor(carry_ + quota_);
    carry_ += quota_ - count;
    return static_cast<std::size_t>(count);
}

double LoadControl::sends_per_turn() const {
    return std::max(static_cast<double>(clients_) / quota_, 1.0);
}

double LoadControl::goal(Time now) const {
    return now - verdict_time_ < patience_ ? std::max(tolerated_, on_time_) : on_time_;
}

void LoadControl::begin_update(Time now) {
    const std::optional<Time> sent = std::exchange(last_send_, std::nullopt);
    if (!sent) {
        return;
    }
    const double wait = to_seconds(now - *sent);
    ++spell_.count;
    spell_.late += wait > late_factor * goal(now) ? 1 : 0;
    spell_.sum += wait;
    if (now - spell_.start >= min_spell && (spell_.late == 0 || spell_.count >= min_waits)) {
        decide(now);
        spell_ = {};
    }
}

void LoadControl::decide(Time now) {
    const double wait = spell_.sum / spell_.count;

    const bool late =
        clients_ >= min_clients && 2 * spell_.late > spell_.count && wait > late_factor * goal(now);
    if (!late) {
        serve_more();
    } else if (was_late_ || quota_ != everyone) {
        serve_fewer({std::min(quota_, static_cast<double>(clients_)), wait}, now);
    }
    was_late_ = late;
    last_wait_ = wait;
}

void LoadControl::serve_more() {
    growth_ = std::clamp(2 * growth_, min_growth, 1.0);
    quota_ *= 1 + growth_;
    if (before_ && quota_ >= before_->served) {
        before_.reset();
    }
}

void LoadControl::serve_fewer(Reading reading, Time now) {
    growth_ = 0;
    const double least = std::max(static_cast<double>(clients_) / max_sends_per_turn, 1.0);
    if (before_ && reading.served <= std::max(before_->served / 2, least)) {
        // Where the line through both readings says that the wait would be with nobody served.
        const double slope = (before_->wait - reading.wait) / (before_->served - reading.served);
        const double unavoidable = reading.wait - slope * reading.served;
        if (unavoidable >= max_unavoidable * goal(now)) {
            // A shorter wait leaves fewer ticks to catch up on, so it may take a while to settle.
            if (reading.wait > last_wait_ * 15 / 16) {
                tolerate(std::max(reading.wait, before_->wait), unavoidable, now);
                quota_ = std::exchange(before_, std::nullopt)->served;
            }
            return;
        }
        before_.reset();
    }
    if (reading.served <= least) {
        tolerate(reading.wait, reading.wait, now);
        quota_ = least;
        return;
    }
    before_ = before_.value_or(reading);
    // The first cut is deep, so that one spell can tell whether it helps.
    const double cut = quota_ == everyone ? 0.5 : std::clamp(goal(now) / reading.wait, 0.5, 0.9);
    quota_ = std::max(reading.served * cut, least);
}

/// Each experiment costs the clients a few sends, so one that fails again and again is made rarer.
void LoadControl::tolerate(double wait, double unavoidable, Time now) {
    const bool again = now - verdict_time_ < 2 * patience_;
    patience_ = again ? std::min(4 * patience_, max_tolerance_time) : min_tolerance_time;
    verdict_time_ = now;
    // If updates cannot be on time, it may still be possible to lose no tick.
    tolerated_ = unavoidable < max_unavoidable * safe_ ? std::min(tolerance * wait, safe_)
                                                       : tolerance * wait;
}

} // namespace entangle::server
