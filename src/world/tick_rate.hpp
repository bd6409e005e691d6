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

} // namespace entangle::world
