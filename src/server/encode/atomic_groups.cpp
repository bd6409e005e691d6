#include "server/encode/atomic_groups.hpp"

namespace entangle::server {

void AtomicGroups::list_members(const ClientScope& scope) {
    members_.clear();
    predicted_groups_.clear();
    stirring_.clear();
    for (std::size_t block = 0; block < scope.blocks().size(); ++block) {
        const Block& bits = scope.blocks()[block];
        const Bits predicted = scope.slots().predicted(block);
        each_slot(block, (bits.grouped & (bits.maybe_changed | bits.must_send)) | predicted,
                  [&](SlotIndex slot) {
                      const NetId group = scope.slots()[slot].group;
                      if (group == NetId::invalid) {
                          members_.emplace_back(group, slot);
                          return;
                      }
                      stirring_.push_back(group);
                      if ((predicted & bit_of(slot)) != 0) {
                          predicted_groups_.push_back(group);
                      }
                  });
    }
    std::ranges::sort(stirring_);
    for (std::size_t block = 0; !stirring_.empty() && block < scope.blocks().size(); ++block) {
        each_slot(block, scope.blocks()[block].grouped, [&](SlotIndex slot) {
            if (const NetId group = scope.slots()[slot].group;
                std::ranges::binary_search(stirring_, group)) {
                members_.emplace_back(group, slot);
            }
        });
    }
}

void AtomicGroups::collect(ClientScope& scope, const SnapshotHistory& history) {
    groups_.clear();
    list_members(scope);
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
