#pragma once

#include <cstdint>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace entangle::test {

/// Zero where it cannot be read, as under a sanitizer.
inline std::int64_t heap_in_use() {
#ifdef __GLIBC__
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
#else
    return 0;
#endif
}

} // namespace entangle::test
