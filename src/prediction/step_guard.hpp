#pragma once

#include "replication/replica.hpp"

namespace entangle::prediction {

/// Undoes what a client's step does to those replicated components of its entities that are not
/// predicted. No rollback would, and the server sends them only when its own change.
class StepGuard {
public:
    StepGuard(world::Population& population, replication::Replica& replica)
        : population_{&population}, replica_{&replica} {}

    /// Before a step: notes the state of an entity that it will move.
    void note(entt::entity entity);
    /// Notes one that it should leave alone, another each time, which catches a loop over all.
    void note_a_bystander();
    /// After it: puts back what changed, with a warning.
    void enforce();

private:
    struct Note {
        entt::entity entity = entt::null;
        const schema::Type* type = nullptr;
        bool present = false;
        schema::Value value;
    };

    void read(entt::entity entity, const schema::Type& type);

    world::Population* population_;
    replication::Replica* replica_;
    base::Ring<Note> notes_;
    /// What was last read. Notes are copies of it, which take only the room that they need.
    Note latest_;
    std::size_t turn_ = 0;
    schema::Codec codec_;
};

} // namespace entangle::prediction
