#include "server/interest/leaders.hpp"

#include "base/assert.hpp"

#include <utility>

namespace entangle::interest {

void Leaders::set(EntityIndex follower, EntityIndex leader) {
    links_.resize(
        std::max<std::size_t>({links_.size(), follower + 1, leader == none ? 0 : leader + 1}));
    for (EntityIndex at = follower; std::exchange(links_[at].in_cycle, false);) {
        at = changed_.emplace_back(links_[at].leader);
    }
    changed_.push_back(follower);

    Link& link = links_[follower];
    if (link.leader != none) {
        --links_[link.leader].followers;
        (link.previous != none ? links_[link.previous].next : links_[link.leader].first_follower) =
            link.next;
        if (link.next != none) {
            links_[link.next].previous = link.previous;
        }
    }
    link.leader = leader;
    link.previous = link.next = none;
    if (leader != none) {
        ++links_[leader].followers;
        link.next = std::exchange(links_[leader].first_follower, follower);
        if (link.next != none) {
            links_[link.next].previous = follower;
        }
    }
}

/// A new cycle has a changed member. A walk up from each marks its way, and stops at any mark of
/// this call. One that meets its own has found a cycle.
void Leaders::resolve(const std::function<void(EntityIndex, EntityIndex)>& follow) {
    const std::uint64_t earlier = walks_;
    for (const EntityIndex start : changed_) {
        ++walks_;
        EntityIndex at = start;
        for (; at != none && links_[at].walk <= earlier; at = links_[at].leader) {
            links_[at].walk = walks_;
        }
        for (; at != none && links_[at].walk == walks_ && !std::exchange(links_[at].in_cycle, true);
             at = links_[at].leader) {
            follow(at, none);
        }
        follow(start, links_[start].in_cycle ? none : links_[start].leader);
    }
    changed_.clear();
}

void Leaders::validate(EntityIndex entity, EntityIndex leader, EntityIndex follows) const {
    const auto leader_of = [&](EntityIndex follower) {
        return follower < links_.size() ? links_[follower].leader : none;
    };
    ENTANGLE_ASSERT(leader_of(entity) == leader, "an entity names the leader in its rules");
    std::uint32_t followers = 0;
    each_follower(entity, [&](EntityIndex follower) {
        ENTANGLE_ASSERT(leader_of(follower) == entity, "a leader lists only its own followers");
        ++followers;
    });
    ENTANGLE_ASSERT(followers == count_followers(entity), "a leader lists all its followers");
    EntityIndex above = leader;
    for (std::size_t step = 0; step < links_.size() && above != none && above != entity; ++step) {
        above = leader_of(above);
    }
    ENTANGLE_ASSERT(has_changes() || follows == (above == entity ? none : leader),
                    "an entity follows its leader unless the two are in a cycle");
}

} // namespace entangle::interest
