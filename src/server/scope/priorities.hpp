#pragma once

#include "server/scope/slot_table.hpp"
#include "server/scope/spawn_queue.hpp"

namespace entangle::server {

/// What ranking keeps for a slot that is waiting for room.
struct PriorityState {
    static constexpr std::uint32_t travel_mask = 0xFF'FFFFU;

    SnapshotNumber waiting_since = 0;
    /// The low bits of the entity's `PriorityInputs::travel` when the wait began.
    std::uint32_t travel : 24 = 0;
    /// The high bits of the weight that ranking gives its closeness to the client.
    std::uint32_t closeness : 8 = 0;
};

/// What ranking remembers about one client from one send to the next.
class Priorities {
public:
    /// A priority, as a logarithm with eight levels for each doubling. A higher level goes first.
    using Level = std::uint16_t;

    explicit Priorities(std::pmr::memory_resource* memory) : states_{memory} {}

    void resize(std::size_t slots) { states_.resize(slots); }

    /// Counts the slots as waiting until they are sent, and returns those that were not already.
    Bits start_waiting(SlotTable& slots, SlotMask mask, const SnapshotHistory& history) {
        Bits& waiting = slots.blocks()[mask.block].waiting;
        const Bits starting = mask.slots & ~std::exchange(waiting, waiting | mask.slots);
        each_slot(mask.block, starting, [&](SlotIndex slot) {
            states_[slot].waiting_since = history.newest();
            states_[slot].travel =
                history.priority_inputs(slots.entities()[slot]).travel_before_last_change &
                PriorityState::travel_mask;
        });
        return starting;
    }
    static void stop_waiting(SlotTable& slots, SlotMask mask) {
        slots.blocks()[mask.block].waiting &= ~mask.slots;
        slots.blocks()[mask.block].hurried &= ~mask.slots;
    }
    void set_closeness(SlotIndex slot, std::uint8_t closeness) {
        states_[slot].closeness = closeness;
    }
    [[nodiscard]] const PriorityState& operator[](SlotIndex slot) const { return states_[slot]; }

    /// The level at which the last send ran out of budget, less a margin. Ranking sorts the slots
    /// below it only if those above leave room.
    Level threshold = 0;
    /// Not all that was due fitted in the last send.
    bool over_budget = false;
    /// Hurried slots went first in the last ranking, so in the next they take their usual turn.
    bool was_hurried = false;
    /// Counts the client's sends, which may be fewer than the snapshots.
    std::uint32_t sends = 0;
    SpawnQueue spawns;
    /// How many items the last selection passed over, since they must wait to go as a transfer.
    std::size_t awaiting_transfer = 0;

private:
    std::pmr::vector<PriorityState> states_;
};

} // namespace entangle::server
