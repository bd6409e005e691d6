#pragma once

#include <entangle/testing.hpp>

namespace entangle::test {

/// Periodic loss: `lost` beats in a row of every `period`, from the beat numbered `first`.
struct Rhythm {
    int lost = 0;
    int period = 1;
    int first = 0;
    /// The length of a beat. Without one, each datagram is a beat.
    Duration beat{};
};

inline decltype(Faults::script) lose_to(Rhythm rhythm) {
    return [rhythm, count = std::int64_t{}](Time now, Bytes) mutable {
        const std::int64_t beat =
            rhythm.beat > Duration{} ? now.time_since_epoch() / rhythm.beat : count++;
        const bool is_lost = (beat + rhythm.period - rhythm.first) % rhythm.period < rhythm.lost;
        return is_lost ? std::nullopt : std::optional{Duration{}};
    };
}

} // namespace entangle::test
