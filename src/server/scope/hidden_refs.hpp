#pragma once

#include "server/scope/slot_table.hpp"
#include "world/changes/wait_list.hpp"

#include <functional>

namespace entangle::server {

/// The references that one client was sent as null or hidden, since their targets were not in its
/// view. When a target comes into view, it has the slots that name it sent again.
class HiddenRefs {
public:
    /// Gives the slot of a reference's target, or `none` if the client does not see that.
    using FindSlot = std::function<SlotIndex(NetRef)>;

    void add(SlotTable& slots, SlotIndex slot, NetRef ref) {
        slots.set(&Block::has_hidden_ref, slot, true);
        waiting_.add(ref.id, slot);
    }
    /// Call it before each snapshot is written for the client.
    void relink(SlotTable& slots, const SnapshotHistory& history, const FindSlot& find_slot);

private:
    void reveal(SlotTable& slots, SlotIndex target, const SnapshotHistory& history,
                const FindSlot& find_slot);
    void rescan(SlotTable& slots, SlotIndex slot, const SnapshotHistory& history,
                const FindSlot& find_slot);

    world::WaitList waiting_;
    /// By block: the slots that were relinked, and have not been scanned since that arrived.
    std::vector<Bits> relinked_;
};

} // namespace entangle::server
