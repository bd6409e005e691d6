#pragma once

#include "replication/coded_records.hpp"
#include "replication/view.hpp"

namespace entangle::replication {

/// The room that a frame's records have, in bits.
struct Room {
    /// In the first packet, and in each further one.
    std::size_t first = 0;
    std::size_t further = 0;
    /// In all, out of which each further packet also pays its `overhead`.
    std::size_t total = 0;
    std::size_t overhead = 0;
};

/// Lays records out in chunks, one for each packet, within a budget.
class Packer {
public:
    struct Chunk {
        std::size_t first_bit = 0;
        std::size_t bit_count = 0;
        std::size_t first_mark = 0;
        std::size_t mark_count = 0;
    };

    void begin(const Room& room, Addressing addressing);
    /// Makes sure that `bits` more fit in the present chunk, starting the next if need be.
    bool reserve(std::size_t bits);
    /// Adds a record with its address, unless there is no room for it.
    bool add(SlotIndex slot, const BitSpan& record);
    bool add(SlotIndex slot, Coded record);
    /// Adds the records of the lowest of these slots, for as long as they are short and the chunk
    /// has room, and returns those added.
    /// `whole` says that it is the first try at the block.
    Bits add_short(std::size_t block, Bits slots, const Coded* by_slot, bool whole);
    /// Adds the records of these slots, with the addresses between them, if the chunk has room.
    bool add_packed(std::size_t block, Bits slots, const BitSpan& records);
    /// What the last `add_short` wrote, in that form.
    [[nodiscard]] BitSpan last_packed() const {
        return {stream_.padded_bytes(), packed_from_, stream_.size() - packed_from_};
    }
    [[nodiscard]] Addressing addressing() const { return addressing_; }
    void finish();

    /// What is left in all, and of that in the present chunk.
    [[nodiscard]] std::size_t remaining() const {
        return total_ - std::min(total_, stream_.size() + closing_bits_);
    }
    [[nodiscard]] std::size_t remaining_here() const {
        return std::min(remaining(), end_ - std::min(end_, stream_.size()));
    }
    /// The most that a chunk holds, and that starting one may cost.
    [[nodiscard]] std::size_t capacity() const;
    [[nodiscard]] std::size_t chunk_cost() const;
    [[nodiscard]] std::size_t address_bits(SlotIndex next, SlotIndex slot) const;

    /// There is always one, which may hold no records.
    [[nodiscard]] std::span<const Chunk> chunks() const { return chunks_; }
    [[nodiscard]] std::span<const Mark> marks(const Chunk& chunk) const {
        return std::span{marks_}.subspan(chunk.first_mark, chunk.mark_count);
    }
    [[nodiscard]] Bytes bytes() const { return stream_.padded_bytes(); }

private:
    void open_chunk(std::size_t room);
    void close_chunk();
    void mark(std::size_t block, Bits slots);

    Room room_;
    Addressing addressing_;
    wire::BitWriter stream_;
    std::vector<Chunk> chunks_;
    std::vector<Mark> marks_;
    std::size_t opening_bits_ = 0;
    std::size_t closing_bits_ = 0;
    /// Positions in the stream: where the present chunk's records must end, and where all must.
    std::size_t end_ = 0;
    std::size_t total_ = 0;
    SlotIndex next_ = 0;
    std::size_t packed_from_ = 0;
};

} // namespace entangle::replication
