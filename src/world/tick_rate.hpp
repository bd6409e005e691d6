#pragma once

#include <entangle/transport.hpp>

namespace entangle::world {

/// Converts between time and ticks without drift.
class TickRate {
public:
    explicit TickRate(std::uint32_t hertz) : hertz_{hertz} {}

    [[nodiscard]] float dt() const { return 1.0F / static_cast<float>(hertz_); }

    [[nodiscard]] double per_second() const { return static_cast<double>(hertz_); }

    [[nodiscard]] double ticks_in(Duration span) const {
        return std::chrono::duration<double>{span}.count() * static_cast<double>(hertz_);
    }

    /// Rounded down, for a span that is not negative.
    [[nodiscard]] std::int64_t whole_ticks_in(Duration span) const {
        return span.count() / second * hertz_ + span.count() % second * hertz_ / second;
    }

    /// The shortest span that holds this many whole ticks.
    [[nodiscard]] Duration span_of(std::int64_t ticks) const {
        return Duration{ticks / hertz_ * second + (ticks % hertz_ * second + hertz_ - 1) / hertz_};
    }

private:
    static constexpr std::int64_t second = 1'000'000'000;

    std::int64_t hertz_;
};

/// Says when fixed ticks are due.
class Accumulator {
public:
    Accumulator(TickRate rate, std::uint32_t max_catch_up)
        : rate_{rate}, max_catch_up_{max_catch_up} {}

    /// How many ticks to run now. Time beyond the cap is given up.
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

    [[nodiscard]] Time next_due() const { return origin_ + rate_.span_of(taken_); }
    [[nodiscard]] std::int64_t skipped() const { return skipped_; }

private:
    TickRate rate_;
    std::int64_t max_catch_up_;
    Time origin_{};
    std::int64_t taken_ = 0;
    std::int64_t skipped_ = 0;
};

} // namespace entangle::world
