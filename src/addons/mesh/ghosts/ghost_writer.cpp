#include "addons/mesh/ghosts/ghost_writer.hpp"

namespace entangle::mesh {

Result<> GhostWriter::create(GhostState& state) {
    client::Mirror& mirror = state.mirror;
    server::ServerLifecycle& lifecycle = context_.host.lifecycle;
    {
        world::Lifecycle::Transaction transaction{lifecycle};
        const Result<entt::entity> made =
            transaction.create({mirror.layout->archetype, mirror.ref, Role::authority, false});
        if (!made) {
            return made.error();
        }
        mirror.entity = *made;
        entities_->set_tag<Ghost>(*made);
        entities_->set_tag<Restored>(*made);
        write_whole(state);
        if (Result<> done = transaction.commit(world::Lifecycle::Transaction::IfDestroyed::fail);
            !done) {
            return done;
        }
    }
    entities_->set_tag<Restored>(mirror.entity, false);
    if (state.origin != 0) {
        lifecycle.set_run_of(mirror.entity, state.origin);
    }
    if (mirror.meta.key) {
        context_.host.capture.note_spawn_key(mirror.entity, *mirror.meta.key);
    }
    demote(mirror.entity);
    // The recipes may have added what the entity has since lost.
    write_whole(state);
    return {};
}

void GhostWriter::write_components(const client::Mirror& mirror) {
    for (const schema::Listing& listing : mirror.layout->archetype->listings) {
        writer_.restore(mirror, entities_->catalog().components[listing.component]);
    }
    for (const schema::Value& parcel : mirror.parcels) {
        named.insert(named.end(), parcel.refs.begin(), parcel.refs.end());
    }
}

void GhostWriter::write_whole(const GhostState& state) {
    const client::Mirror& mirror = state.mirror;
    if (mirror.meta.owner == ClientId::none) {
        entities_->registry().storage<Owner>().remove(mirror.entity);
    } else if (entities_->owner_of(mirror.entity) != mirror.meta.owner) {
        entities_->put(mirror.entity, Owner{mirror.meta.owner});
    }
    write_components(mirror);
    extras_->write(mirror.entity, state.extras, named);
}

void GhostWriter::write_changes(const GhostChange& change) {
    const GhostState& state = *change.state;
    if (change.has_new_parcels) {
        write_components(state.mirror);
    } else {
        for (const schema::Layout::Part& part : state.mirror.layout->parts) {
            if (part.lane_count > 0) {
                writer_.write(state.mirror, part, false);
            }
        }
    }
    if (change.has_new_extras) {
        extras_->write(state.mirror.entity, state.extras, named);
    }
}

void GhostWriter::hide(entt::entity ghost) const {
    entities_->registry().storage<Owner>().remove(ghost);
    entities_->put(ghost, Rooms{});
}

void GhostWriter::destroy(entt::entity ghost) const {
    if (entities_->registry().valid(ghost)) {
        entities_->retire(ghost);
        entities_->unindex(ghost);
        entities_->destroy(ghost);
    }
}

void GhostWriter::demote(entt::entity entity) const {
    entities_->set_tag<Ghost>(entity);
    entities_->set_tag<Active>(entity, false);
    entities_->set_role(entity, Role::simulated);
    extras_->strip(entity);
}

void GhostWriter::promote(entt::entity ghost) const {
    entities_->set_tag<Ghost>(ghost, false);
    entities_->set_role(ghost, Role::authority);
    entities_->set_tag<Active>(ghost);
}

} // namespace entangle::mesh
