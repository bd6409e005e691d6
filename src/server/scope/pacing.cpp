#include "server/scope/pacing.hpp"

namespace entangle::server {

void Pacing::set_interval(SlotTable& slots, SlotIndex slot, std::uint8_t interval, bool drawn,
                          SnapshotNumber now) {
    if (!drawn) {
        apply(slots, slot, interval);
    } else if (interval != slots[slot].told_interval) {
        announce(slots, slot, interval, now);
    }
}

void Pacing::announce(SlotTable& slots, SlotIndex slot, std::uint8_t interval, SnapshotNumber now) {
    const std::uint8_t present = slots[slot].interval;
    const bool is_shown = slots[slot].announced;
    if (is_shown) {
        const auto lag = static_cast<float>(lag_at(slots, slot, now));
        slews_.resize(std::max<std::size_t>(slews_.size(), slot + 1));
        slews_[slot] = {now, lag};
    }
    slots.announce(slot, interval, now);
    if (is_shown && interval > present) {
        // A ramp ends on a writer's thread, which must not use the pool that all scopes share.
        make_room_for(slot);
        ramps_.push_back({slot, now + protocol::lag_slew * (interval - present)});
    } else {
        apply(slots, slot, interval);
    }
}

double Pacing::lag_at(const SlotTable& slots, SlotIndex slot, double snapshot) const {
    const double wanted = slots[slot].told_interval - 1;
    if (slot >= slews_.size() || slews_[slot].since <= slots[slot].opened) {
        return wanted;
    }
    return protocol::lag_after(snapshot - slews_[slot].since,
                               static_cast<double>(slews_[slot].from), wanted);
}

void Pacing::make_room_for(SlotIndex slot) {
    const std::size_t blocks = slot / 64 + 1;
    if (blocks <= streaks_.size()) {
        return;
    }
    std::pmr::vector<Bits> wider(phases_ * blocks, turns_.get_allocator());
    for (std::size_t place = 0; place < turns_.size(); ++place) {
        wider[place / streaks_.size() * blocks + place % streaks_.size()] = turns_[place];
    }
    turns_.swap(wider);
    streaks_.resize(blocks);
}

void Pacing::apply(SlotTable& slots, SlotIndex slot, std::uint8_t interval) {
    const auto toggle = [&](std::uint8_t each) {
        if (each > 1) {
            const auto which =
                static_cast<std::size_t>(std::ranges::find(intervals_, each) - intervals_.begin());
            ENTANGLE_ASSERT(which < intervals_.size(), "a slot has one of the schema's intervals");
            make_room_for(slot);
            turns_[place_of(which, slots.entities()[slot]) * streaks_.size() + slot / 64] ^=
                bit_of(slot);
        }
    };
    if (interval != slots[slot].interval) {
        toggle(slots[slot].interval);
        toggle(interval);
        slots.set_interval(slot, interval);
        end_streak({slot / 64, bit_of(slot)});
    }
}

void Pacing::begin_snapshot(SlotTable& slots, SnapshotNumber now) {
    // A ramp may have outlived its entity. It then only makes the next one's end early.
    std::erase_if(ramps_, [&](const Ramp& ramp) {
        if (ramp.when <= now && slots.entities()[ramp.slot] != none &&
            slots[ramp.slot].told_interval > slots[ramp.slot].interval) {
            apply(slots, ramp.slot, slots[ramp.slot].told_interval);
        }
        return ramp.when <= now;
    });
    if (turns_.empty()) {
        return;
    }
    const std::span<Block> blocks = slots.blocks().first(streaks_.size());
    for (Block& block : blocks) {
        block.deferred = block.slow & ~block.hurried;
    }
    // The turns of the snapshots that the client was not sent are taken now.
    for (std::size_t which = 0; which < intervals_.size(); ++which) {
        const SnapshotNumber count =
            std::min<SnapshotNumber>(now - slots.last_snapshot(), intervals_[which]);
        for (SnapshotNumber age = 0; age < count; ++age) {
            for (std::size_t block = 0; const Bits due : turn(which, now - age)) {
                blocks[block++].deferred &= ~due;
            }
        }
    }
}

void Pacing::begin_outcomes(SnapshotNumber before, SnapshotNumber snapshot) {
    for (Streak& streak : streaks_) {
        streak = {0, snapshot == before + 1 ? streak.acked : decltype(streak.acked){}};
    }
    for (std::size_t which = 0; which < intervals_.size(); ++which) {
        for (std::size_t block = 0; const Bits due : turn(which, snapshot)) {
            streaks_[block++].turn |= due;
        }
    }
    for (auto& [turn, acked] : streaks_) {
        for (std::size_t back = acked.size() - 1; back > 0; --back) {
            acked[back] = (acked[back] & ~turn) | (acked[back - 1] & turn);
        }
        acked[0] &= ~turn;
    }
}

void Pacing::delivered(SlotMask mask) {
    if (mask.block < streaks_.size()) {
        Streak& streak = streaks_[mask.block];
        streak.acked[0] |= mask.slots;
        end_streak({mask.block, mask.slots & ~streak.turn});
    }
}

void Pacing::end_streak(SlotMask mask) {
    if (mask.block < streaks_.size()) {
        auto& [turn, acked] = streaks_[mask.block];
        turn &= ~mask.slots;
        for (Bits& bits : acked) {
            bits &= ~mask.slots;
        }
    }
}

} // namespace entangle::server
