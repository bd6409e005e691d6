#pragma once

#include "server/scope/block.hpp"

namespace entangle::server {

/// A short list of slots, taken from bit sets that each have few. A loop over the bits of each
/// block would end at random, and mostly be mispredicted.
class SlotList {
public:
    static constexpr std::size_t capacity = 256;
    /// A block with up to this many slots is added without a branch.
    static constexpr std::size_t usual_per_block = 4;

    void clear() { size_ = 0; }
    ENTANGLE_INLINE void add(std::size_t block, Bits bits) {
        SlotIndex* next = &slots_[size_];
        size_ += wire::count_bits(bits);
        ENTANGLE_ASSERT(size_ <= capacity, "a list of slots is given only as many as it holds");
        for (std::size_t count = 0; count < usual_per_block; ++count, bits &= bits - 1) {
            *next++ = lowest_slot(block, bits);
        }
        each_slot(block, bits, [&](SlotIndex slot) { *next++ = slot; });
    }
    [[nodiscard]] std::span<const SlotIndex> slots() const { return {slots_.data(), size_}; }

private:
    std::array<SlotIndex, capacity + usual_per_block> slots_{};
    std::size_t size_ = 0;
};

} // namespace entangle::server
