#pragma once

// Queues keep their elements' buffers for reuse. In time every buffer would grow as large as the
// largest message, so `trim` frees a large one after use.

#include "wire/bits.hpp"

namespace entangle::wire {

template <typename T>
void trim(std::vector<T>& buffer) {
    if (buffer.capacity() * sizeof(T) > max_kept_bytes) {
        buffer = std::vector<T>{};
    }
}

inline void trim(BitWriter& bits) {
    if (bits.padded_bytes().size() > max_kept_bytes) {
        bits = {};
    }
}

} // namespace entangle::wire
