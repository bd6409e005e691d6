#include "server/interest/leaders.hpp"

#include "base/assert.hpp"

#include <algorithm>

namespace entangle::interest {

void Leaders::set(EntityIndex follower, EntityIndex leader) {
    changed_ = true;
    if (leader == none) {
        named_.erase(follower);
    } else {
        named_[follower].leader = leader;
    }
}

void Leaders::resolve(const std::function<void(EntityIndex, EntityIndex)>& follow) {
    constexpr EntityIndex in_cycle = none - 1;
    changed_ = false;
    links_.clear();
    // A walk up from each entity marks its way. A walk that meets its own mark has found a cycle,
    // and goes round once more to mark the members.
    for (const auto [start, ignored] : named_) {
        auto at = named_.find(start);
        for (; at != named_.end() && at->second.mark == none; at = named_.find(at->second.leader)) {
            at->second.mark = start;
        }
        for (; at != named_.end() && at->second.mark == start;
             at = named_.find(at->second.leader)) {
            at->second.mark = in_cycle;
        }
    }
    for (auto [entity, named] : named_) {
        const EntityIndex leader =
            std::exchange(named.mark, none) == in_cycle ? none : named.leader;
        follow(entity, leader);
        if (leader != none) {
            links_.emplace_back(leader, entity);
        }
    }
    std::ranges::sort(links_);
}

void Leaders::validate(EntityIndex entity, EntityIndex leader, EntityIndex follows) const {
    const auto leader_of = [&](EntityIndex follower) {
        return named_.contains(follower) ? named_.at(follower).leader : none;
    };
    ENTANGLE_ASSERT(leader_of(entity) == leader, "an entity names the leader in its rules");
    if (changed_) {
        return;
    }
    EntityIndex above = leader;
    for (std::size_t step = 0; step < named_.size() && above != none && above != entity; ++step) {
        above = leader_of(above);
    }
    ENTANGLE_ASSERT(follows == (above == entity ? none : leader),
                    "an entity follows its leader unless the two are in a cycle");
    ENTANGLE_ASSERT(follows == none ||
                        std::ranges::binary_search(links_, LeaderLink{follows, entity}),
                    "every follower has a link");
}

} // namespace entangle::interest
