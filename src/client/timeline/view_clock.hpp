#pragma once

#include "client/timeline/steered_offset.hpp"

namespace entangle::client {

/// The clock of the view tick, at which other entities are shown. It runs just far enough behind
/// the arriving snapshots that there is nearly always a newer one. All times are in ticks.
class ViewClock {
public:
    explicit ViewClock(double tick_rate)
        : offset_{{256, 0.04, 0.3, std::max(0.5 * tick_rate, 4.0), 0.1 * tick_rate}} {}

    /// Notes the arrival of a tick newer than all before. `interval` is the ticks between
    /// snapshots. The sample is the offset that would have run out of snapshots just now.
    void arrived(double tick, double interval, double local) {
        offset_.add_sample((offset_.samples().empty() ? tick - interval : newest_) - local);
        newest_ = tick;
        target_.reset();
    }

    /// `max_added` is the most delay to add for late snapshots. Only a jump takes the clock back.
    void advance(double local, double max_added) {
        if (!offset_.samples().empty()) {
            target_ = target_ ? *target_ : find_target(max_added);
            const bool jumped = offset_.steer(local, *target_);
            tick_ = jumped ? local + offset_.offset() : std::max(tick_, local + offset_.offset());
        }
    }

    [[nodiscard]] double tick() const { return tick_; }
    [[nodiscard]] double newest() const { return newest_; }

private:
    [[nodiscard]] double find_target(double max_added) const {
        const double best = std::ranges::max(offset_.recent_samples());
        double worst = best;
        double second_worst = best;
        for (const double sample : offset_.samples()) {
            if (sample >= best - max_added) {
                second_worst = std::min(second_worst, std::max(worst, sample));
                worst = std::min(worst, sample);
            }
        }
        constexpr double margin = 0.1;
        // One late snapshot in a full set of samples is ignored, rather than delaying everything
        // for it.
        return (offset_.is_full() ? second_worst : worst) - margin;
    }

    SteeredOffset offset_;
    /// Kept until the next arrival.
    std::optional<double> target_;
    double newest_ = 0;
    double tick_ = 0;
};

} // namespace entangle::client
