#pragma once

// The outside of a file, as docs/recording.md describes it: a preamble, and sealed blocks.

#include "recording/numbers.hpp"

#include <entangle/ids.hpp>

#include <array>
#include <bit>

namespace entangle::recording {

inline constexpr std::uint32_t format_version = 1;

/// As it lies in the file.
struct Preamble {
    std::array<char, 8> signature{'\x89', 'E', 'N', 'T', 'R', 'E', 'C', '\n'};
    std::uint32_t version = format_version;
};

enum class BlockKind : std::uint32_t { schema = 1, frames, keyframe, end };

/// As it lies in the file.
struct BlockHeader {
    BlockKind kind{};
    std::uint32_t ticks_per_frame = 0;
    Tick first{};
    Tick last{};
    std::uint32_t raw_bytes = 0;
    std::uint32_t stored_bytes = 0;
    /// Of the stored bytes.
    std::uint64_t checksum = 0;
    /// Of the fields above and the header's place in the file, so that no block can go missing.
    std::uint64_t seal = 0;

    [[nodiscard]] std::uint64_t seal_at(std::uint64_t offset) const;
};

static_assert(sizeof(Preamble) == 12 && sizeof(BlockHeader) == 48);
static_assert(std::endian::native == std::endian::little);

/// A block before it is packed, with its header filled in as far as `last`.
struct Block {
    BlockHeader header;
    Buffer raw;
};

/// The bytes that store the block at this offset of a file. At 0 they start with the preamble.
[[nodiscard]] Result<Buffer> pack(const Block& block, std::uint64_t offset);
[[nodiscard]] std::uint64_t checksum_of(Bytes stored);
/// Returns false unless the stored bytes fill `raw` exactly.
[[nodiscard]] bool decompress(Bytes stored, Buffer& raw);

} // namespace entangle::recording
