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
        if (taken_ == 0) {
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

    [[nodiscard]] bool has_started() const { return taken_ > 0; }
    [[nodiscard]] Time next_due() const { return origin_ + rate_.span_of(taken_); }
    [[nodiscard]] std::int64_t skipped() const { return skipped_; }

private:
    world::TickRate rate_;
    std::int64_t max_catch_up_;
    Time origin_{};
    std::int64_t taken_ = 0;
    std::int64_t skipped_ = 0;
};

} // namespace entangle::server
