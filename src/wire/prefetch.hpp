#pragma once

#include <cstddef>

namespace entangle::wire {

/// Starts loading memory that will be needed soon. With many clients, each one's state has left
/// the cache by the next frame, and waiting for it a line at a time costs more than the work.
inline void prefetch([[maybe_unused]] const void* start, [[maybe_unused]] std::size_t bytes = 1) {
#if defined(__GNUC__)
    constexpr std::size_t cache_line = 64;
    for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
        __builtin_prefetch(static_cast<const char*>(start) + offset);
    }
#endif
}

} // namespace entangle::wire
