#include "server/scope/slot_table.hpp"

namespace entangle::server {

std::size_t SlotTable::find_vacancy(Bits reserved) const {
    if (blocks_.empty() || ~(blocks_[0].used | reserved) != 0) {
        return 0;
    }
    std::size_t index = std::max<std::size_t>(first_vacancy_, 1);
    while (index < blocks_.size() && ~blocks_[index].used == 0) {
        ++index;
    }
    return index;
}

SlotIndex SlotTable::open(EntityIndex entity, SnapshotNumber snapshot, bool is_reshaped,
                          Bits reserved) {
    const std::size_t index = find_vacancy(reserved);
    first_vacancy_ = index > 0 ? index : first_vacancy_;
    if (index == blocks_.size()) {
        blocks_.emplace_back();
        entities_.resize(blocks_.size() * 64, none);
        slots_.resize(entities_.size());
    }
    Block& block = blocks_[index];
    const SlotIndex slot = lowest_slot(index, ~(block.used | (index == 0 ? reserved : 0)));
    for (Bits* bits : {&block.used, &block.maybe_changed, &block.must_send, &block.spawn_unacked}) {
        *bits |= bit_of(slot);
    }
    entities_[slot] = entity;
    slots_[slot] = {.status = Slot::Status::unsent,
                    .initial = is_filling_,
                    .opened_at_reshape = is_reshaped,
                    .opened = snapshot};
    initial_total_ += is_filling_ ? 1 : 0;
    initial_remaining_ += is_filling_ ? 1 : 0;
    last_opening_ = snapshot;
    ++visible_;
    return slot;
}

void SlotTable::close(SlotIndex slot, bool destroyed, EntityIndex last_state) {
    ENTANGLE_ASSERT(entities_[slot] != none, "only an open slot is closed");
    confirm_spawn(slot);
    entities_[slot] = none;
    --visible_;
    if (!slots_[slot].announced) {
        release(slot);
        return;
    }
    slots_[slot].status = Slot::Status::despawning;
    slots_[slot].destroyed = destroyed;
    slots_[slot].last_state = last_state;
    set(&Block::must_send, slot, true);
    set(&Block::maybe_changed, slot, false);
    set(&Block::has_hidden_ref, slot, false);
    refresh_bits(slot);
}

/// A free slot has no bit set anywhere in its block.
void SlotTable::release(SlotIndex slot) {
    Block& block = blocks_[slot / 64];
    for (Bits* bits : {&block.used, &block.maybe_changed, &block.must_send, &block.unshareable,
                       &block.grouped, &block.spawn_unacked, &block.has_hidden_ref, &block.waiting,
                       &block.hurried, &block.acked_last, &block.in_step}) {
        *bits &= ~bit_of(slot);
    }
    slots_[slot] = {};
    first_vacancy_ = std::min<std::size_t>(first_vacancy_, slot / 64);
}

void SlotTable::classify(SlotIndex slot, bool owned, bool predicted, NetId group) {
    Slot& entry = slots_[slot];
    if (std::exchange(entry.group, group) != group) {
        set(&Block::must_send, slot, true);
    }
    entry.owned = owned;
    entry.predicted_as_owner = predicted;
    refresh_bits(slot);
}

void SlotTable::set_predicted_on_request(SlotIndex slot, bool predicted) {
    if (std::exchange(slots_[slot].predicted_on_request, predicted) != predicted) {
        refresh_bits(slot);
    }
}

void SlotTable::relink(SlotIndex slot, SnapshotNumber snapshot) {
    slots_[slot].relinked = snapshot;
    set(&Block::must_send, slot, true);
    refresh_bits(slot);
}

void SlotTable::refresh_bits(SlotIndex slot) {
    const Slot& entry = slots_[slot];
    set(&Block::unshareable, slot,
        entry.owned || entry.relinked != 0 || entry.status == Slot::Status::despawning);
    set(&Block::grouped, slot, entry.is_predicted() || entry.group != NetId::invalid);
    if (is(&Block::grouped, slot)) {
        predicted_.resize(std::max<std::size_t>(predicted_.size(), slot / 64 + 1));
        Bits& bits = predicted_[slot / 64];
        bits = entry.is_predicted() ? bits | bit_of(slot) : bits & ~bit_of(slot);
    }
}

Bits SlotTable::find_due(std::size_t block, Bits slots, const SnapshotHistory& history) {
    Block& bits = blocks_[block];
    // If the client was sent the snapshot before, one byte of flags tells all, without the row.
    const Bits by_flags = last_snapshot_ + 1 == history.newest() ? ~bits.unshareable : 0;
    const Bits open = slots & bits.maybe_changed & ~bits.must_send;
    const Bits unsure = open & ~bits.slow;
    Bits due = open == unsure ? 0 : find_slow_due(block, open & bits.slow, history);
    Bits changing = 0;
    each_slot(block, unsure & by_flags, [&](SlotIndex slot) {
        const SnapshotFlags flags = history.flags(entities_[slot]);
        due |= Bits{flags.concerns_others()} << slot % 64;
        changing |= Bits{flags.changed} << slot % 64;
    });
    each_slot(block, unsure & ~by_flags, [&](SlotIndex slot) {
        const Row& row = history.row(entities_[slot]);
        due |= row.concerned[is_owned(slot) ? 1 : 0] > last_snapshot_ ? bit_of(slot) : 0;
        changing |= row.last_change == history.newest() ? bit_of(slot) : 0;
    });
    bits.maybe_changed &= changing | ~unsure;
    bits.must_send |= due;
    return bits.must_send & slots;
}

/// A slow slot is due if its entity has changed since its last turn. An interpolated one is due in
/// one more turn, which tells the client that it has come to rest.
Bits SlotTable::find_slow_due(std::size_t block, Bits slots, const SnapshotHistory& history) {
    Bits due = 0;
    each_slot(block, slots, [&](SlotIndex slot) {
        if (history.flags(entities_[slot]).concerns_others()) {
            due |= bit_of(slot);
            return;
        }
        const Row& row = history.row(entities_[slot]);
        const Slot& entry = slots_[slot];
        const SnapshotNumber change = row.concerned[entry.owned ? 1 : 0];
        const SnapshotNumber span = (entry.interval - 1U) * (row.layout->interpolated ? 2 : 1);
        if (change > entry.opened && change + span > last_snapshot_) {
            due |= bit_of(slot);
        } else if (row.last_change != history.newest()) {
            set(&Block::maybe_changed, slot, false);
        }
    });
    return due;
}

void SlotTable::set_interval(SlotIndex slot, std::uint8_t interval) {
    // The slot may have changed since its last turn, which its next would not look back to.
    if (is(&Block::slow, slot) && is(&Block::maybe_changed, slot)) {
        set(&Block::must_send, slot, true);
    }
    slots_[slot].interval = interval;
    set(&Block::slow, slot, interval > 1);
    set(&Block::deferred, slot, false);
}

void SlotTable::announce(SlotIndex slot, std::uint8_t interval, SnapshotNumber snapshot) {
    if (std::exchange(slots_[slot].told_interval, interval) != interval && slots_[slot].announced) {
        relink(slot, snapshot);
    }
}

void SlotTable::begin_sync() {
    is_filling_ = true;
    initial_remaining_ = 0;
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
        each_slot(block, blocks_[block].spawn_unacked, [&](SlotIndex slot) {
            slots_[slot].initial = true;
            ++initial_remaining_;
        });
    }
    initial_total_ = initial_remaining_;
}

Bits SlotTable::sent(SlotMask mask) {
    Block& block = blocks_[mask.block];
    ENTANGLE_ASSERT((mask.slots & (~block.used | block.in_transfer)) == 0,
                    "a packet has records only for used slots that are in no transfer");
    Bits removals = 0;
    each_slot(mask.block, mask.slots & block.unshareable,
              [&](SlotIndex slot) { removals |= entities_[slot] == none ? bit_of(slot) : 0; });
    block.must_send &= ~mask.slots;
    each_slot(mask.block, mask.slots & block.spawn_unacked, [&](SlotIndex slot) {
        slots_[slot].status = Slot::Status::spawning;
        slots_[slot].announced = true;
    });
    return removals;
}

/// An acknowledged record ends what it was sent for: a spawn, a relink no later than its snapshot,
/// or a removal.
void SlotTable::delivered(const SentSlots& sent, SnapshotNumber snapshot) {
    const Block& block = blocks_[sent.block];
    each_slot(sent.block, sent.states & block.spawn_unacked,
              [&](SlotIndex slot) { confirm_spawn(slot); });
    each_slot(sent.block, sent.states & block.unshareable, [&](SlotIndex slot) {
        if (slots_[slot].relinked != 0 && slots_[slot].relinked <= snapshot) {
            slots_[slot].relinked = 0;
            refresh_bits(slot);
        }
    });
    each_slot(sent.block, sent.removals & ~block.in_transfer, [&](SlotIndex slot) {
        // A group repeats its removals, so the slot may have been freed and taken again since.
        if (slots_[slot].status == Slot::Status::despawning && slots_[slot].opened <= snapshot) {
            release(slot);
        }
    });
}

void SlotTable::confirm_spawn(SlotIndex slot) {
    Slot& entry = slots_[slot];
    set(&Block::spawn_unacked, slot, false);
    initial_remaining_ -= std::exchange(entry.initial, false) ? 1U : 0U;
    entry.status = entry.status == Slot::Status::despawning ? entry.status : Slot::Status::spawned;
}

void SlotTable::lost(SlotMask mask) {
    Block& block = blocks_[mask.block];
    block.must_send |= mask.slots & block.used;
    each_slot(mask.block, mask.slots & block.spawn_unacked,
              [&](SlotIndex slot) { slots_[slot].status = Slot::Status::unsent; });
}

void SlotTable::count_lost_pieces(SlotMask mask, std::size_t count) {
    each_slot(mask.block, mask.slots, [&](SlotIndex slot) {
        std::uint8_t& lost = slots_[slot].lost_pieces;
        lost = static_cast<std::uint8_t>(count == 0 ? 0 : std::min<std::size_t>(lost + count, 255));
    });
}

void SlotTable::begin_transfer(SlotIndex slot) {
    ENTANGLE_ASSERT(!is(&Block::in_transfer, slot), "a slot is in one transfer at a time");
    set(&Block::in_transfer, slot, true);
    set(&Block::must_send, slot, false);
    Slot& entry = slots_[slot];
    entry.announced = true;
    entry.status = entry.status == Slot::Status::unsent ? Slot::Status::spawning : entry.status;
}

void SlotTable::end_transfer(SlotIndex slot, bool removal) {
    set(&Block::in_transfer, slot, false);
    // Pieces get one more try, and not a whole new count.
    slots_[slot].lost_pieces =
        std::min<std::uint8_t>(slots_[slot].lost_pieces, max_lost_pieces - 1);
    removal ? release(slot) : confirm_spawn(slot);
}

void SlotTable::prefetch_vacancy() const {
    base::prefetch(blocks_.data());
    base::prefetch(blocks_.data() + std::min(first_vacancy_, blocks_.size()), 2 * sizeof(Block));
}

SlotIndex SlotTable::likely_vacancy() const {
    const std::size_t index = find_vacancy(0);
    return lowest_slot(index, index < blocks_.size() ? ~blocks_[index].used : 1);
}

void SlotTable::prefetch_slot(SlotIndex slot) const {
    base::prefetch_object(blocks_[slot / 64]);
    base::prefetch(&entities_[slot]);
    base::prefetch(&slots_[slot]);
}

void SlotTable::validate() const {
    using enum Slot::Status;
    for (std::size_t index = 0; index < blocks_.size(); ++index) {
        const Block& block = blocks_[index];
        const Bits any = block.maybe_changed | block.must_send | block.unshareable | block.grouped |
                         block.in_transfer | block.spawn_unacked | block.has_hidden_ref |
                         block.slow | block.deferred | block.waiting | block.hurried |
                         block.acked_last | block.in_step;
        ENTANGLE_ASSERT((any & ~block.used) == 0, "a free slot has no bit set");
        ENTANGLE_ASSERT(index == 0 || index >= first_vacancy_ || ~block.used == 0,
                        "no free slot is passed over");
    }
    for (SlotIndex slot = 0; slot < slots_.size(); ++slot) {
        const Slot& entry = slots_[slot];
        ENTANGLE_ASSERT(is(&Block::used, slot) == (entry.status != free) &&
                            is(&Block::spawn_unacked, slot) ==
                                (entry.status == unsent || entry.status == spawning) &&
                            (entities_[slot] == none) ==
                                (entry.status == free || entry.status == despawning),
                        "a slot's bits and entity agree with its status");
        ENTANGLE_ASSERT(is(&Block::unshareable, slot) == (entry.owned || entry.relinked != 0 ||
                                                          entry.status == despawning) &&
                            is(&Block::grouped, slot) ==
                                (entry.is_predicted() || entry.group != NetId::invalid) &&
                            is(&Block::slow, slot) == (entry.interval > 1),
                        "a slot's bits agree with its class");
    }
    ENTANGLE_ASSERT(
        std::cmp_equal(entities_.size() - visible_, std::ranges::count(entities_, none)) &&
            std::cmp_equal(initial_remaining_, std::ranges::count(slots_, true, &Slot::initial)),
        "a scope's counts agree with its slots");
}

} // namespace entangle::server
