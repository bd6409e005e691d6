#include "server/simulation/server_lifecycle.hpp"

#include <random>

namespace entangle::server {
namespace {

std::uint64_t draw_run_number() {
    std::random_device entropy;
    return std::uniform_int_distribution<std::uint64_t>{1}(entropy);
}

} // namespace

ServerLifecycle::ServerLifecycle(world::EntityTable& entities, world::EventLog& events,
                                 world::Warnings& warnings, Capture& capture, NetId first_id,
                                 NetId last_id)
    : Lifecycle{entities, events},
      warnings_{&warnings},
      capture_{&capture},
      next_id_{to_number(first_id)},
      last_id_{to_number(last_id)},
      run_number_{draw_run_number()} {
    entities.registry().on_construct<Replicated>().connect<&ServerLifecycle::marked>(*this);
    entities.registry().on_destroy<Replicated>().connect<&ServerLifecycle::unmarked>(*this);
    entities.registry().on_destroy<Identity>().connect<&ServerLifecycle::destroyed>(*this);
    entities.storage_check().add_watched<Replicated>();
    const auto already = entities.registry().view<Replicated>();
    marks_.assign(already.rbegin(), already.rend());
    for (const schema::Type& type : entities.catalog().components) {
        if (type.behaviour.singleton) {
            singletons_.push_back(entities.column(type));
        }
    }
    ensure_singletons();
}

/// Looks the signals up again, as the game may have replaced its registry's storages by now.
ServerLifecycle::~ServerLifecycle() {
    entities_->registry().on_construct<Replicated>().disconnect(this);
    entities_->registry().on_destroy<Replicated>().disconnect(this);
    entities_->registry().on_destroy<Identity>().disconnect(this);
}

void ServerLifecycle::ensure_singletons() {
    entt::registry& registry = entities_->registry();
    for (const world::Column& column : singletons_) {
        const entt::entity holder = entities_->holder_of(column);
        if (holder == entt::null && !succeeded(entities_->capacity().check(1))) {
            return;
        }
        const entt::entity entity = holder != entt::null ? holder : registry.create();
        column.ensure(entity);
        entities_->set_presence(registry.storage<Replicated>(), entity, true);
        entities_->set_presence(registry.storage<AlwaysRelevant>(), entity, true);
    }
}

Result<NetRef> ServerLifecycle::allocate_shared(const schema::Archetype& /*archetype*/) {
    if (const std::uint64_t id = next_id_++; id <= last_id_) {
        return NetRef{NetId{id}, Epoch::first};
    }
    return Error{Cause::limit_exceeded, has_leased_ids_
                                            ? "the server has no ids from its mesh; spawn in "
                                              "MeshSettings::populate, or once the mesh is active"
                                            : "all ids up to ServerSettings::last_id are used"};
}

ServerLifecycle::Reservation ServerLifecycle::reserve(std::span<const NetId> ids) {
    std::uint64_t after = 0;
    for (const NetId id : ids) {
        after = to_number(id) <= last_id_ ? std::max(after, to_number(id) + 1) : after;
    }
    std::uint64_t before = next_id_;
    while (before < after && !next_id_.compare_exchange_weak(before, after)) {
    }
    return {before, std::max(before, after)};
}

std::uint64_t ServerLifecycle::run_of(entt::entity entity) const {
    const auto found = adopted_.find(entity);
    return found != adopted_.end() && found->second.id == entities_->ref(entity).id
               ? found->second.run
               : run_number_;
}

void ServerLifecycle::set_run_of(entt::entity entity, std::uint64_t run) {
    if (const auto* identity = entities_->registry().try_get<Identity>(entity);
        identity != nullptr && run != run_number_) {
        adopted_[entity] = {identity->ref.id, run};
    }
}

void ServerLifecycle::commit_spawns() {
    ensure_singletons();
    Lifecycle::commit_spawns();
    // NOLINTNEXTLINE(modernize-loop-convert): a game's signal handlers may mark more meanwhile.
    for (std::size_t index = 0; index < marks_.size(); ++index) {
        succeeded(replicate_marked(marks_[index]));
    }
    marks_.clear();
}

bool ServerLifecycle::begin_despawn(entt::entity entity) {
    if (is_ghost(entity)) {
        warnings_->once(
            "a ghost cannot be despawned; send a message to Recipients::authority_of it");
        return false;
    }
    return Lifecycle::begin_despawn(entity);
}

/// An entity that was replicated before keeps its id, in the next epoch, if that life is still
/// free.
Result<> ServerLifecycle::replicate_marked(entt::entity entity) {
    const entt::registry& registry = entities_->registry();
    if (!registry.all_of<Replicated>(entity) || entities_->is_ending(entity) ||
        entities_->ref(entity)) {
        return {};
    }
    world::SpawnSpec spec{&entities_->catalog().marked()};
    if (const auto* former = registry.try_get<Identity>(entity)) {
        spec = {&entities_->archetype_of(entity),
                {former->ref.id, Epoch{to_number(former->ref.epoch) + 1}}};
        reserve({&spec.ref.id, 1});
    }
    if (!spec.ref || spec.ref.epoch == Epoch{} ||
        entities_->directory().status_of(spec.ref, entities_->tick()) !=
            world::SpawnStatus::unknown) {
        const Result<NetRef> ref = allocate(*spec.archetype);
        if (!ref) {
            return ref.error();
        }
        spec.ref = *ref;
    }
    entities_->assign_identity(entity, spec);
    entities_->activate(entity);
    return {};
}

void ServerLifecycle::unmarked(entt::entity entity) {
    if (entities_->shared_ref(entity)) {
        entities_->unindex(entity);
    }
}

void ServerLifecycle::activated(entt::entity entity, NetRef ref) {
    entities_->set_tag<Active>(entity, !is_ghost(entity));
    if (!world::is_local(ref)) {
        entities_->set_tag<Replicated>(entity);
        capture_->note_arrival(entity);
    }
}

void ServerLifecycle::unindexed(entt::entity entity, NetRef ref) {
    if (!world::is_local(ref)) {
        // A ghost's entity lives on.
        if (!is_ghost(entity)) {
            entities_->directory().add_tombstone(ref, entities_->tick(), world::Ending::despawned);
        }
        capture_->note_departure(entity);
    }
}

} // namespace entangle::server
