#pragma once

// A scope keeps most of what it knows as bit sets, so that one operation serves 64 slots.

#include "server/history/snapshot_history.hpp"

namespace entangle::server {

/// One bit for each of the 64 slots of a block.
using Bits = std::uint64_t;

constexpr Bits bit_of(SlotIndex slot) {
    return Bits{1} << (slot % 64);
}

constexpr SlotIndex lowest_slot(std::size_t block, Bits bits) {
    return static_cast<SlotIndex>(block * 64 + static_cast<std::size_t>(std::countr_zero(bits)));
}

/// Calls `visit(slot)` for each set bit of a block, lowest first.
template <typename Visit>
ENTANGLE_INLINE void each_slot(std::size_t block, Bits bits, const Visit& visit) {
    for (; bits != 0; bits &= bits - 1) {
        visit(lowest_slot(block, bits));
    }
}

/// Some slots of one block, such as those that a packet carries.
struct SlotMask {
    std::uint32_t block = 0;
    Bits slots = 0;

    bool operator==(const SlotMask&) const = default;
};

/// The only mask of a packet that holds a piece of a list, but not the last. The list's slots are
/// the masks of its last piece.
inline constexpr SlotMask continued_in_next_packet{};

/// The bit sets of 64 slots. Four classes keep them, but they lie together since a send reads them
/// together.
struct Block {
    // Kept by `SlotTable`.
    Bits used = 0;
    /// The entity changed lately, so each send checks whether it has changed again.
    Bits maybe_changed = 0;
    /// The slot needs a record, whether or not its entity changes again.
    Bits must_send = 0;
    /// The slot cannot take a shared record: it is owned, relinked or despawning.
    Bits unshareable = 0;
    /// The slot is in a group or predicted, and goes out only with the others that are.
    Bits grouped = 0;
    /// The slot's record is in a transfer, and no other is sent until that arrives.
    Bits in_transfer = 0;
    Bits spawn_unacked = 0;
    /// A reference in the entity was sent as null or hidden, since its target was not in view.
    Bits has_hidden_ref = 0;

    /// The slot has an interval between sends.
    Bits slow = 0;
    /// Kept by `Pacing`: the slot is slow, and this snapshot is not its turn.
    Bits deferred = 0;
    /// Kept by `Priorities`: the slot was due, and did not fit in the budget.
    Bits waiting = 0;
    /// Kept by `Priorities`: the slot's next record goes ahead of all but the predicted group.
    Bits hurried = 0;

    /// Kept by `Acknowledgements`: the slot was acknowledged in the client's last snapshot that
    /// brought any record.
    Bits acked_last = 0;
    /// Kept by `Acknowledgements`: before that, the slot was in every snapshot that brought any,
    /// for as far back as matters.
    Bits in_step = 0;

    /// The slots that have the client's usual baselines, so that shared records serve them.
    [[nodiscard]] Bits steady() const { return acked_last & in_step & ~unshareable; }
    /// The slots that may be due, and are in no group.
    [[nodiscard]] Bits singles() const {
        return ((maybe_changed & ~deferred) | must_send) & ~grouped;
    }
    /// Those of them that the table for the client's usual baselines may have a record for.
    [[nodiscard]] Bits shareable() const { return singles() & steady() & ~in_transfer & ~slow; }
    /// The slots whose own list of acknowledgements must be written before the next is taken.
    [[nodiscard]] Bits out_of_step() const { return acked_last ^ in_step; }
};

/// The slots of one block that a packet in flight carries.
struct SentSlots {
    std::uint32_t block = 0;
    Bits states = 0;
    Bits removals = 0;
};

} // namespace entangle::server
