#pragma once

#include "server/encode/encoded_records.hpp"

namespace entangle::server {

/// The bits that one client's records may take in one snapshot.
struct BitBudget {
    /// In the first packet, and in each further one.
    std::size_t first = 0;
    std::size_t further = 0;
    /// In all packets together. Each further packet also takes its `overhead` out of this.
    std::size_t total = 0;
    std::size_t overhead = 0;
};

/// Writes records with their addresses into chunks, within a budget. A chunk is one packet's list,
/// or its piece of a longer one.
class ChunkWriter {
public:
    struct Chunk {
        std::size_t first_bit = 0;
        std::size_t bit_count = 0;
        std::size_t first_mask = 0;
        std::size_t mask_count = 0;
        bool is_piece = false;
    };

    void begin(const BitBudget& budget, Addressing addressing);
    /// Makes sure that `bits` more fit in the present chunk, starting the next if need be.
    bool reserve(std::size_t bits);
    /// Adds a record with its address, unless there is no room for it.
    bool add(SlotIndex slot, const EncodedRecords& records);
    /// Adds the records of a block's slots, if the chunk has room for all. It may overwrite the
    /// block's other records.
    bool add_block(std::size_t block, Bits slots, EncodedRecords& records);
    /// Adds the records of slots that are in rising order, if the chunk has room for all.
    bool add_all(std::span<const SlotIndex> slots, const EncodedRecords& records);
    /// Adds the records of these slots, with the addresses between them, if the chunk has room.
    bool add_packed(std::size_t block, Bits slots, const BitSpan& records);
    /// Cuts a whole list of the slots' records into chunks of its own, if that leaves `reserved`
    /// bits for other records.
    bool add_pieces(const wire::BitWriter& list, std::span<const SlotIndex> slots,
                    std::size_t reserved);
    /// What the last `add_block` wrote, in the form that `add_packed` takes.
    [[nodiscard]] BitSpan last_packed() const {
        return {stream_.padded_bytes(), packed_from_, stream_.size() - packed_from_};
    }
    [[nodiscard]] Addressing addressing() const { return addressing_; }
    void finish() { close_chunk(); }

    /// The bits left in the budget, and of those in the present chunk.
    [[nodiscard]] std::size_t remaining() const {
        return total_ - std::min(total_, stream_.size() + closing_bits_);
    }
    [[nodiscard]] std::size_t remaining_here() const {
        return std::min(remaining(), end_ - std::min(end_, stream_.size()));
    }
    /// The largest record that any chunk can hold.
    [[nodiscard]] std::size_t capacity() const;
    /// Whether `bits` that must stay together still fit after `reserved` bits that may be split.
    [[nodiscard]] bool has_room_for(std::size_t bits, std::size_t reserved) const;
    /// The most that a list of this size takes of the budget in pieces, with room made for
    /// `reserved` bits after it. Above any budget if the pieces would be too many.
    [[nodiscard]] std::size_t cost_in_pieces(std::size_t bits, std::size_t reserved) const;
    [[nodiscard]] std::size_t address_bits(SlotIndex next, SlotIndex slot) const;

    /// There is always at least one chunk, which may hold no records.
    [[nodiscard]] std::span<const Chunk> chunks() const { return chunks_; }
    [[nodiscard]] std::span<const SlotMask> masks(const Chunk& chunk) const {
        return std::span{masks_}.subspan(chunk.first_mask, chunk.mask_count);
    }
    [[nodiscard]] Bytes bytes() const { return stream_.padded_bytes(); }

private:
    void open_chunk(std::size_t max_bits);
    void close_chunk();
    [[nodiscard]] std::size_t chunk_cost() const;
    [[nodiscard]] std::size_t piece_header_bits() const;
    [[nodiscard]] std::size_t room_for_piece() const;
    void note_slots(std::size_t block, Bits slots);

    BitBudget budget_;
    Addressing addressing_;
    wire::BitWriter stream_;
    std::vector<Chunk> chunks_;
    std::vector<SlotMask> masks_;
    std::size_t opening_bits_ = 0;
    std::size_t closing_bits_ = 0;
    /// Positions in the stream: where the present chunk's records must end, and where all must.
    std::size_t end_ = 0;
    std::size_t total_ = 0;
    SlotIndex next_ = 0;
    std::size_t packed_from_ = 0;
};

} // namespace entangle::server
