#pragma once

#include "server/encode/atomic_groups.hpp"
#include "server/encode/chunk_writer.hpp"
#include "server/encode/encoded_records.hpp"
#include "server/encode/packed_blocks.hpp"
#include "server/scope/slot_list.hpp"

namespace entangle::server {

/// Encodes and packs one client's records for one snapshot: all that are due, or those that a
/// `BudgetSelector` selects. It keeps nothing of a client, so one serves all that a thread writes.
/// No record counts as sent until the caller passes the chunks' masks to the scope.
class RecordPacker {
public:
    /// Turns to a client, and finds its groups.
    void begin(const EncodeContext& context);
    /// Packs all that is due, or returns false if that does not fit.
    bool pack_all(const BitBudget& budget);

    /// After `pack_all`: whether every record came from the client's usual table.
    [[nodiscard]] bool is_all_shared() const { return is_all_shared_; }

    /// Starts over with nothing selected. Groups are then packed at once, and single slots last.
    void restart(const BitBudget& budget, Addressing addressing);
    /// Encodes a group's records, and returns a bound on their size with addresses.
    std::size_t encode_group(std::span<const SlotIndex> slots);
    /// Packs an encoded group into one chunk, or into pieces if it is too large for one, provided
    /// that leaves `reserved` bits for single slots.
    bool pack_group(std::span<const SlotIndex> slots, std::size_t bits, std::size_t reserved);
    /// Packs encoded records as a list of their own, which the client gets whole or not at all.
    bool pack_in_pieces(std::span<const SlotIndex> slots, std::size_t reserved);
    /// Appends a whole list of encoded records.
    void write_list(std::span<const SlotIndex> slots, wire::BitWriter& out) const;
    /// The slot's record must be encoded.
    void select(SlotIndex slot) { selected_[slot / 64].slots |= bit_of(slot); }
    /// Returns whether all fitted.
    bool pack_selected();

    [[nodiscard]] std::span<const AtomicGroups::Members> groups() const { return groups_.due(); }
    [[nodiscard]] EncodedRecords& records() { return records_; }
    [[nodiscard]] ChunkWriter& chunks() { return chunks_; }

private:
    /// The single slots of a block that go out.
    struct Selected {
        Bits slots = 0;
        /// All take shared records, so another client may get the same block.
        bool is_common = false;
        /// The block is among the `PackedBlocks`, and its records have not been taken.
        bool is_packed = false;
    };

    /// Whether few slots may be due, for the number of blocks, as in a world that is mostly at
    /// rest.
    [[nodiscard]] bool is_scattered() const;
    /// `pack_all` for such a scope, which goes through lists of slots and not block by block.
    bool pack_scattered(const BitBudget& budget);
    bool pack_groups();
    /// Selects all of a block's single slots that are due, and takes their shared records. Returns
    /// the slots that are left to encode, and counts the ops of a packed block.
    Bits select_due(std::size_t block, std::size_t& ops);
    bool pack_block(std::size_t block);
    /// Packs what of a block fits in the present chunk, and the rest in the next ones.
    bool pack_across(std::size_t block, Bits slots);
    [[nodiscard]] PackedBlocks::Key key_of(std::size_t block, Bits slots) const {
        return {context_->history.newest(), context_->table.number(), block, slots};
    }

    const EncodeContext* context_ = nullptr;
    ChunkWriter chunks_;
    PackedBlocks packed_;
    AtomicGroups groups_;
    EncodedRecords records_;
    std::vector<Selected> selected_;
    bool is_all_shared_ = false;
    SlotList listed_;
    SlotList unshared_;
    wire::BitWriter list_;
    /// Slots that wait to be encoded together.
    std::array<SlotIndex, 2 * DeltaEncoder::batch_size> batch_{};
};

} // namespace entangle::server
