#pragma once

#include "world/tick_rate.hpp"

namespace entangle::server {

/// Turns the times of the server's updates into whole ticks.
class TickAccumulator {
public:
    TickAccumulator(world::TickRate rate, std::uint32_t max_catch_up)
        : rate_{rate}, max_catch_up_{max_catch_up} {}

    /// How many ticks to run now. Time beyond `max_catch_up` ticks is given up.
    std::int64_t take_due(Time now) {
        if (taken_ == 0 && !is_steered_) {
            origin_ = now;
        }
        // A caller that adds up rounded tick lengths should still get one tick for each.
        const Duration elapsed = std::max(now - origin_, Duration{}) + rate_.span_of(1) / 64;
        const std::int64_t due =
            std::max<std::int64_t>(rate_.whole_ticks_in(elapsed) + 1 - taken_, 0);
        taken_ += due;
        skipped_ += std::max<std::int64_t>(due - max_catch_up_, 0);
        return std::min(due, max_catch_up_);
    }

    /// For a server that is not stepping: gives up all ticks that are due, if it is steered.
    std::int64_t take_all_due(Time now) {
        if (!is_steered_) {
            // So that a loop which sleeps until `next_due` does not spin.
            origin_ = now + rate_.span_of(1);
            return 0;
        }
        const std::int64_t before = skipped_;
        const std::int64_t due = take_due(now);
        skipped_ += due;
        return skipped_ - before;
    }

    /// Says when the first tick is or was due, for a server that keeps time with others.
    void steer(Time origin) {
        origin_ = origin;
        is_steered_ = true;
    }

    [[nodiscard]] bool has_started() const { return taken_ > 0; }
    [[nodiscard]] Time next_due() const { return origin_ + rate_.span_of(taken_); }
    [[nodiscard]] std::int64_t skipped() const { return skipped_; }

private:
    world::TickRate rate_;
    std::int64_t max_catch_up_;
    Time origin_{};
    bool is_steered_ = false;
    std::int64_t taken_ = 0;
    std::int64_t skipped_ = 0;
};

} // namespace entangle::server
