#include "server/scope/client_scope.hpp"

namespace entangle::server {
namespace {

/// More blocks would push the first out of the cache before they are used.
constexpr std::size_t prefetched_blocks = 32;

} // namespace

SlotIndex ClientScope::open(EntityIndex entity, SnapshotNumber snapshot, bool is_reshaped,
                            Bits reserved) {
    const std::size_t before = entities().size();
    const SlotIndex slot = slots_.open(entity, snapshot, is_reshaped, reserved);
    if (entities().size() > before) {
        acks_.resize(entities().size());
        priorities_.resize(entities().size());
    }
    acks_.restart(slots_, slot, {});
    return slot;
}

void ClientScope::start_level() {
    slots_.begin_sync();
    level_ = {level_.number + 1, false};
}

void ClientScope::note_hidden(SlotIndex slot, NetRef ref) {
    if (!hidden_refs_) {
        hidden_refs_ = std::make_unique<HiddenRefs>();
    }
    hidden_refs_->add(slots_, slot, ref);
}

void ClientScope::take_level_outcome(bool delivered) {
    if (level_.packet == acks_.horizon_sequence()) {
        level_ = {level_.number, delivered};
    }
}

SnapshotHeader ClientScope::begin_snapshot(SnapshotNumber snapshot, std::size_t backlog) {
    pacing_.begin_snapshot(slots_, snapshot);
    if (backlog == 0) {
        slots_.end_openings();
    }
    const auto coming = static_cast<std::uint32_t>(slots_.is_filling() ? backlog : 0);
    if (!level_.is_known && level_.packet == 0) {
        level_.packet =
            acks_.horizon_sequence() + static_cast<std::uint32_t>(acks_.in_flight()) + 1;
    }
    return {.age = snapshot - acks_.horizon_snapshot(),
            .remaining = slots_.initial_remaining() + coming,
            .total = slots_.initial_total() + coming,
            .level = level_.is_known ? 0 : level_.number};
}

Bits ClientScope::check_ready(std::size_t block, Bits slots, const SnapshotHistory& history) {
    Bits ready = slots_.find_due(block, slots, history);
    each_slot(block, transfers_.empty() ? 0 : ready, [&](SlotIndex slot) {
        ready &= is_held_back(slot, history) ? ~bit_of(slot) : ~Bits{0};
    });
    return ready;
}

void ClientScope::begin_transfer(const Transfer& transfer) {
    transfers_.push_back(transfer);
    slots_.begin_transfer(transfer.slot);
    Priorities::stop_waiting(slots_, {transfer.slot / 64, bit_of(transfer.slot)});
}

void ClientScope::end_transfer(const Transfer& transfer) {
    slots_.end_transfer(transfer.slot, transfer.id == NetId::invalid);
    // The client has dropped the rows that were still in flight when the transfer was written.
    acks_.restart(slots_, transfer.slot, transfer.acked.with(transfer.snapshot));
    pacing_.end_streak({transfer.slot / 64, bit_of(transfer.slot)});
}

void ClientScope::sent(SnapshotNumber snapshot, std::span<const SlotMask> masks) {
    acks_.sent(slots_, snapshot, masks);
    for (const SlotMask& mask : masks) {
        Priorities::stop_waiting(slots_, mask);
    }
}

void ClientScope::end_snapshot(SnapshotNumber snapshot, bool over_budget) {
    ENTANGLE_ASSERT(snapshot > slots_.last_snapshot(),
                    "a client is written each snapshot at most once");
    slots_.end_snapshot(snapshot);
    priorities_.over_budget = over_budget;
    ++priorities_.sends;
}

bool ClientScope::keeps_losing_pieces(std::span<const SlotIndex> slots) const {
    return std::ranges::any_of(
        slots, [&](SlotIndex slot) { return slots_[slot].lost_pieces >= max_lost_pieces; });
}

bool ClientScope::is_held_back(SlotIndex slot, const SnapshotHistory& history) const {
    return slots_.is(&Block::in_transfer, slot) ||
           (slots_.is(&Block::spawn_unacked, slot) && !transfers_.empty() &&
            std::ranges::count(transfers_, history.info(entities()[slot]).ref.id, &Transfer::id) >
                0);
}

bool ClientScope::has_state_of(SlotIndex slot, SnapshotNumber snapshot,
                               const SnapshotHistory& history) const {
    ENTANGLE_ASSERT(entities()[slot] != none, "only an open slot has a state");
    const SnapshotNumber known = acked(slot).newest;
    if (known == 0 || known >= snapshot) {
        return known != 0;
    }
    // Relinks are found only when the client is next written.
    const bool may_relink = slots_.is(&Block::has_hidden_ref, slot) &&
                            slots_.last_snapshot() < std::min(snapshot, slots_.last_opening());
    if (may_relink || slots_[slot].relinked > known) {
        return false;
    }
    const Row& row = history.row(entities()[slot]);
    return row.concerned[slots_.is_owned(slot) ? 1 : 0] <= known ||
           (known >= row.forgotten && row.first_change_after(known) > snapshot);
}

bool ClientScope::lacks_last_state(SlotIndex slot, const SnapshotHistory& history) const {
    const Slot& entry = slots_[slot];
    return entry.last_state != none &&
           std::max(history.row(entry.last_state).concerned[entry.owned ? 1 : 0], entry.relinked) >
               acked(slot).newest;
}

std::size_t ClientScope::count_steady() const {
    std::size_t count = 0;
    for (const Block& block : blocks()) {
        count += wire::count_bits(block.steady() & block.maybe_changed & ~block.slow);
    }
    return count;
}

std::size_t ClientScope::count_turns(std::size_t which, SnapshotNumber snapshot) const {
    const std::span<const Bits> turn = pacing_.turn(which, snapshot);
    std::size_t count = 0;
    for (std::size_t block = 0; block < turn.size(); ++block) {
        count +=
            wire::count_bits(turn[block] & pacing_.steady(block) & blocks()[block].maybe_changed);
    }
    return count;
}

void ClientScope::prefetch_blocks() const {
    const std::size_t count = std::min(blocks().size(), prefetched_blocks);
    base::prefetch(blocks().data(), count * sizeof(Block));
    acks_.prefetch(count);
    pacing_.prefetch();
}

void ClientScope::prefetch_slots() const {
    constexpr SlotIndex line_slots = 16;
    for (SlotIndex index = 0; index < std::min(blocks().size(), prefetched_blocks); ++index) {
        const Block& block = blocks()[index];
        const Bits busy = block.maybe_changed | block.must_send;
        for (SlotIndex first = 0; first < 64; first += line_slots) {
            const bool wanted = (busy >> first & wire::low_bits(line_slots)) != 0;
            base::prefetch(&entities()[wanted ? index * 64 + first : 0]);
        }
        if (priorities_.over_budget) {
            base::prefetch(&priorities_[index * 64], wire::bits_for(busy) * sizeof(PriorityState));
            acks_.prefetch_slots(index * 64, wire::bits_for(busy));
        } else if (block.slow != 0) {
            acks_.prefetch_slots(index * 64, wire::bits_for(busy));
        } else {
            each_slot(index, (busy & ~block.steady()) | block.out_of_step(),
                      [&](SlotIndex slot) { acks_.prefetch_slots(slot, 1); });
        }
        each_slot(index, block.spawn_unacked | block.unshareable,
                  [&](SlotIndex slot) { base::prefetch(&slots_[slot]); });
    }
}

void ClientScope::prefetch_rows(const SnapshotHistory& history) const {
    const std::size_t count =
        priorities_.over_budget ? 0 : std::min(blocks().size(), prefetched_blocks);
    for (std::size_t index = 0; index < count; ++index) {
        const Block& block = blocks()[index];
        // Beside slow slots, the steady ones are seldom enough to get a shared table.
        const Bits shared = pacing_.is_in_use() ? pacing_.steady(index) : block.steady();
        each_slot(index, block.singles() & ~shared & ~block.unshareable,
                  [&](SlotIndex slot) { base::prefetch(&history.row(entities()[slot])); });
    }
}

void ClientScope::validate(const SnapshotHistory& history) const {
    slots_.validate();
    acks_.validate(slots_, history);
    for (SlotIndex slot = 0; slot < entities().size(); ++slot) {
        const EntityIndex last = slots_[slot].last_state;
        ENTANGLE_ASSERT(last == none || history.info(last).ended,
                        "the history keeps a last state for as long as a slot names it");
    }
    for (std::size_t index = 0; index < blocks().size(); ++index) {
        Bits listed = 0;
        for (const Transfer& transfer : transfers_) {
            listed |= transfer.slot / 64 == index ? bit_of(transfer.slot) : 0;
        }
        ENTANGLE_ASSERT(listed == blocks()[index].in_transfer,
                        "the slots in transfer are those listed");
        ENTANGLE_ASSERT((blocks()[index].waiting & ~blocks()[index].must_send) == 0,
                        "only a slot that must be sent waits for room");
    }
}

} // namespace entangle::server
