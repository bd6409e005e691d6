#pragma once

#include "client/replica/safe_points.hpp"
#include "world/lifecycle.hpp"

namespace entangle::client {

/// Spawns and despawns on a client, where only the server may begin or end a replicated entity.
class ClientLifecycle final : public world::Lifecycle {
public:
    ClientLifecycle(world::EntityTable& entities, world::EventLog& events,
                    world::Warnings& warnings)
        : Lifecycle{entities, events}, warnings_{&warnings} {
        entities.registry().on_construct<Replicated>().connect<&ClientLifecycle::warn_of_mark>(
            *this);
        entities.registry().on_destroy<Identity>().connect<&ClientLifecycle::destroyed>(*this);
    }
    /// Looks the signals up again, as the game may have replaced its registry's storages by now.
    ~ClientLifecycle() {
        entities_->registry().on_construct<Replicated>().disconnect(this);
        entities_->registry().on_destroy<Identity>().disconnect(this);
    }

    /// Ends an entity with an event. It is destroyed once the game has had that event.
    void dismiss(entt::entity entity, Event::Kind event);
    [[nodiscard]] SafePoints& safe_points() { return safe_points_; }
    void begin_update() {
        safe_points_.begin_update();
        destroy_all(announced_);
    }
    void end_update() { std::swap(announced_, dismissed_); }
    /// Nulls the fields of a copy that name an ended entity. It is for the copies that the replica
    /// does not write to: the predicted ones, and the ended ones that still linger.
    void clear_dead_references(entt::entity entity) const;

private:
    Result<NetRef> allocate_shared(const schema::Archetype& archetype) override;
    bool begin_despawn(entt::entity entity) override;
    void warn_of_mark();
    void destroyed(entt::entity entity);

    world::Warnings* warnings_;
    /// Dismissed entities whose event the game has yet to be shown, and those whose event it has.
    std::vector<entt::entity> dismissed_;
    std::vector<entt::entity> announced_;
    SafePoints safe_points_;
};

} // namespace entangle::client
