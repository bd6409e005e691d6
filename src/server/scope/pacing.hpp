#pragma once

#include "server/scope/slot_table.hpp"

#include <numeric>

namespace entangle::server {

/// Knows in which snapshots the slots of one client that are sent less often have their turns.
///
/// A slot with an interval of `n` has its turn when the snapshot's number and its entity's index
/// are equal modulo `n`. That spreads a client's records evenly, and gives an entity the same turns
/// for all clients, so that they can share its records.
class Pacing {
public:
    /// The baselines of a slot with an interval are among this many of its last turns.
    static constexpr std::uint32_t streak_turns = 4;
    static_assert(streak_turns > 1 + third_gap / 2);

    /// `intervals` are all those above 1 that the schema has, in rising order.
    Pacing(std::span<const std::uint8_t> intervals, std::pmr::memory_resource* memory)
        : intervals_{intervals}, turns_{memory}, streaks_{memory}, ramps_{memory}, slews_{memory} {
        for (const std::uint8_t interval : intervals) {
            phases_ += interval;
        }
    }

    /// Sets an open slot's interval, in snapshots. If the entity is `drawn` on the timeline, the
    /// client is told, and gets time to adjust before the records thin out.
    void set_interval(SlotTable& slots, SlotIndex slot, std::uint8_t interval, bool drawn,
                      SnapshotNumber now);
    /// Call it before the slot is closed.
    void forget(SlotTable& slots, SlotIndex slot) {
        if (slots.is(&Block::slow, slot)) {
            apply(slots, slot, 1);
        }
    }

    /// How many snapshots further in the past the client draws the slot, at a view of this one.
    [[nodiscard]] double lag_at(const SlotTable& slots, SlotIndex slot, double snapshot) const;

    /// Sets `Block::deferred`.
    void begin_snapshot(SlotTable& slots, SnapshotNumber now);

    [[nodiscard]] bool is_in_use() const { return !turns_.empty(); }
    /// The outcomes of a snapshot's packets begin. The last were those of snapshot `before`.
    void begin_outcomes(SnapshotNumber before, SnapshotNumber snapshot);
    void delivered(SlotMask mask);
    /// Call it when a slot's acknowledgements change in any other way.
    void end_streak(SlotMask mask);
    /// The slots whose baselines are among their last turns, so that shared records serve them.
    [[nodiscard]] Bits steady(std::size_t block) const {
        if (block >= streaks_.size()) {
            return 0;
        }
        return std::reduce(streaks_[block].acked.begin(), streaks_[block].acked.end(), ~Bits{0},
                           std::bit_and{});
    }

    [[nodiscard]] std::span<const std::uint8_t> intervals() const { return intervals_; }
    /// By block: the slots that have their turn in a snapshot, of those with one interval. `which`
    /// is a place in `intervals`. Blocks at the end that have never had a slow slot are left out.
    [[nodiscard]] std::span<const Bits> turn(std::size_t which, SnapshotNumber snapshot) const {
        return std::span{turns_}.subspan(place_of(which, snapshot) * streaks_.size(),
                                         streaks_.size());
    }
    void prefetch() const {
        base::prefetch(turns_.data(), std::min<std::size_t>(turns_.size() * sizeof(Bits), 512));
        base::prefetch(streaks_.data(),
                       std::min<std::size_t>(streaks_.size() * sizeof(Streak), 1024));
    }

    /// The last snapshot, of those that the client was sent, in which an open slot had its turn.
    [[nodiscard]] static SnapshotNumber last_turn(const SlotTable& slots, SlotIndex slot) {
        const SnapshotNumber interval = slots[slot].interval;
        const SnapshotNumber last = slots.last_snapshot();
        return last -
               std::min(last, (last + interval - slots.entities()[slot] % interval) % interval);
    }

private:
    /// A slot that is to take its announced interval.
    struct Ramp {
        SlotIndex slot = 0;
        SnapshotNumber when = 0;
    };

    /// When the client was last told of a new interval, and the slot's lag then.
    struct Slew {
        SnapshotNumber since = 0;
        float from = 0;
    };

    struct Streak {
        /// The slots that had their turn in the snapshot of the client's horizon.
        Bits turn = 0;
        /// `acked[i]`: the slot was acknowledged in its i-th last turn, and never between them.
        std::array<Bits, streak_turns> acked{};
    };

    [[nodiscard]] std::size_t place_of(std::size_t which, std::uint32_t number) const {
        std::size_t place = number % intervals_[which];
        for (const std::uint8_t shorter : intervals_.first(which)) {
            place += shorter;
        }
        return place;
    }
    void make_room_for(SlotIndex slot);
    void announce(SlotTable& slots, SlotIndex slot, std::uint8_t interval, SnapshotNumber now);
    void apply(SlotTable& slots, SlotIndex slot, std::uint8_t interval);

    std::span<const std::uint8_t> intervals_;
    /// The sum of the intervals.
    std::size_t phases_ = 0;
    /// For each interval, remainder and block: the slots that have their turn then.
    std::pmr::vector<Bits> turns_;
    /// By block.
    std::pmr::vector<Streak> streaks_;
    std::pmr::vector<Ramp> ramps_;
    /// By slot, as far as any has had one.
    std::pmr::vector<Slew> slews_;
};

} // namespace entangle::server
