#pragma once

#include "server/interest/indices.hpp"

#include <functional>
#include <vector>

namespace entangle::interest {

/// Which entity follows which. A game can make a cycle of leaders, whose members follow nobody.
class Leaders {
public:
    /// A `leader` of `none` ends the link. Cycles are found only by the next `resolve`.
    void set(EntityIndex follower, EntityIndex leader);
    [[nodiscard]] bool has_changes() const { return !changed_.empty(); }

    /// Calls `follow(entity, leader)` for each entity whose leader may have changed, with `none`
    /// for a member of a cycle.
    void resolve(const std::function<void(EntityIndex, EntityIndex)>& follow);

    /// Of the entities that name this one as their leader, in a cycle or not.
    [[nodiscard]] std::uint32_t count_followers(EntityIndex leader) const {
        return leader < links_.size() ? links_[leader].followers : 0;
    }
    void each_follower(EntityIndex leader, const auto& visit) const {
        for (EntityIndex at = leader < links_.size() ? links_[leader].first_follower : none;
             at != none; at = links_[at].next) {
            visit(at);
        }
    }

    /// Asserts that the entity names `leader`, and that `follows` is what `resolve` makes of that.
    void validate(EntityIndex entity, EntityIndex leader, EntityIndex follows) const;

private:
    struct Link {
        EntityIndex leader = none;
        /// Among the followers of that leader.
        EntityIndex previous = none;
        EntityIndex next = none;
        EntityIndex first_follower = none;
        std::uint32_t followers = 0;
        bool in_cycle = false;
        /// The number of the last walk that passed here.
        std::uint64_t walk = 0;
    };

    /// By entity, as far as any has had a link.
    std::vector<Link> links_;
    std::vector<EntityIndex> changed_;
    std::uint64_t walks_ = 0;
};

} // namespace entangle::interest
