#pragma once

// A queue keeps its elements' buffers for reuse. Kept whatever their size, each of them would in
// time be as large as the largest message, so these free the large ones after use.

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
