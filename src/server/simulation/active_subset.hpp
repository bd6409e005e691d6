#pragma once

#include <entangle/components.hpp>

#include <entt/entity/registry.hpp>

#include <span>

namespace entangle::server {

/// While it lives, only some of the active entities have their `Active` tag. It raises no signal,
/// and costs nothing for the others.
class ActiveSubset {
public:
    ActiveSubset(entt::registry& registry, std::span<const entt::entity> entities)
        : active_{&registry.storage<Active>()},
          on_destroy_{registry.on_destroy<entt::entity>().connect<&ActiveSubset::forget>(*this)} {
        for (const entt::entity entity : entities) {
            if (active_->contains(entity)) {
                others_.push(entity);
            }
        }
        active_->swap(others_);
    }
    ActiveSubset(const ActiveSubset&) = delete;
    ActiveSubset& operator=(const ActiveSubset&) = delete;

    /// The entities that were spawned meanwhile stay active.
    ~ActiveSubset() {
        for (const entt::entity entity : *active_) {
            if (!others_.contains(entity)) {
                others_.push(entity);
            }
        }
        active_->swap(others_);
    }

    /// Takes these out of the subset. Those that were active before it will be so after it.
    void leave_out(const entt::sparse_set& entities) {
        entt::storage<Active> without_signals;
        active_->swap(without_signals);
        without_signals.remove(entities.begin(), entities.end());
        active_->swap(without_signals);
    }

private:
    void forget(entt::entity entity) { others_.remove(entity); }

    entt::sparse_set* active_;
    entt::storage<Active> others_;
    entt::scoped_connection on_destroy_;
};

} // namespace entangle::server
