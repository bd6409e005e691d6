#pragma once

#include "protocol/snapshot_header.hpp"
#include "server/scope/acknowledgements.hpp"
#include "server/scope/hidden_refs.hpp"
#include "server/scope/pacing.hpp"
#include "server/scope/priorities.hpp"

namespace entangle::server {

/// One slot of a transfer: records that packets cannot bring in one send, so a reliable message
/// does.
struct Transfer {
    /// The message's number in the bulk channel.
    std::uint32_t message = 0;
    SnapshotNumber snapshot = 0;
    SlotIndex slot = 0;
    /// Invalid if the record is a removal.
    NetId id{};
    /// The slot's acknowledged snapshots when the transfer was written.
    AckedSnapshots acked{};
};

/// What the server knows of one client's copy of the world: its slots, what it has acknowledged,
/// and what is waiting for room. Others may read the bit sets, which change only through this
/// class.
class ClientScope {
public:
    ClientScope(const schema::Catalog& catalog, std::pmr::memory_resource* memory)
        : slots_{memory}, acks_{memory}, priorities_{memory}, pacing_{catalog.intervals, memory} {}

    // What the client is to see. `SlotTable` and `Block` describe these.
    SlotIndex open(EntityIndex entity, SnapshotNumber snapshot, bool is_reshaped, Bits reserved);
    void close(SlotIndex slot, bool destroyed, EntityIndex last_state = none) {
        pacing_.forget(slots_, slot);
        slots_.close(slot, destroyed, last_state);
    }
    void classify(SlotIndex slot, bool owned, bool predicted, NetId group) {
        slots_.classify(slot, owned, predicted, group);
    }
    void set_predicted_on_request(SlotIndex slot, bool predicted) {
        slots_.set_predicted_on_request(slot, predicted);
    }
    void set_interval(SlotIndex slot, std::uint8_t interval, bool drawn, SnapshotNumber now) {
        pacing_.set_interval(slots_, slot, interval, drawn, now);
    }
    /// Only tells the client of an interval, for an entity that is written no more often anyway.
    void announce_interval(SlotIndex slot, std::uint8_t interval, SnapshotNumber now) {
        slots_.announce(slot, interval, now);
    }
    /// The client is to sync anew, with what is in its view from the next snapshot on.
    void start_level();
    /// Puts an open slot, or its group, ahead of all but the predicted group until its next record
    /// is sent. It does not make the slot due.
    void hurry(SlotIndex slot) { slots_.set(&Block::hurried, slot, true); }
    void set_maybe_changed(SlotIndex slot) { slots_.set(&Block::maybe_changed, slot, true); }
    void set_must_send(SlotIndex slot) { slots_.set(&Block::must_send, slot, true); }
    /// Notes that a record of an open slot hides the reference.
    void note_hidden(SlotIndex slot, NetRef ref);

    // One send, in the order of the calls.
    void take_outcome(bool delivered) {
        acks_.take_outcome(slots_, pacing_, delivered);
        if (!level_.is_known) [[unlikely]] {
            take_level_outcome(delivered);
        }
    }
    /// Ends the transfers for which `has_arrived(message)` is true.
    void end_transfers(const auto& has_arrived) {
        std::erase_if(transfers_, [&](const Transfer& transfer) {
            return has_arrived(transfer.message) && (end_transfer(transfer), true);
        });
    }
    /// `backlog` is how many entities are waiting to enter the client's view. Returns a header that
    /// tells of the client's progress.
    SnapshotHeader begin_snapshot(SnapshotNumber snapshot, std::size_t backlog);
    /// Has the references of slots sent again where a hidden target has come into view.
    void find_relinks(const SnapshotHistory& history, const auto& find_slot) {
        if (hidden_refs_) {
            hidden_refs_->relink(slots_, history, std::cref(find_slot));
        }
    }
    bool is_due(SlotIndex slot, const SnapshotHistory& history) {
        return slots_.find_due(slot / 64, bit_of(slot), history) != 0;
    }
    /// Those of a block's slots that are due, and that no transfer holds back.
    ENTANGLE_INLINE Bits find_ready(std::size_t block, Bits slots, const SnapshotHistory& history) {
        const bool is_sure = (slots & ~blocks()[block].must_send) == 0 && transfers_.empty();
        return is_sure ? slots : check_ready(block, slots, history);
    }
    Bits start_waiting(SlotMask mask, const SnapshotHistory& history) {
        return priorities_.start_waiting(slots_, mask, history);
    }
    void begin_transfer(const Transfer& transfer);
    /// Records a packet, with the slots that it has records for.
    void sent(SnapshotNumber snapshot, std::span<const SlotMask> masks);
    void end_snapshot(SnapshotNumber snapshot, bool over_budget);

    /// Whether lists with these slots lose a piece so often that a transfer would be quicker.
    [[nodiscard]] bool keeps_losing_pieces(std::span<const SlotIndex> slots) const;
    /// Whether the slot is in a transfer, or its spawn would overtake its entity's earlier
    /// transfer.
    [[nodiscard]] bool is_held_back(SlotIndex slot, const SnapshotHistory& history) const;
    [[nodiscard]] ENTANGLE_INLINE AckedSnapshots acked(SlotIndex slot) const {
        return acks_.of(blocks()[slot / 64], slot);
    }
    /// Whether the client has acknowledged a state of an open slot that is as new as the snapshot,
    /// or from which the slot is known not to have changed by then.
    [[nodiscard]] bool has_state_of(SlotIndex slot, SnapshotNumber snapshot,
                                    const SnapshotHistory& history) const;
    /// Whether a despawning slot has a last state that the client has not acknowledged.
    [[nodiscard]] bool lacks_last_state(SlotIndex slot, const SnapshotHistory& history) const;
    /// How many slots could take shared records.
    [[nodiscard]] std::size_t count_steady() const;
    /// The same for the slots that have their turn in the snapshot, with one of the intervals.
    [[nodiscard]] std::size_t count_turns(std::size_t which, SnapshotNumber snapshot) const;

    [[nodiscard]] const SlotTable& slots() const { return slots_; }
    [[nodiscard]] std::span<const Block> blocks() const { return slots_.blocks(); }
    [[nodiscard]] std::span<const EntityIndex> entities() const { return slots_.entities(); }
    [[nodiscard]] const Acknowledgements& acks() const { return acks_; }
    [[nodiscard]] const Pacing& pacing() const { return pacing_; }
    [[nodiscard]] Priorities& priorities() { return priorities_; }
    [[nodiscard]] const Priorities& priorities() const { return priorities_; }
    [[nodiscard]] std::span<const Transfer> transfers() const { return transfers_; }

    /// Prefetch stages for `open`, with `SlotTable::prefetch_vacancy` between them.
    void prefetch_tables() const {
        base::prefetch_object(slots_);
        base::prefetch(&acks_);
    }
    void prefetch_open() const {
        if (const SlotIndex slot = slots_.likely_vacancy(); slot < entities().size()) {
            slots_.prefetch_slot(slot);
            acks_.prefetch_slots(slot, 1);
        }
    }
    /// Prefetch stages for a send. Call them in this order, a few clients ahead: each needs the
    /// addresses that the one before loaded.
    void prefetch_blocks() const;
    void prefetch_slots() const;
    void prefetch_rows(const SnapshotHistory& history) const;

    void validate(const SnapshotHistory& history) const;

private:
    /// The last call of `start_level`.
    struct Level {
        std::uint32_t number = 0;
        /// The client has acknowledged a header with the number.
        bool is_known = true;
        /// The packet that is to bring it there, as `Acknowledgements` counts them, or 0.
        std::uint32_t packet = 0;
    };

    ENTANGLE_OUT_OF_LINE Bits check_ready(std::size_t block, Bits slots,
                                          const SnapshotHistory& history);
    void take_level_outcome(bool delivered);
    void end_transfer(const Transfer& transfer);

    SlotTable slots_;
    Acknowledgements acks_;
    Priorities priorities_;
    Pacing pacing_;
    Level level_;
    std::vector<Transfer> transfers_;
    /// Null until a reference is hidden.
    std::unique_ptr<HiddenRefs> hidden_refs_;
};

} // namespace entangle::server
