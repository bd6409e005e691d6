#pragma once

#include "server/interest/indices.hpp"

#include <entt/container/dense_map.hpp>

#include <functional>
#include <span>

namespace entangle::interest {

/// A leader, then an entity that shares the leader's visibility.
using LeaderLink = std::pair<EntityIndex, EntityIndex>;

/// Which entity follows which. A game can make a cycle of leaders, whose members follow nobody.
class Leaders {
public:
    /// A `leader` of `none` ends the link. Links change only at the next `resolve`.
    void set(EntityIndex follower, EntityIndex leader);
    [[nodiscard]] bool has_changes() const { return changed_; }
    /// Rebuilds the links, and calls `follow(entity, leader)` for each entity that names a leader,
    /// with `none` for a member of a cycle.
    void resolve(const std::function<void(EntityIndex, EntityIndex)>& follow);
    /// Sorted, so that each leader's links are together.
    [[nodiscard]] std::span<const LeaderLink> links() const { return links_; }

    /// Asserts that the entity names `leader`, and that `follows` is what `resolve` makes of that.
    void validate(EntityIndex entity, EntityIndex leader, EntityIndex follows) const;

private:
    struct Named {
        EntityIndex leader = none;
        /// Scratch for `resolve`, and `none` outside it: where the walk that passed here began.
        EntityIndex mark = none;
    };

    /// By follower.
    entt::dense_map<EntityIndex, Named> named_;
    std::vector<LeaderLink> links_;
    bool changed_ = false;
};

} // namespace entangle::interest
