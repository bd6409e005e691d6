#include "server/scope/acknowledgements.hpp"

namespace entangle::server {

void Acknowledgements::restart(SlotTable& slots, SlotIndex slot, AckedSnapshots acked) {
    own_[slot] = acked;
    slots.set(&Block::acked_last, slot, false);
    slots.set(&Block::in_step, slot, false);
}

wire::Ages Acknowledgements::steady_ages(SnapshotNumber now, std::uint32_t window,
                                         std::uint32_t interval) const {
    const std::uint32_t age = (now - horizon_snapshot_ + interval - 1) / interval * interval;
    AckedSnapshots turns{now - std::min(now, age)};
    for (std::uint32_t back = 0; back < 32 && back < Pacing::streak_turns * interval;
         back += interval) {
        turns.bits |= 1U << back;
    }
    return choose_baselines(turns, {now, 0, window});
}

void Acknowledgements::sent(SlotTable& slots, SnapshotNumber snapshot,
                            std::span<const SlotMask> masks) {
    if (masks.size() == 1 && masks[0] == continued_in_next_packet) {
        packets_.push({snapshot, 0, 1});
        return;
    }
    constexpr auto most_blocks = static_cast<std::uint32_t>(wire::low_bits(31));
    packets_.push({snapshot, static_cast<std::uint32_t>(masks.size()) & most_blocks});
    for (const SlotMask& mask : masks) {
        const Bits removals = slots.sent(mask);
        sent_.push({mask.block, mask.slots & ~removals, removals});
    }
}

void Acknowledgements::take_outcome(SlotTable& slots, Pacing& pacing, bool delivered) {
    const Packet packet = packets_.front();
    packets_.pop();
    if (pacing.is_in_use() && packet.snapshot != horizon_snapshot_) {
        pacing.begin_outcomes(horizon_snapshot_, packet.snapshot);
    }
    horizon_snapshot_ = packet.snapshot;
    ++horizon_sequence_;
    if (packet.continued != 0 || pieces_ > 0) [[unlikely]] {
        delivered = take_piece(slots, packet, delivered);
    }
    if (delivered && packet.blocks > 0 && packet.snapshot != last_) {
        move_on(slots.blocks(), packet.snapshot);
    }
    for (std::size_t index = 0; index < packet.blocks; ++index) {
        if (const SentSlots& sent = sent_[index]; delivered) {
            Block& block = slots.blocks()[sent.block];
            block.acked_last |= sent.states;
            // What a client has had since its last reshape is in step, as nothing older counts.
            each_slot(sent.block, sent.states & block.spawn_unacked, [&](SlotIndex slot) {
                const bool from_start =
                    slots[slot].opened_at_reshape && slots[slot].opened == last_;
                block.in_step |= from_start ? bit_of(slot) : 0;
            });
            slots.delivered(sent, packet.snapshot);
            pacing.delivered({sent.block, sent.states});
        } else {
            slots.lost({sent.block, not_sent_again(sent, packet.blocks)});
        }
    }
    sent_.pop(packet.blocks);
}

/// Returns whether the packet ends a list of which every piece was delivered.
bool Acknowledgements::take_piece(SlotTable& slots, Packet packet, bool delivered) {
    ++pieces_;
    lost_pieces_ += delivered ? 0 : 1;
    if (packet.continued != 0) {
        return false;
    }
    const std::uint32_t lost = std::exchange(lost_pieces_, 0);
    // To lose all is a blackout, which says nothing of whether the list is too long for the link.
    if (lost < std::exchange(pieces_, 0)) {
        for (std::size_t index = 0; index < packet.blocks; ++index) {
            const SentSlots& sent = sent_[index];
            slots.count_lost_pieces({sent.block, sent.states | sent.removals}, lost);
        }
    }
    return lost == 0;
}

/// Makes `snapshot` the last, without changing any slot's baselines.
void Acknowledgements::move_on(std::span<Block> blocks, SnapshotNumber snapshot) {
    ENTANGLE_ASSERT(snapshot > last_, "snapshots are acknowledged in order");
    const AckedSnapshots usual = last_ == 0 ? AckedSnapshots{} : before_last_.with(last_);
    const std::uint32_t relevant = relevant_bits(usual);
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        Block& block = blocks[index];
        each_slot(index, block.in_step & ~block.acked_last,
                  [&](SlotIndex slot) { own_[slot] = before_last_; });
        Bits caught_up = 0;
        each_slot(index, block.acked_last & ~block.in_step, [&](SlotIndex slot) {
            own_[slot] = own_[slot].with(last_);
            caught_up |= Bits{((own_[slot].bits ^ usual.bits) & relevant) == 0} << slot % 64;
        });
        block.in_step = (block.in_step & std::exchange(block.acked_last, 0)) | caught_up;
    }
    before_last_ = usual;
    last_ = snapshot;
}

/// A lost slot that a later packet carries too can wait for the outcome of that packet.
Bits Acknowledgements::not_sent_again(const SentSlots& lost, std::size_t first_later) const {
    // Looking further would cost more than sending the slots again.
    constexpr std::size_t max_lookahead = 128;
    Bits slots = lost.states | lost.removals;
    const std::size_t end = std::min(sent_.size(), first_later + max_lookahead);
    for (std::size_t index = first_later; index < end && slots != 0; ++index) {
        if (const SentSlots& later = sent_[index]; later.block == lost.block) {
            slots &= ~(later.states | later.removals);
        }
    }
    return slots;
}

void Acknowledgements::validate(const SlotTable& slots, const SnapshotHistory& history) const {
    std::vector<Bits> flying(slots.blocks().size());
    for (std::size_t index = 0; index < sent_.size(); ++index) {
        flying[sent_[index].block] |= sent_[index].states | sent_[index].removals;
    }
    for (std::size_t index = 0; index < flying.size(); ++index) {
        const Block& block = slots.blocks()[index];
        const Bits pending = flying[index] | block.must_send | block.in_transfer |
                             (block.slow & block.maybe_changed);
        each_slot(index, block.used, [&](SlotIndex slot) {
            const AckedSnapshots acked = of(block, slot);
            ENTANGLE_ASSERT(acked.newest <= horizon_snapshot_ &&
                                (acked.bits & 1U) == (acked.newest != 0 ? 1 : 0),
                            "a slot's acknowledged snapshots are within the horizon");
            // With nothing pending, a change can be only one that `find_due` has yet to see.
            const EntityIndex entity = slots.entities()[slot];
            const SnapshotNumber known =
                slots.is(&Block::maybe_changed, slot) && entity != none &&
                        history.row(entity).last_change > slots.last_snapshot()
                    ? history.newest()
                    : acked.newest;
            ENTANGLE_ASSERT(
                (pending & bit_of(slot)) != 0 ||
                    (entity != none && acked.newest != 0 &&
                     history.row(entity).concerned[slots.is_owned(slot) ? 1 : 0] <= known),
                "every spawn, change and removal is acknowledged, in flight or due");
        });
    }
}

} // namespace entangle::server
