#pragma once

#include <entangle/detail/erase.hpp>
#include <entangle/detail/forward.hpp>
#include <entangle/result.hpp>

#include <entt/entity/handle.hpp>

#include <array>
#include <functional>
#include <span>

namespace entangle {

namespace detail {

template <typename... Values>
std::array<AnyValue, sizeof...(Values)> erase_types(const Values&... values) {
    return {AnyValue::of(values)...};
}

/// Puts the components given to a spawn on the new entity.
using Initialiser = std::function<void(entt::handle)>;

template <typename Component>
void put(entt::handle entity, [[maybe_unused]] const Component& component) {
    if constexpr (entt::component_traits<Component>::page_size == 0) {
        entity.emplace_or_replace<Component>();
    } else {
        entity.emplace_or_replace<Component>(component);
    }
}

template <typename... Components>
Initialiser initialiser(const Components&... components) {
    return [... components = components]([[maybe_unused]] entt::handle entity) {
        (put(entity, components), ...);
    };
}

} // namespace detail

/// Makes the entities of a prefab, which can refer to each other at once.
class Prefab {
public:
    /// Creates an entity. Recipes run once all are added, and if any fails none is spawned.
    template <typename... Components>
    entt::entity add(ArchetypeId archetype, const Components&... components) {
        return add_erased(archetype, detail::erase_types(components...),
                          detail::initialiser(components...));
    }

protected:
    ~Prefab() = default;

private:
    virtual entt::entity add_erased(ArchetypeId archetype, std::span<const detail::AnyValue> values,
                                    const detail::Initialiser& initial) = 0;
};

/// What `Server` and `Client` have in common: the entities of the game's registry.
///
/// Spawns and despawns are queued, and committed at the barriers before and after each step, so
/// no system sees them happen. `spawn`, `spawn_prefab` and `despawn` may be called from several
/// threads at once, during a step or between updates; all else belongs to the thread that calls
/// `update`.
class World {
public:
    World(const World&) = delete;
    World& operator=(const World&) = delete;

    /// Queues a spawn, with any components as its initial values. The reference resolves after the
    /// next barrier. A client can spawn only local archetypes.
    ///
    /// Fails for an unregistered archetype, or a string or vector past its bound.
    template <typename... Components>
    Result<NetRef> spawn(ArchetypeId archetype, const Components&... components) {
        return spawn_erased(archetype, detail::erase_types(components...),
                            detail::initialiser(components...));
    }

    /// Queues a function that the next barrier runs to spawn several entities together.
    void spawn_prefab(std::function<void(Prefab&)> build);

    /// Queues a despawn. The barrier before the next step tags the entity `Despawning`, and the
    /// one after it destroys it. On a client this is for local entities.
    void despawn(entt::entity entity);
    /// The same by reference, which also cancels a spawn that is still queued.
    void despawn(NetRef ref);

    /// Commits the queued spawns now, as when loading a level. Inside a step it does nothing.
    void commit();

    /// The local entity, or `entt::null` if this life of it is not here.
    [[nodiscard]] entt::entity resolve(NetRef ref) const;
    /// The entity's reference, or an invalid one if it has none or that life is over.
    [[nodiscard]] NetRef ref(entt::entity entity) const;

    /// The live entities of an archetype.
    [[nodiscard]] const entt::sparse_set& entities(ArchetypeId archetype) const;

    /// The one instance of a singleton component. On a client it is null until it has arrived.
    template <typename T>
    [[nodiscard]] T* singleton() const {
        auto& storage = registry().storage<T>();
        return storage.empty() ? nullptr : &*storage.begin();
    }

    /// The tick being stepped, or between steps the last one.
    [[nodiscard]] Tick tick() const;
    [[nodiscard]] entt::registry& registry() const;

protected:
    World() = default;
    ~World() = default;
    void bind(world::Lifecycle& lifecycle) { lifecycle_ = &lifecycle; }

private:
    friend detail::Access;

    Result<NetRef> spawn_erased(ArchetypeId archetype, std::span<const detail::AnyValue> values,
                                detail::Initialiser initial);

    world::Lifecycle* lifecycle_ = nullptr;
};

} // namespace entangle
