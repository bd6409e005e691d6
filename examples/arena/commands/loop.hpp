#pragma once

#include "game/types.hpp"

#include <atomic>
#include <thread>

namespace arena {

inline constexpr std::uint32_t max_frame_rate = 144;

/// Set by Ctrl-C.
inline std::atomic<bool> interrupted{false};

inline Time clock_now() {
    return std::chrono::steady_clock::now();
}

/// Calls `body(now)` at most `hertz` times a second, until it returns false, Ctrl-C is pressed or
/// the seconds have passed. With 0 seconds there is no limit.
template <typename Body>
void repeat(std::uint32_t hertz, double seconds, Body body) {
    const Time start = clock_now();
    const std::chrono::duration<double> limit{seconds};
    for (Time due = start; !interrupted && (seconds == 0 || due - start < limit);) {
        if (!body(clock_now())) {
            return;
        }
        due = std::max(due + Duration{std::chrono::seconds{1}} / hertz, clock_now());
        std::this_thread::sleep_for(due - clock_now());
    }
}

} // namespace arena
