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
    /// The quick form of that, for a delta of numbers alone. Returns false for any other. Nothing
    /// may change the registry before `write_queued`.
    bool queue_if_plain(const GhostState& state) {
        if (state.has_new_parcels || state.has_new_extras) {
            return false;
        }
        for (const schema::Layout::Part& part : state.mirror.layout->parts) {
            if (part.lane_count == 0) {
                continue;
            }
            // A refinement follows its component, and overwrites that.
            std::byte* object = entities_->column(*part.type).find(state.mirror.entity);
            if (object == nullptr) {
                return false;
            }
            base::prefetch(object);
            queued_.emplace_back(part.type, &state.mirror.lanes[part.first_lane], object);
        }
        return true;
    }
    void write_queued() {
        for (const auto& [type, lanes, object] : queued_) {
            type->dequantise(lanes, object);
        }
        queued_.clear();
    }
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
    std::vector<std::tuple<const schema::Type*, const wire::Lane*, std::byte*>> queued_;
    client::MirrorWriter writer_{*entities_, context_.host.events, false};
};

} // namespace entangle::mesh
