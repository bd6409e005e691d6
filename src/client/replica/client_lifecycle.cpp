#include "client/replica/client_lifecycle.hpp"

namespace entangle::client {

void ClientLifecycle::dismiss(entt::entity entity, Event::Kind event) {
    entities_->retire(entity);
    entities_->unindex(entity);
    safe_points_.end(entity);
    if (entities_->registry().valid(entity)) {
        entities_->set_tag<world::Dismissed>(entity);
        events_->add(event, entity);
        dismissed_.push_back(entity);
    }
}

void ClientLifecycle::destroyed(entt::entity entity) {
    entities_->directory().remove_ended(entities_->registry().get<Identity>(entity).ref, entity);
    entities_->unindex(entity);
    safe_points_.note_destroyed(entity);
}

void ClientLifecycle::clear_dead_references(entt::entity entity) const {
    const entt::registry& registry = entities_->registry();
    const auto clear_if_ended = [&](entt::entity& named) {
        if (!registry.valid(named) || registry.all_of<world::Dismissed>(named)) {
            named = entt::null;
        }
    };
    for (const schema::Listing& listing : entities_->archetype_of(entity).listings) {
        const schema::Type& type = entities_->catalog().components[listing.component];
        if (std::byte* object =
                type.parcels.empty() ? nullptr : entities_->column(type).find(entity)) {
            for (const schema::Node& parcel : type.parcels) {
                world::each_reference(parcel, object, clear_if_ended);
            }
        }
    }
}

Result<NetRef> ClientLifecycle::allocate_shared(const schema::Archetype& archetype) {
    return Error{Cause::not_permitted,
                 "only the server spawns " + archetype.name + "; Step::spawn_for predicts it"};
}

/// Of the server's entities, the game may despawn only one that is frozen out of view.
bool ClientLifecycle::begin_despawn(entt::entity entity) {
    if (!entities_->is_copy(entity)) {
        return Lifecycle::begin_despawn(entity);
    }
    if (entities_->registry().all_of<OutOfView>(entity) && entities_->ref(entity)) {
        dismiss(entity, Event::Kind::forgotten);
    } else if (!entities_->registry().all_of<Despawning>(entity)) {
        warnings_->once(
            "a client cannot despawn a copy; the server does, or Step::despawn predicts it");
    }
    return false;
}

void ClientLifecycle::warn_of_mark() {
    warnings_->once(
        "Replicated does nothing on a client; in a step that both sides run, use Step::spawn_for");
}

} // namespace entangle::client
