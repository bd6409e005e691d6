#pragma once

#include <chrono>

namespace entangle {

using Duration = std::chrono::nanoseconds;

/// A moment. The library reads no clock: pass it `std::chrono::steady_clock::now()`, or any time
/// that never goes back, such as a `Time{}` to which each frame's length is added.
using Time = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// For a loop that counts in seconds: `now += from_seconds(dt)`.
constexpr Duration from_seconds(double seconds) {
    return std::chrono::round<Duration>(std::chrono::duration<double>{seconds});
}

} // namespace entangle
