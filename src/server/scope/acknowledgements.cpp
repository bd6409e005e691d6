#include "server/scope/acknowledgements.hpp"

namespace entangle::server {

void Acknowledgements::restart(SlotTable& slots, SlotIndex slot, const AckedSnapshots& acked) {
    older_[slot] = acked;
    for (Bits& recent : slots.blocks()[slot / 64].acked) {
        recent &= ~bit_of(slot);
    }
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
    if (delivered && packet.blocks > 0 && packet.snapshot != recent_[0]) {
        rotate(slots.blocks(), packet.snapshot);
    }
    for (std::size_t index = 0; index < packet.blocks; ++index) {
        if (const SentSlots& sent = sent_[index]; delivered) {
            slots.blocks()[sent.block].acked[0] |= sent.states;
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

/// Shifts `snapshot` into `recent_`, without changing what `newest` returns for any slot. To that
/// end, a slot that still needs the snapshot shifted out keeps its number in `older_`.
void Acknowledgements::rotate(std::span<Block> blocks, SnapshotNumber snapshot) {
    ENTANGLE_ASSERT(snapshot > recent_[0], "snapshots are acknowledged in order");
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        each_slot(index, blocks[index].ageing(), [&](SlotIndex slot) {
            older_[slot] = {recent_[3], older_[slot][0], older_[slot][1]};
        });
        auto& acked = blocks[index].acked;
        acked = {0, acked[0], acked[1], acked[2]};
    }
    recent_ = {snapshot, recent_[0], recent_[1], recent_[2]};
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
            const AckedSnapshots acked = newest(block, slot);
            ENTANGLE_ASSERT(acked[0] <= horizon_snapshot_ &&
                                (acked[1] < acked[0] || acked[1] == 0) &&
                                (acked[2] < acked[1] || acked[2] == 0),
                            "a slot's acknowledged snapshots are in order, and within the horizon");
            // With nothing pending, a change can be only one that `find_due` has yet to see.
            const EntityIndex entity = slots.entities()[slot];
            const SnapshotNumber known =
                slots.is(&Block::maybe_changed, slot) && entity != none &&
                        history.row(entity).last_change > slots.last_snapshot()
                    ? history.newest()
                    : acked[0];
            ENTANGLE_ASSERT(
                (pending & bit_of(slot)) != 0 ||
                    (entity != none && acked[0] != 0 &&
                     history.row(entity).concerned[slots.is_owned(slot) ? 1 : 0] <= known),
                "every spawn, change and removal is acknowledged, in flight or due");
        });
    }
}

} // namespace entangle::server
