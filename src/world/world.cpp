#include "world/changes/runs.hpp"
#include "world/lifecycle.hpp"

namespace entangle {
namespace {

/// A prefab that fails still hands the game entities, so it needs room for those before it starts.
constexpr std::size_t prefab_room = 1024;

/// Runs one prefab's spawns as a transaction, and keeps the first error.
class PrefabSpawner final : public Prefab {
public:
    PrefabSpawner(world::Lifecycle& lifecycle, const world::EntityTable& entities)
        : lifecycle_{&lifecycle}, entities_{&entities}, transaction_{lifecycle} {}

    Result<> finish() {
        return outcome_ ? transaction_.commit(world::Lifecycle::Transaction::IfDestroyed::skip)
                        : outcome_;
    }

private:
    entt::entity add_erased(ArchetypeId id, std::span<const detail::AnyValue> values,
                            const detail::Initialiser& initial) override {
        const auto archetype = lifecycle_->check_spawn(id, values);
        const Result<NetRef> ref =
            archetype ? lifecycle_->allocate(**archetype) : archetype.error();
        const Result<entt::entity> made =
            ref ? transaction_.create({*archetype, *ref}) : ref.error();
        if (outcome_ && !made) {
            outcome_ = made.error();
        }
        if (!made && !entities_->capacity().check(1)) {
            return entt::null;
        }
        // Even after a failure the game's function gets an entity that it can go on using.
        const entt::entity entity = made ? *made : entities_->registry().create();
        initial(entt::handle{entities_->registry(), entity});
        return entity;
    }

    world::Lifecycle* lifecycle_;
    const world::EntityTable* entities_;
    world::Lifecycle::Transaction transaction_;
    Result<> outcome_;
};

} // namespace

Result<NetRef> World::spawn_erased(ArchetypeId archetype, std::span<const detail::AnyValue> values,
                                   detail::Initialiser initial) {
    const auto found = lifecycle_->check_spawn(archetype, values);
    return found ? lifecycle_->queue_spawn(**found, std::move(initial)) : found.error();
}

Result<entt::entity> World::spawn_now_erased(ArchetypeId archetype,
                                             std::span<const detail::AnyValue> values,
                                             const detail::Initialiser& initial) {
    if (lifecycle_->busy()) {
        return Error{Cause::not_permitted,
                     "inside a step, a recipe or another spawn, use spawn and not spawn_now"};
    }
    const auto found = lifecycle_->check_spawn(archetype, values);
    if (!found) {
        return found.error();
    }
    entities_->check_storages(**found);
    const Result<NetRef> ref = lifecycle_->allocate(**found);
    return ref ? lifecycle_->spawn({*found, *ref}, initial) : ref.error();
}

void World::spawn_prefab(std::function<void(Prefab&)> build) {
    lifecycle_->queue([this, build = std::move(build)] {
        if (Result<> room = entities_->capacity().check(prefab_room); !room) {
            return room;
        }
        PrefabSpawner spawner{*lifecycle_, *entities_};
        build(spawner);
        return spawner.finish();
    });
}

void World::despawn(entt::entity entity) {
    lifecycle_->queue_despawn(entity);
}

void World::despawn(NetRef ref) {
    lifecycle_->queue_despawn(ref);
}

void World::commit_spawns() {
    entities_->storage_check().run();
    lifecycle_->commit();
}

entt::entity World::resolve(NetRef ref) const {
    return entities_->directory().resolve(ref);
}

NetRef World::ref(entt::entity entity) const {
    return entities_->ref(entity);
}

const entt::sparse_set& World::entities(ArchetypeId archetype) const {
    return entities_->members(archetype);
}

ClientId World::owner_of(entt::entity entity) const {
    return entities_->owner_of(entity);
}

std::vector<entt::entity> World::owned_by(ClientId client) const {
    std::vector<entt::entity> owned;
    // A plain write may have changed any owner, so no index would spare this scan. It goes by
    // pages, which is many times quicker than a view.
    auto& owners = registry().storage<Owner>();
    world::each_run(owners, [&](std::size_t first, std::span<const Owner> run) {
        unsigned matches = 0;
        for (const Owner& owner : run) {
            matches += owner.client == client ? 1 : 0;
        }
        for (std::size_t at = 0; matches > 0 && at < run.size(); ++at) {
            if (const entt::entity entity = owners.data()[first + at];
                run[at].client == client && !registry().all_of<Despawning>(entity)) {
                owned.push_back(entity);
            }
        }
    });
    std::ranges::reverse(owned);
    return owned;
}

entt::entity World::singleton_entity(entt::id_type type) const {
    const schema::Type* component = schema::find(entities_->catalog().components, type);
    return component != nullptr && component->behaviour.singleton
               ? entities_->holder_of(entities_->column(*component))
               : entt::entity{entt::null};
}

bool World::is_presented(entt::entity entity, entt::id_type type) const {
    const schema::Type* component = schema::find(entities_->catalog().components, type);
    if (component == nullptr || component->presented == nullptr) {
        return false;
    }
    return component->behaviour.interpolated
               ? entities_->is_copy(entity) && !std::as_const(registry()).all_of<Ghost>(entity)
               : registry().all_of<world::OnTimeline>(entity);
}

Tick World::tick() const {
    return entities_->tick();
}

std::uint32_t World::tick_rate() const {
    return entities_->catalog().tick_rate;
}

float World::time_scale() const {
    const schema::TimeScale* scale = entities_->time_scale();
    return scale != nullptr ? scale->at(tick()) : 1;
}

entt::registry& World::registry() const {
    return entities_->registry();
}

} // namespace entangle
