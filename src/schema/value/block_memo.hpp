#pragma once

#include "schema/node.hpp"

namespace entangle::schema {

/// Remembers how the long arrays and vectors of one value were last encoded, a block of elements at
/// a time. After a small change, the other blocks are copied and not quantised again.
class BlockMemo {
public:
    /// The most bytes of memory in a block.
    static constexpr std::size_t block_bytes = 256;

    /// Whether a run of this many elements is worth remembering, and their bytes say all.
    [[nodiscard]] static bool suits(const Node& sequence, std::size_t size) {
        const Node& element = sequence.children[0];
        return sequence.stride <= block_bytes && size * sequence.stride > block_bytes &&
               !element.owns_memory() &&
               !element.contains(Node::Kind::reference, Node::Kind::custom);
    }

    void begin() { next_ = 0; }
    void end() { blocks_.resize(next_); }

    /// Appends the next block's bits. If it has changed, `encode(bits)` writes them first.
    void put(const Node& sequence, Bytes memory, wire::BitWriter& out, const auto& encode) {
        Block& block = next_ < blocks_.size() ? blocks_[next_] : blocks_.emplace_back();
        ++next_;
        if (block.sequence != &sequence || block.size != memory.size() ||
            std::memcmp(block.memory.data(), memory.data(), memory.size()) != 0) {
            block.sequence = &sequence;
            block.size = memory.size();
            std::ranges::copy(memory, block.memory.begin());
            block.bits.clear();
            encode(block.bits);
        }
        out.append(block.bits.padded_bytes(), 0, block.bits.size());
    }

private:
    struct Block {
        const Node* sequence = nullptr;
        std::size_t size = 0;
        std::array<std::byte, block_bytes> memory{};
        wire::BitWriter bits;
    };

    std::vector<Block> blocks_;
    std::size_t next_ = 0;
};

} // namespace entangle::schema
