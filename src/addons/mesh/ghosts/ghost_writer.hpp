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
    /// Writes what a delta may have changed.
    void write_changes(const GhostChange& change);
    /// Quicker than `write_changes`, for a delta of numbers alone. `write_queued` does the writing.
    void queue_numbers(const GhostChange& change) {
        const client::Mirror& mirror = change.state->mirror;
        for (const schema::Layout::Part& part : mirror.layout->parts) {
            // A refinement follows its component, and overwrites that.
            if (part.lane_count > 0) {
                Queued& queued = queued_.emplace_back();
                queued.change = &change;
                queued.entity = mirror.entity;
                queued.type = part.type;
                queued.lanes = &mirror.lanes[part.first_lane];
            }
        }
    }
    /// Appends the changes that need `write_changes` after all, since their ghost lacks a
    /// component.
    void write_queued(std::vector<GhostChange>& unfinished) {
        for (Queued& queued : queued_) {
            queued.object = entities_->column(*queued.type).find(queued.entity);
            base::prefetch(queued.object);
        }
        for (const GhostChange* last = nullptr; const Queued& queued : queued_) {
            if (queued.object != nullptr) [[likely]] {
                queued.type->dequantise(queued.lanes, queued.object);
            } else if (std::exchange(last, queued.change) != queued.change) {
                unfinished.push_back(*queued.change);
            }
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
    struct Queued {
        const GhostChange* change = nullptr;
        entt::entity entity = entt::null;
        const schema::Type* type = nullptr;
        const wire::Lane* lanes = nullptr;
        std::byte* object = nullptr;
    };

    void write_components(const client::Mirror& mirror);

    Context context_;
    Extras* extras_;
    world::EntityTable* entities_ = &context_.host.entities;
    std::vector<Queued> queued_;
    client::MirrorWriter writer_{*entities_, context_.host.events, false};
};

} // namespace entangle::mesh
