#pragma once

// The outside of a file, as docs/recording.md describes it: a preamble, then checksummed blocks.

#include "base/numbers.hpp"

#include <entangle/ids.hpp>

#include <array>
#include <bit>

namespace entangle::recording {

using base::Buffer, base::NumberReader, base::put_change, base::put_number;

inline constexpr std::uint32_t format_version = 2;

/// The first bytes of a file, exactly as stored.
struct Preamble {
    std::array<char, 8> signature{'\x89', 'E', 'N', 'T', 'R', 'E', 'C', '\n'};
    std::uint32_t version = format_version;
};

enum class BlockKind : std::uint32_t { schema = 1, snapshots, keyframe, end };

/// The first bytes of a block, exactly as stored.
struct BlockHeader {
    BlockKind kind{};
    std::uint32_t ticks_per_snapshot = 0;
    Tick first{};
    Tick last{};
    std::uint32_t raw_bytes = 0;
    std::uint32_t stored_bytes = 0;
    /// Covers the block's stored bytes.
    std::uint64_t checksum = 0;
    /// Covers the fields above and the header's offset, so that a missing block is noticed.
    std::uint64_t header_checksum = 0;

    [[nodiscard]] std::uint64_t checksum_at(std::uint64_t offset) const;
};

static_assert(sizeof(Preamble) == 12 && sizeof(BlockHeader) == 48);
static_assert(std::endian::native == std::endian::little);

/// A block before compression. Only the header's fields up to `last` are filled in.
struct Block {
    BlockHeader header;
    Buffer raw;
};

/// The bytes that store the block at `offset` in a file. At offset 0 they start with the preamble.
[[nodiscard]] Result<Buffer> pack(const Block& block, std::uint64_t offset);
[[nodiscard]] std::uint64_t checksum_of(Bytes stored);
/// Returns false unless the stored bytes fill `raw` exactly.
[[nodiscard]] bool decompress(Bytes stored, Buffer& raw);

} // namespace entangle::recording
