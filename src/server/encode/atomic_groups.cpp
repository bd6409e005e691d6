#include "server/encode/atomic_groups.hpp"

namespace entangle::server {

void AtomicGroups::collect(ClientScope& scope, const SnapshotHistory& history) {
    members_.clear();
    predicted_groups_.clear();
    groups_.clear();
    for (std::size_t block = 0; block < scope.blocks().size(); ++block) {
        each_slot(block, scope.blocks()[block].grouped, [&](SlotIndex slot) {
            const Slot& entry = scope.slots()[slot];
            members_.emplace_back(entry.group, slot);
            if (entry.is_predicted() && entry.group != NetId::invalid) {
                predicted_groups_.push_back(entry.group);
            }
        });
    }
    // A group with a predicted member joins the predicted group.
    std::ranges::sort(predicted_groups_);
    for (auto& [group, slot] : members_) {
        group = std::ranges::binary_search(predicted_groups_, group) ? NetId::invalid : group;
    }
    std::ranges::sort(members_);

    slots_.resize(members_.size());
    for (std::size_t first = 0, end = 0; first < members_.size(); first = end) {
        const NetId group = members_[first].first;
        bool due = group == NetId::invalid;
        bool blocked = false;
        for (; end < members_.size() && members_[end].first == group; ++end) {
            const SlotIndex slot = slots_[end] = members_[end].second;
            due |= scope.is_due(slot, history);
            blocked |= scope.is_held_back(slot, history);
        }
        if (due && !blocked) {
            groups_.push_back(
                {std::span{slots_}.subspan(first, end - first), group == NetId::invalid});
        }
    }
}

} // namespace entangle::server
