#pragma once

#include "base/widest.hpp"

#include <cstddef>
#include <cstdint>

namespace entangle::base {

/// Starts loading memory that will be needed soon. With many clients, each one's state has left
/// the cache by the next frame, and waiting for it a line at a time costs more than the work.
ENTANGLE_INLINE void prefetch([[maybe_unused]] const void* start,
                              [[maybe_unused]] std::size_t bytes = 1) {
#ifdef ENTANGLE_GNU_EXTENSIONS
    constexpr std::size_t cache_line = 64;
    for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
        // The sum is of integers, since `start` may be null or the end of an array.
        const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(start) + offset;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch(reinterpret_cast<const void*>(address));
    }
    // GCC takes a function that only prefetches for one with no effect, and drops calls to it.
    __asm__ volatile("");
#endif
}

template <typename T>
ENTANGLE_INLINE void prefetch_object(const T& object) {
    prefetch(&object, sizeof object);
    prefetch(reinterpret_cast<const char*>(&object) + sizeof object - 1);
}

/// Takes each index below `count` through the stages, a few indices apart, so that each stage can
/// prefetch what the next one reads.
template <typename... Stages>
void pipeline(std::size_t count, const Stages&... stages) {
    constexpr std::size_t spacing = 4;
    for (std::size_t head = 0; count > 0 && head < count + spacing * (sizeof...(Stages) - 1);
         ++head) {
        std::size_t index = head + spacing;
        (((index -= spacing) < count ? stages(index) : void()), ...);
    }
}

} // namespace entangle::base
