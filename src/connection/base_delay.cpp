#include "connection/base_delay.hpp"

#include <algorithm>
#include <utility>

namespace entangle::connection {
namespace {

using namespace std::chrono_literals;

constexpr Duration era = 15s;
/// Round trips this close are alike.
constexpr Duration trip_band = 20ms;
/// Sending `undercut_share` of what arrives shortens a queue by over twice `trip_band` in
/// `draining_time`.
constexpr double undercut_share = 0.88;
constexpr Duration draining_time = 400ms;
constexpr Duration min_rate_patience = 2s;
/// A spell that starts at no more than this share of the last one's rate started at a lower rate.
constexpr double lower_share = 0.95;
constexpr int convincing_repeats = 2;

bool are_alike(Duration one, Duration other) {
    return std::chrono::abs(one - other) <= trip_band;
}

} // namespace

void BaseDelay::observe(Duration round_trip, Time now) {
    if (now >= era_end_) {
        least_ = {Duration::max(), least_[0]};
        era_end_ = now + era;
    }
    least_[0] = std::min(least_[0], round_trip);

    if (now >= recurring_until_) {
        recurring_ = {};
    } else if (round_trip <= std::min(least_[0], least_[1]) + trip_band) {
        has_receded_ = true;
    } else if (has_receded_ && are_alike(round_trip, recurring_)) {
        tolerate(recurring_, now);
    }
}

Duration BaseDelay::get() const {
    return std::max(std::min(least_[0], least_[1]), recurring_);
}

void BaseDelay::tolerate(Duration round_trip, Time now) {
    recurring_ = round_trip;
    recurring_until_ = now + era;
    has_receded_ = false;
}

std::optional<double> BaseDelay::congested(const Period& period) {
    if (!spell_) {
        spell_ = {.start = period.end, .rate_before = period.delivery_rate};
        plateau_ = {};
        draining_since_ = period.end;
        draining_from_ = period.mean_trip;
    }
    spell_->peak = std::max(spell_->peak, period.least_trip);
    spell_->peak_end = are_alike(period.least_trip, spell_->peak) ? period.end : spell_->peak_end;

    const bool is_new_route = outlasts_lower_rate(period);
    if (!is_new_route && !outlasts_min_rate(period)) {
        return std::nullopt;
    }
    least_ = {period.least_trip, period.least_trip};
    if (is_new_route && period.end - last_spell_.start < 2 * era &&
        are_alike(period.least_trip, last_spell_.peak)) {
        tolerate(period.least_trip, period.end);
    }
    last_spell_ = *std::exchange(spell_, std::nullopt);
    return last_spell_.rate_before;
}

/// Spells too short to judge alone are judged together. A queue of ours would not reach the same
/// peak from a lower rate, nor stay at its peak once we have slowed down.
std::optional<double> BaseDelay::uncongested(Time now) {
    if (!spell_) {
        return std::nullopt;
    }
    const Spell spell = *std::exchange(spell_, std::nullopt);
    const Spell last = std::exchange(last_spell_, spell);
    const bool repeats = now - last.start < era && are_alike(spell.peak, last.peak) &&
                         (spell.rate_before <= lower_share * last.rate_before ||
                          spell.peak_end - spell.start >= spell.peak + draining_time);
    repeats_ = repeats ? repeats_ + 1 : 0;
    rate_before_repeats_ = std::max(repeats ? rate_before_repeats_ : 0, spell.rate_before);
    if (repeats_ < convincing_repeats) {
        return std::nullopt;
    }
    repeats_ = 0;
    tolerate(spell.peak, now);
    return rate_before_repeats_;
}

bool BaseDelay::outlasts_lower_rate(const Period& period) {
    if (!are_alike(period.least_trip, plateau_.round_trip)) {
        plateau_ = {.start = period.start, .round_trip = period.least_trip};
    }
    plateau_.bytes += period.bytes_delivered;
    const double arriving = static_cast<double>(plateau_.bytes) /
                            std::chrono::duration<double>{period.end - plateau_.start}.count();
    if (period.allowed_rate > undercut_share * arriving) {
        plateau_.undercut.reset();
        return false;
    }
    plateau_.undercut = plateau_.undercut.value_or(period.start);
    return period.end - *plateau_.undercut >= period.least_trip + draining_time;
}

/// This is the test that remains when jitter hides a plateau.
bool BaseDelay::outlasts_min_rate(const Period& period) {
    if (period.at_min_rate &&
        period.end - draining_since_ <= min_rate_patience + period.least_trip) {
        return false;
    }
    const bool drains = period.mean_trip < draining_from_ - trip_band;
    draining_since_ = period.end;
    draining_from_ = period.mean_trip;
    return period.at_min_rate && !drains;
}

} // namespace entangle::connection
