#include "server/scope/hidden_refs.hpp"

namespace entangle::server {

void HiddenRefs::relink(SlotTable& slots, const SnapshotHistory& history,
                        const FindSlot& find_slot) {
    const std::span<const Block> blocks = slots.blocks();
    relinked_.resize(blocks.size());
    if (slots.last_opening() > slots.last_snapshot()) {
        for (std::size_t block = 0; block < blocks.size(); ++block) {
            // A slot that is waiting for room was open at the last send.
            each_slot(block, blocks[block].spawn_unacked & ~blocks[block].waiting,
                      [&](SlotIndex slot) {
                          if (slots[slot].opened > slots.last_snapshot()) {
                              reveal(slots, slot, history, find_slot);
                          }
                      });
        }
    }
    std::size_t waiters = 0;
    for (std::size_t block = 0; block < blocks.size(); ++block) {
        waiters += wire::count_bits(blocks[block].has_hidden_ref);
        each_slot(block, relinked_[block] &= blocks[block].has_hidden_ref, [&](SlotIndex slot) {
            if (slots[slot].relinked == 0) {
                relinked_[block] &= ~bit_of(slot);
                rescan(slots, slot, history, find_slot);
            }
        });
    }
    waiting_.renew_if_stale(waiters, [&] {
        for (std::size_t block = 0; block < blocks.size(); ++block) {
            each_slot(block, blocks[block].has_hidden_ref,
                      [&](SlotIndex slot) { rescan(slots, slot, history, find_slot); });
        }
    });
}

void HiddenRefs::reveal(SlotTable& slots, SlotIndex target, const SnapshotHistory& history,
                        const FindSlot& find_slot) {
    const NetId id = history.info(slots.entities()[target]).ref.id;
    const auto names_target = [&](const StoredParcel& parcel) {
        return std::ranges::any_of(parcel.value().refs, [&](NetRef ref) {
            return ref.id == id && find_slot(ref) == target;
        });
    };
    waiting_.each(id, [&](world::WaitList::Key key) {
        const auto slot = static_cast<SlotIndex>(key);
        if (slots.is(&Block::has_hidden_ref, slot) &&
            (slots[slot].relinked == history.newest() ||
             std::ranges::any_of(history.info(slots.entities()[slot]).parcels, names_target))) {
            slots.relink(slot, history.newest());
            relinked_[slot / 64] |= bit_of(slot);
        }
    });
}

/// Until a relink is acknowledged, the client may hold any of the slot's references as hidden: the
/// record may be lost, and the target may leave before the next.
void HiddenRefs::rescan(SlotTable& slots, SlotIndex slot, const SnapshotHistory& history,
                        const FindSlot& find_slot) {
    const bool is_unsure = slots[slot].relinked != 0;
    relinked_[slot / 64] |= is_unsure ? bit_of(slot) : 0;
    slots.set(&Block::has_hidden_ref, slot, false);
    for (const StoredParcel& parcel : history.info(slots.entities()[slot]).parcels) {
        for (const NetRef ref : parcel.value().refs) {
            if (ref && (is_unsure || find_slot(ref) == none)) {
                add(slots, slot, ref);
            }
        }
    }
}

} // namespace entangle::server
