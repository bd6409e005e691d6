#pragma once

#include "base/simd.hpp"

#include <cstddef>
#include <cstdint>

namespace entangle::base {

/// Starts loading memory that will be needed soon. With many clients, each client's state has left
/// the cache by the next snapshot, and waiting for one line at a time costs more than the work.
ENTANGLE_INLINE void prefetch([[maybe_unused]] const void* start,
                              [[maybe_unused]] std::size_t bytes = 1) {
#ifdef ENTANGLE_GNU_EXTENSIONS
    constexpr std::size_t cache_line = 64;
    for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
        // Pointer arithmetic would be undefined: `start` may be null or the end of an array.
        const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(start) + offset;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch(reinterpret_cast<const void*>(address));
    }
    // GCC takes a function that only prefetches for one with no effect, and drops calls to it.
    __asm__ volatile("");
#endif
}

/// Prefetches the last byte too, since an object need not start on a cache line.
template <typename T>
ENTANGLE_INLINE void prefetch_object(const T& object) {
    prefetch(&object, sizeof object);
    prefetch(reinterpret_cast<const char*>(&object) + sizeof object - 1);
}

/// Calls every stage, in order, with each index below `count`. A stage runs `Spacing` indices
/// behind the one before it, which gives a prefetch time to arrive. Quick stages need more.
template <std::size_t Spacing = 4, typename... Stages>
void pipeline(std::size_t count, const Stages&... stages) {
    for (std::size_t head = 0; count > 0 && head < count + Spacing * (sizeof...(Stages) - 1);
         ++head) {
        // An index below zero wraps to a huge one, and is skipped like those past the end.
        std::size_t index = head + Spacing;
        (((index -= Spacing) < count ? stages(index) : void()), ...);
    }
}

} // namespace entangle::base
