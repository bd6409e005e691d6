#pragma once

#include "addons/mesh/context.hpp"
#include "addons/mesh/ghosts/extras.hpp"
#include "addons/mesh/ghosts/frames.hpp"
#include "client/replica/mirror_writer.hpp"

namespace entangle::mesh {

/// Makes, changes and unmakes ghosts in the registry.
class GhostWriter {
public:
    GhostWriter(const Context& context, Extras& extras) : context_{context}, extras_{&extras} {}

    /// Sets the state's entity. Its recipes run as for a loaded one, so that it is whole if it is
    /// handed to this server.
    Result<> create(GhostState& state);
    void write_whole(const GhostState& state);
    /// Writes what the state's last delta may have changed.
    void write_changes(const GhostState& state);
    /// Takes it out of every client's view.
    void hide(entt::entity ghost) const;
    /// Leaves no tombstone.
    void destroy(entt::entity ghost) const;

    void demote(entt::entity entity) const;
    void promote(entt::entity ghost) const;

    /// Has each write append the references that it has met. The caller empties it.
    std::vector<NetRef> named;

private:
    void write_components(const client::Mirror& mirror);

    Context context_;
    Extras* extras_;
    world::EntityTable* entities_ = &context_.host.entities;
    client::MirrorWriter writer_{*entities_, context_.host.events, false};
};

} // namespace entangle::mesh
