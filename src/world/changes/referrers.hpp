#pragma once

#include <entt/container/dense_map.hpp>
#include <entt/entity/entity.hpp>

#include <span>

namespace entangle::world {

/// Finds who names an entity, for when that comes or goes. The caller numbers the referrers.
class Referrers {
public:
    using Key = std::uint64_t;

    /// Replaces all that one referrer names.
    void set(Key referrer, std::span<const entt::entity> targets);

    /// Calls `visit(referrer)` once for each time that the target is named. It must not `set`.
    void each(entt::entity target, const auto& visit) const {
        const auto found = by_target_.find(target);
        for (Index at = found == by_target_.end() ? end : found->second; at != end;
             at = links_[at].next) {
            visit(links_[at].referrer);
        }
    }

private:
    using Index = std::uint32_t;
    static constexpr Index end = ~Index{0};

    struct Link {
        Key referrer = 0;
        entt::entity target = entt::null;
        /// Among the links to the same target.
        Index previous = end;
        Index next = end;
        /// The referrer's next link, or the next free one.
        Index sibling = end;
    };

    Index add(Key referrer);
    void attach(Index at, entt::entity target);
    void detach(Index at);

    std::vector<Link> links_;
    Index free_ = end;
    entt::dense_map<entt::entity, Index> by_target_;
    entt::dense_map<Key, Index> by_referrer_;
};

} // namespace entangle::world
