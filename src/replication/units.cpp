#include "replication/units.hpp"

namespace entangle::replication {

void Units::collect(View& view, const Store& store) {
    members_.clear();
    predicted_groups_.clear();
    units_.clear();
    for (std::size_t block = 0; block < view.blocks().size(); ++block) {
        each_slot(block, view.blocks()[block].bound, [&](SlotIndex slot) {
            const View::Slot& entry = view.slot(slot);
            members_.emplace_back(entry.group, slot);
            if (entry.predicted && entry.group != NetId::invalid) {
                predicted_groups_.push_back(entry.group);
            }
        });
    }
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
            due |= view.check_due(slot / 64, bit_of(slot), store) != 0;
            blocked |= view.is_held_back(slot, store);
        }
        if (due && !blocked) {
            units_.push_back(
                {std::span{slots_}.subspan(first, end - first), group == NetId::invalid});
        }
    }
}

} // namespace entangle::replication
