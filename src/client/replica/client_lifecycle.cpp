#include "client/replica/client_lifecycle.hpp"

namespace entangle::client {

void ClientLifecycle::dismiss(entt::entity entity, Event::Kind event) {
    ENTANGLE_ASSERT(held_, "the tables change only under a hold");
    entities_->retire(entity);
    entities_->unindex(entity);
    ended_.publish(entity);
    if (entities_->registry().valid(entity)) {
        entities_->set_tag<Dismissed>(entity);
        events_->add(event, entity);
        dismissed_.push_back(entity);
    }
}

void ClientLifecycle::destroyed(entt::entity entity) {
    const Hold hold{*this};
    entities_->directory().remove_ended(entities_->registry().get<Identity>(entity).ref, entity);
    any_destroyed_ = true;
    entities_->unindex(entity);
    destroyed_.push_back(entity);
}

/// `destroy` passes each storage once, and so misses what was added behind it.
void ClientLifecycle::remove_leftovers(entt::entity entity) {
    if (may_have_leftovers_) [[unlikely]] {
        const Hold hold{*this};
        // A listener may add a storage, so they are listed first.
        std::vector<entt::sparse_set*> holders;
        for (auto [id, storage] : entities_->registry().storage()) {
            if (storage.contains(entity)) {
                holders.push_back(&storage);
            }
        }
        for (entt::sparse_set* storage : holders) {
            storage->remove(entity);
        }
    }
}

void ClientLifecycle::publish_destroyed() {
    ENTANGLE_ASSERT(held_, "the tables change only under a hold");
    // NOLINTNEXTLINE(modernize-loop-convert): the game's listeners may destroy more meanwhile.
    for (std::size_t index = 0; index < destroyed_.size(); ++index) {
        ended_.publish(destroyed_[index]);
    }
    destroyed_.clear();
}

void ClientLifecycle::when_safe(std::function<void()> work) {
    may_have_leftovers_ |= !held_;
    const Hold hold{*this};
    postponed_.push_back(std::move(work));
}

void ClientLifecycle::release() {
    end_destroyed();
    // NOLINTNEXTLINE(modernize-loop-convert): the game's listeners may postpone more meanwhile.
    for (std::size_t index = 0; index < postponed_.size(); ++index) {
        std::exchange(postponed_[index], nullptr)();
        end_destroyed();
    }
    postponed_.clear();
    held_ = false;
}

void ClientLifecycle::clear_dead_references(entt::entity entity) const {
    const entt::registry& registry = entities_->registry();
    const auto clear_if_ended = [&](entt::entity& named) {
        if (!registry.valid(named) || registry.all_of<Dismissed>(named)) {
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
