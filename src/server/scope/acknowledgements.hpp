#pragma once

#include "base/ring.hpp"
#include "server/scope/pacing.hpp"

namespace entangle::server {

/// Remembers which slots each packet in flight carries, and in which snapshots the client has
/// acknowledged each slot.
///
/// The last four snapshots that delivered any record are *recent*, and take one bit for each slot
/// in `Block::acked`. So an entity that is sent every time, and arrives, costs one operation for 64
/// slots. Only a slot that missed a recent snapshot needs the numbers in `older_`.
class Acknowledgements {
public:
    explicit Acknowledgements(std::pmr::memory_resource* memory) : older_{memory} {}

    void resize(std::size_t slots) { older_.resize(slots); }
    /// Forgets the slot's acknowledgements, and gives it these instead.
    void restart(SlotTable& slots, SlotIndex slot, const AckedSnapshots& acked);
    /// Records the next packet. Every packet must be recorded, in order, even one with no records.
    void sent(SlotTable& slots, SnapshotNumber snapshot, std::span<const SlotMask> masks);
    /// Takes the outcome of the oldest packet in flight, and passes it on to the slots. A list in
    /// pieces is delivered with its last piece, and only if all were.
    void take_outcome(SlotTable& slots, Pacing& pacing, bool delivered);

    /// The slot's three newest acknowledged snapshots. A lookup table stands in for branches, which
    /// would mispredict under a tight budget, where no two slots are acknowledged alike.
    [[nodiscard]] ENTANGLE_INLINE AckedSnapshots newest(const Block& block, SlotIndex slot) const {
        // For each set of recent bits: the first three set ones, with those of `older_` after them.
        static constexpr auto picks = [] {
            std::array<std::array<std::uint8_t, 4>, 1U << recent_count> table{};
            for (unsigned acked = 0; acked < table.size(); ++acked) {
                unsigned known = acked | 7U << recent_count;
                for (std::size_t age = 0; age < 3; ++age, known &= known - 1) {
                    table[acked][age] = static_cast<std::uint8_t>(std::countr_zero(known));
                }
            }
            return table;
        }();
        std::size_t acked = 0;
        for (std::size_t age = recent_count; age-- > 0;) {
            acked = acked * 2 + (block.acked[age] >> (slot % 64) & 1U);
        }
        std::array<SnapshotNumber, recent_count + 3> all; // NOLINT(*-member-init)
        std::memcpy(&all[0], recent_.data(), sizeof recent_);
        std::memcpy(&all[recent_count], older_[slot].data(), sizeof older_[slot]);
        return {all[picks[acked][0]], all[picks[acked][1]], all[picks[acked][2]]};
    }

    /// The ages of the baselines of every slot that is `Block::steady`.
    [[nodiscard]] wire::Ages steady_ages(SnapshotNumber now) const {
        return {now - recent_[0], now - recent_[1], now - recent_[2]};
    }
    /// The same for the slots that have an interval, and their turn now.
    [[nodiscard]] wire::Ages steady_ages(SnapshotNumber now, std::uint32_t interval) const {
        const std::uint32_t age = (now - horizon_snapshot_ + interval - 1) / interval * interval;
        return {age, age + interval, age + 2 * interval};
    }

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
        base::prefetch(&older_[first], count * sizeof older_[0]);
    }

    void validate(const SlotTable& slots, const SnapshotHistory& history) const;

private:
    /// Three baselines, and one more while only some packets of the newest are acknowledged.
    static constexpr std::size_t recent_count = std::tuple_size_v<decltype(Block::acked)>;

    struct Packet {
        SnapshotNumber snapshot = 0;
        /// How many entries of `sent_` are this packet's.
        std::uint32_t blocks : 31 = 0;
        /// The packet holds a piece of a list, and the next packet the next piece.
        std::uint32_t continued : 1 = 0;
    };

    bool take_piece(SlotTable& slots, Packet packet, bool delivered);
    void rotate(std::span<Block> blocks, SnapshotNumber snapshot);
    [[nodiscard]] Bits not_sent_again(const SentSlots& lost, std::size_t first_later) const;

    /// By slot: its acknowledged snapshots from before the recent ones, newest first.
    std::pmr::vector<AckedSnapshots> older_;
    std::array<SnapshotNumber, recent_count> recent_{};
    base::Ring<Packet> packets_{32};
    base::Ring<SentSlots> sent_{128};
    SnapshotNumber horizon_snapshot_ = 0;
    std::uint32_t horizon_sequence_ = 0;
    /// Of the list whose outcomes are partly taken: its pieces so far, and those that were lost.
    std::uint32_t pieces_ = 0;
    std::uint32_t lost_pieces_ = 0;
};

} // namespace entangle::server
