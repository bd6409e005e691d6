#include "replication/view.hpp"

namespace entangle::replication {

void View::grow() {
    blocks_.emplace_back();
    entities_.resize(blocks_.size() * 64, none);
    older_.resize(entities_.size());
    slots_.resize(entities_.size());
    claims_.resize(entities_.size());
}

SlotIndex View::open(EntityIndex entity, Frame frame, Bits reserved) {
    const auto taken = [&](std::size_t index) {
        return blocks_[index].used | (index == 0 ? reserved : 0);
    };
    std::size_t index =
        blocks_.empty() || ~taken(0) != 0 ? 0 : std::max<std::size_t>(first_vacancy_, 1);
    while (index < blocks_.size() && ~taken(index) == 0) {
        ++index;
    }
    first_vacancy_ = index > 0 ? index : first_vacancy_;
    if (index == blocks_.size()) {
        grow();
    }
    Block& block = blocks_[index];
    const auto slot = static_cast<SlotIndex>(
        index * 64 + static_cast<std::size_t>(std::countr_one(taken(index))));
    for (Bits* bits : {&block.used, &block.awake, &block.owed, &block.fresh}) {
        *bits |= bit_of(slot);
    }
    entities_[slot] = entity;
    older_[slot] = {};
    slots_[slot] = {.status = Status::unknown, .opened = frame};
    last_opening_ = frame;
    ++visible_;
    return slot;
}

void View::close(SlotIndex slot, bool destroyed) {
    Slot& closed = slots_[slot];
    Block& block = block_of(slot);
    confirm_spawn(slot);
    entities_[slot] = none;
    --visible_;
    if (!closed.announced) {
        release(slot);
        return;
    }
    closed.status = Status::despawning;
    closed.destroyed = destroyed;
    block.owed |= bit_of(slot);
    block.awake &= ~bit_of(slot);
    block.masked &= ~bit_of(slot);
    refresh_bits(slot);
}

void View::release(SlotIndex slot) {
    Block& block = block_of(slot);
    for (Bits* bits : {&block.used, &block.awake, &block.owed, &block.special, &block.bound,
                       &block.fresh, &block.waiting, &block.masked}) {
        *bits &= ~bit_of(slot);
    }
    forget_acks(slot);
    slots_[slot] = {};
    first_vacancy_ = std::min<std::size_t>(first_vacancy_, slot / 64);
}

void View::forget_acks(SlotIndex slot) {
    for (Bits& acked : block_of(slot).acked) {
        acked &= ~bit_of(slot);
    }
}

void View::classify(SlotIndex slot, bool owned, bool predicted, NetId group) {
    Slot& entry = slots_[slot];
    if (entry.group != group) {
        block_of(slot).owed |= bit_of(slot);
    }
    entry.owned = owned;
    entry.predicted = predicted;
    entry.group = group;
    refresh_bits(slot);
}

void View::relink(SlotIndex slot, Frame frame) {
    slots_[slot].relinked = frame;
    block_of(slot).owed |= bit_of(slot);
    refresh_bits(slot);
}

void View::refresh_bits(SlotIndex slot) {
    const Slot& entry = slots_[slot];
    const auto assign = [&](Bits& bits, bool set) {
        bits = set ? bits | bit_of(slot) : bits & ~bit_of(slot);
    };
    assign(block_of(slot).special,
           entry.owned || entry.relinked != 0 || entry.status == Status::despawning);
    assign(block_of(slot).bound, entry.predicted || entry.group != NetId::invalid);
}

Bits View::check_due(std::size_t block, Bits slots, const Store& store) {
    Block& bits = blocks_[block];
    // The news of this frame is all that a client needs who was sent the last.
    const Bits plain = last_frame_ + 1 == store.frame() ? ~bits.special : 0;
    const Bits unsure = slots & bits.awake & ~bits.owed;
    Bits due = 0;
    Bits lively = 0;
    each_slot(block, unsure & plain, [&](SlotIndex slot) {
        const Store::News news = store.news(entities_[slot]);
        due |= Bits{news.concerns_others} << slot % 64;
        lively |= Bits{news.changed} << slot % 64;
    });
    each_slot(block, unsure & ~plain, [&](SlotIndex slot) {
        const Store::State& state = store.state(entities_[slot]);
        const bool owned = (bits.special & bit_of(slot)) != 0 && slots_[slot].owned;
        due |= state.concerned[owned ? 1 : 0] > last_frame_ ? bit_of(slot) : 0;
        lively |= state.last_change == store.frame() ? bit_of(slot) : 0;
    });
    bits.awake &= lively | ~unsure;
    bits.owed |= due;
    return bits.owed & slots;
}

Bits View::check_ready(std::size_t block, Bits slots, const Store& store) {
    Bits ready = slots == 0 ? 0 : check_due(block, slots, store);
    each_slot(block, transits_.empty() ? 0 : ready, [&](SlotIndex slot) {
        ready &= is_held_back(slot, store) ? ~bit_of(slot) : ~Bits{0};
    });
    return ready;
}

std::size_t View::count_steady() const {
    std::size_t count = 0;
    for (const Block& block : blocks_) {
        count += wire::count_bits(block.steady() & block.awake);
    }
    return count;
}

void View::begin_frame() {
    if (last_frame_ != 0) {
        return;
    }
    for (Slot& slot : slots_) {
        slot.initial = slot.status == Status::unknown;
        initial_total_ += slot.initial ? 1 : 0;
    }
    initial_remaining_ = initial_total_;
}

void View::sent(Frame frame, std::span<const Mark> marks) {
    packets_.push() = {frame, static_cast<std::uint32_t>(marks.size())};
    for (const Mark& mark : marks) {
        Block& block = blocks_[mark.block];
        Bits removals = 0;
        each_slot(mark.block, mark.slots & block.special,
                  [&](SlotIndex slot) { removals |= entities_[slot] == none ? bit_of(slot) : 0; });
        marks_.push() = {mark.block, mark.slots & ~removals, removals};
        block.owed &= ~mark.slots;
        block.waiting &= ~mark.slots;
        each_slot(mark.block, mark.slots & block.fresh, [&](SlotIndex slot) {
            slots_[slot].status = Status::spawning;
            slots_[slot].announced = true;
        });
    }
}

void View::end_frame(Frame frame, bool trimmed) {
    last_frame_ = frame;
    trimmed_ = trimmed;
}

void View::settle(bool delivered) {
    const Packet packet = packets_.front();
    packets_.pop();
    settled_frame_ = packet.frame;
    if (delivered && packet.marks > 0 && packet.frame != recent_frames_[0]) {
        rotate(packet.frame);
    }
    for (std::size_t index = 0; index < packet.marks; ++index) {
        if (delivered) {
            acknowledge(marks_[index], packet.frame);
        } else {
            lose(marks_[index], packet.marks);
        }
    }
    marks_.pop(packet.marks);
}

void View::rotate(Frame frame) {
    for (std::size_t index = 0; index < blocks_.size(); ++index) {
        std::array<Bits, recent_count>& acked = blocks_[index].acked;
        each_slot(index, blocks_[index].ageing(), [&](SlotIndex slot) {
            std::array<Frame, 3>& older = older_[slot];
            older = {recent_frames_[3], older[0], older[1]};
        });
        acked = {0, acked[0], acked[1], acked[2]};
    }
    recent_frames_ = {frame, recent_frames_[0], recent_frames_[1], recent_frames_[2]};
}

void View::acknowledge(const Carried& mark, Frame frame) {
    Block& block = blocks_[mark.block];
    block.acked[0] |= mark.states;
    each_slot(mark.block, mark.states & block.fresh, [&](SlotIndex slot) { confirm_spawn(slot); });
    each_slot(mark.block, mark.states & block.special, [&](SlotIndex slot) {
        if (slots_[slot].relinked != 0 && slots_[slot].relinked <= frame) {
            slots_[slot].relinked = 0;
            refresh_bits(slot);
        }
    });
    each_slot(mark.block, mark.removals & ~block.in_transit, [&](SlotIndex slot) {
        // A group repeats its removals, so the slot may have been freed and taken again since.
        if (slots_[slot].status == Status::despawning && slots_[slot].opened <= frame) {
            release(slot);
        }
    });
}

void View::confirm_spawn(SlotIndex slot) {
    Slot& entry = slots_[slot];
    block_of(slot).fresh &= ~bit_of(slot);
    initial_remaining_ -= std::exchange(entry.initial, false) ? 1U : 0U;
    entry.status = entry.status == Status::despawning ? entry.status : Status::spawned;
}

void View::lose(const Carried& mark, std::size_t later_marks) {
    // Looking further for a later send of the same slots would cost more than sending them again.
    constexpr std::size_t max_lookahead = 128;
    Bits lost = mark.states | mark.removals;
    const std::size_t end = std::min(marks_.size(), later_marks + max_lookahead);
    for (std::size_t index = later_marks; index < end && lost != 0; ++index) {
        if (const Carried& later = marks_[index]; later.block == mark.block) {
            lost &= ~(later.states | later.removals);
        }
    }
    Block& block = blocks_[mark.block];
    block.owed |= lost & block.used;
    each_slot(mark.block, lost & block.fresh,
              [&](SlotIndex slot) { slots_[slot].status = Status::unknown; });
}

void View::begin_transit(const Transit& transit) {
    transits_.push_back(transit);
    Block& block = block_of(transit.slot);
    block.in_transit |= bit_of(transit.slot);
    block.owed &= ~bit_of(transit.slot);
    block.waiting &= ~bit_of(transit.slot);
    Slot& entry = slots_[transit.slot];
    entry.announced = true;
    entry.status = entry.status == Status::unknown ? Status::spawning : entry.status;
}

void View::arrive(const Transit& transit) {
    Block& block = block_of(transit.slot);
    block.in_transit &= ~bit_of(transit.slot);
    if (transit.removal) {
        release(transit.slot);
        return;
    }
    // The client has dropped all earlier states for the one that it was just sent.
    forget_acks(transit.slot);
    older_[transit.slot] = {transit.frame};
    confirm_spawn(transit.slot);
}

bool View::is_held_back(SlotIndex slot, const Store& store) const {
    const Block& block = block_of(slot);
    return (block.in_transit & bit_of(slot)) != 0 ||
           ((block.fresh & bit_of(slot)) != 0 && !transits_.empty() &&
            std::ranges::count(transits_, store.details(entities_[slot]).ref.id, &Transit::id) > 0);
}

} // namespace entangle::replication
