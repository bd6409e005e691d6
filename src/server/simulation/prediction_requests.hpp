#pragma once

#include "server/scope/scopes.hpp"
#include "world/entity_table.hpp"
#include "world/step/tick_history.hpp"

namespace entangle::server {

/// The entities that clients predict without owning them. Such an entity is sent to its predictor
/// in every snapshot, and its last ticks are kept for lag compensation. A request ends when the
/// client stops seeing the entity.
class PredictionRequests {
public:
    PredictionRequests(const world::EntityTable& entities, Scopes& scopes,
                       std::size_t max_per_client);

    /// Does nothing for an entity that the client does not see, or cannot predict. Returns false if
    /// the client has as many as it may.
    bool set(ClientId client, NetRef ref, bool predicted);
    void note_teleport(entt::entity entity);
    /// After each step: drops the requests that have ended, and saves the others' entities.
    void end_tick(Tick tick);

    /// Null unless the client has asked to predict the entity.
    [[nodiscard]] const world::TickHistory* find(ClientId client, entt::entity entity) const;

private:
    struct Requested {
        NetRef ref;
        world::TickHistory history;
        std::vector<ClientId> clients;
        bool jumped = false;
    };

    /// Ends the requests for the entity of those clients that pass the test.
    void end_requests(Requested& requested, const auto& test);

    const world::EntityTable* entities_;
    Scopes* scopes_;
    std::size_t max_per_client_;
    /// Only the clients that have a request.
    entt::dense_map<ClientId, std::size_t> counts_;
    /// The components that are both predicted and interpolated.
    std::vector<world::Column> columns_;
    entt::dense_map<entt::entity, Requested> requested_;
};

} // namespace entangle::server
