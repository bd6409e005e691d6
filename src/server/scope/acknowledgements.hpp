#pragma once

#include "base/ring.hpp"
#include "server/scope/pacing.hpp"

namespace entangle::server {

/// Remembers which slots each packet in flight carries, and in which snapshots the client has
/// acknowledged each slot.
///
/// Most slots are in every snapshot that the client gets. Those are *in step*: they share one list
/// of snapshots, and cost one operation for 64 slots. Only the others have lists of their own.
class Acknowledgements {
public:
    explicit Acknowledgements(std::pmr::memory_resource* memory) : own_{memory} {}

    void resize(std::size_t slots) { own_.resize(slots); }
    /// Forgets the slot's acknowledgements, and gives it these instead.
    void restart(SlotTable& slots, SlotIndex slot, AckedSnapshots acked);
    /// Records the next packet. Every packet must be recorded, in order, even one with no records.
    void sent(SlotTable& slots, SnapshotNumber snapshot, std::span<const SlotMask> masks);
    /// Takes the outcome of the oldest packet in flight, and passes it on to the slots. A list in
    /// pieces is delivered with its last piece, and only if all were.
    void take_outcome(SlotTable& slots, Pacing& pacing, bool delivered);

    /// It takes no branch, which would mispredict under a tight budget.
    [[nodiscard]] ENTANGLE_INLINE AckedSnapshots of(const Block& block, SlotIndex slot) const {
        const AckedSnapshots* const before =
            (block.in_step & bit_of(slot)) != 0 ? &before_last_ : &own_[slot];
        const auto in_last = static_cast<std::uint32_t>(block.acked_last >> slot % 64 & 1U);
        const std::uint32_t later = (last_ - before->newest) & (0U - in_last);
        return {before->newest + later,
                static_cast<std::uint32_t>(std::uint64_t{before->bits} << std::min(later, 32U)) |
                    in_last};
    }

    /// The ages of the baselines of every slot that is `Block::steady`, unless its entity has been
    /// reshaped since the oldest.
    [[nodiscard]] wire::Ages steady_ages(SnapshotNumber now, std::uint32_t window) const {
        return choose_baselines(before_last_.with(last_), {now, 0, window});
    }
    /// The same for the slots that have an interval, and their turn now.
    [[nodiscard]] wire::Ages steady_ages(SnapshotNumber now, std::uint32_t window,
                                         std::uint32_t interval) const;

    /// The snapshot of the last packet whose outcome was taken: the client's horizon.
    [[nodiscard]] SnapshotNumber horizon_snapshot() const { return horizon_snapshot_; }
    /// The low bits of that packet's number.
    [[nodiscard]] std::uint32_t horizon_sequence() const { return horizon_sequence_; }
    [[nodiscard]] std::size_t in_flight() const { return packets_.size(); }

    /// A packet has a mask for each of up to `blocks` blocks.
    void prefetch(std::size_t blocks) const {
        packets_.prefetch();
        sent_.prefetch(blocks);
    }
    void prefetch_slots(SlotIndex first, std::size_t count) const {
        base::prefetch(&own_[first], count * sizeof own_[0]);
    }

    void validate(const SlotTable& slots, const SnapshotHistory& history) const;

private:
    struct Packet {
        SnapshotNumber snapshot = 0;
        /// How many entries of `sent_` are this packet's.
        std::uint32_t blocks : 31 = 0;
        /// The packet holds a piece of a list, and the next packet the next piece.
        std::uint32_t continued : 1 = 0;
    };

    bool take_piece(SlotTable& slots, Packet packet, bool delivered);
    void move_on(std::span<Block> blocks, SnapshotNumber snapshot);
    [[nodiscard]] Bits not_sent_again(const SentSlots& lost, std::size_t first_later) const;

    /// The client's last snapshot that brought any record, and those before it.
    SnapshotNumber last_ = 0;
    AckedSnapshots before_last_;
    /// For each slot that is not in step: its acknowledged snapshots before `last_`.
    std::pmr::vector<AckedSnapshots> own_;
    base::Ring<Packet> packets_{32};
    base::Ring<SentSlots> sent_{128};
    SnapshotNumber horizon_snapshot_ = 0;
    std::uint32_t horizon_sequence_ = 0;
    /// Of the list whose outcomes are partly taken: its pieces so far, and those that were lost.
    std::uint32_t pieces_ = 0;
    std::uint32_t lost_pieces_ = 0;
};

} // namespace entangle::server
