#pragma once

#include "server/scope/scopes.hpp"
#include "world/entity_table.hpp"

namespace entangle::server {

/// Tells interest where each `Viewpoint` and `RoomViewpoint` is, and whom it serves.
class ViewpointReader {
public:
    ViewpointReader(const world::EntityTable& entities, world::Warnings& warnings, Scopes& scopes)
        : entities_{&entities}, warnings_{&warnings}, scopes_{&scopes} {}

    void read();

private:
    const world::EntityTable* entities_;
    world::Warnings* warnings_;
    Scopes* scopes_;
    /// The last tick at which there was no cause to warn of missing viewpoints.
    std::optional<Tick> last_viewpoint_;
};

} // namespace entangle::server
