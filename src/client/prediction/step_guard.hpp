#pragma once

#include "client/replica/replica.hpp"

namespace entangle::client {

/// Undoes, with a warning, what a client's step does to replicated components that are not
/// predicted. No rollback would, and the server sends them only when its own values change. The
/// guard works around each tick of a replay too, or the next tick would read the changed value.
class StepGuard {
public:
    StepGuard(const world::EntityTable& entities, world::Warnings& warnings, Replica& replica)
        : entities_{&entities}, warnings_{&warnings}, replica_{&replica} {}

    /// Before a step: notes the entity's unpredicted components.
    void note(entt::entity entity);
    /// Watches another unpredicted entity each time, which catches a system that loops over all.
    void note_one_unpredicted();
    /// After the step: restores from its mirror each noted component that has changed.
    void undo_changes();

private:
    struct ComponentState {
        entt::entity entity = entt::null;
        const schema::Type* type = nullptr;
        bool present = false;
        schema::Value value;
    };

    /// Sets `latest_`.
    void read(entt::entity entity, const schema::Type& type);

    const world::EntityTable* entities_;
    world::Warnings* warnings_;
    Replica* replica_;
    /// Copies of `latest_`, so that each takes only the memory that its own value needs.
    base::Ring<ComponentState> noted_;
    ComponentState latest_;
    /// Counts through the mirrors for `note_one_unpredicted`.
    std::size_t turn_ = 0;
    schema::Codec codec_;
};

} // namespace entangle::client
