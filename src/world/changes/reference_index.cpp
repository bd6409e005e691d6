#include "world/changes/reference_index.hpp"

namespace entangle::world {

void ReferenceIndex::update() {
    std::vector<entt::entity> changed;
    shadow_.take_changes(changed);
    std::vector<entt::entity> targets;
    const Visit add = [&](entt::entity target) { targets.push_back(target); };
    for (const entt::entity holder : changed) {
        targets.clear();
        if (holder != entt::null && holder != entt::tombstone && storage_->contains(holder)) {
            each_reference_(holder, add);
        }
        referrers_.set(entt::to_integral(holder), targets);
    }
}

void ReferenceIndex::list_holders(entt::entity target, std::vector<entt::entity>& holders) const {
    const auto before = std::ssize(holders);
    referrers_.each(target,
                    [&](Referrers::Key key) { holders.push_back(static_cast<entt::entity>(key)); });
    const std::span added{holders.begin() + before, holders.end()};
    std::ranges::sort(added, std::greater{},
                      [&](entt::entity holder) { return storage_->index(holder); });
}

} // namespace entangle::world
