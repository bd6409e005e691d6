#pragma once

#include <entangle/detail/erase.hpp>
#include <entangle/detail/forward.hpp>
#include <entangle/result.hpp>

#include <entt/entity/handle.hpp>

#include <array>
#include <functional>
#include <span>
#include <vector>

namespace entangle {

namespace detail {

template <typename... Values>
std::array<AnyValue, sizeof...(Values)> erase_types(const Values&... values) {
    return {AnyValue::of(values)...};
}

/// Puts the components given to a spawn on the new entity.
using Initialiser = std::function<void(entt::handle)>;

/// Adds or replaces a component. One of the game's listeners may have destroyed the entity, or may
/// do so now, which `emplace` would not survive.
template <typename Component>
void put(entt::handle entity, [[maybe_unused]] const Component& component) {
    if (!entity) {
        return;
    }
    auto& storage = entity.registry()->template storage<Component>();
    if (!storage.contains(entity.entity())) {
        storage.push(entity.entity(), std::addressof(component));
    } else if constexpr (entt::component_traits<Component>::page_size != 0) {
        entity.replace<Component>(component);
    } else {
        entity.patch<Component>();
    }
}

template <typename... Components>
Initialiser initialiser(const Components&... components) {
    static_assert((std::is_copy_constructible_v<Components> && ...),
                  "a spawn copies its components; add others in the archetype's recipe");
    static_assert(!(std::is_same_v<Components, ClientId> || ...), "write Owner{client}");
    return [... components = components]([[maybe_unused]] entt::handle entity) {
        (put(entity, components), ...);
    };
}

} // namespace detail

/// Makes the entities of a prefab, which can refer to each other at once.
class Prefab {
public:
    /// Creates an entity. Recipes run once all are added, and if any fails none is spawned. A
    /// prefab starts only with room for 1,024 entities; one that fills the registry gets null.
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
///
/// The game's EnTT listeners may create, change and destroy entities, and call anything here but
/// `update` and `present`. The registry must not be assigned or moved, nor the storage of a
/// registered type reset, while this is in use; the next update would stop the program.
class World {
public:
    World(const World&) = delete;
    World& operator=(const World&) = delete;

    /// Queues a spawn, with any components as its initial values. The reference resolves after the
    /// next barrier. A client can spawn only local archetypes.
    ///
    /// Fails for an unregistered archetype, a string or vector past its bound, or a full registry.
    template <typename... Components>
    Result<NetRef> spawn(ArchetypeId archetype, const Components&... components) {
        return spawn_erased(archetype, detail::erase_types(components...),
                            detail::initialiser(components...));
    }

    /// Like `spawn`, but the entity is there at once, as when a player joins or a level loads. It
    /// fails inside a step or a recipe, and if a recipe does.
    template <typename... Components>
    Result<entt::entity> spawn_now(ArchetypeId archetype, const Components&... components) {
        return spawn_now_erased(archetype, detail::erase_types(components...),
                                detail::initialiser(components...));
    }

    /// Queues a function that the next barrier runs to spawn several entities together.
    void spawn_prefab(std::function<void(Prefab&)> build);

    /// Queues a despawn. The barrier before the next step tags the entity `Despawning`, and the
    /// one after it destroys it. On a client this is for local entities, and frozen ones
    /// that it would forget.
    void despawn(entt::entity entity);
    /// The same by reference, which also cancels a spawn that is still queued.
    void despawn(NetRef ref);

    /// Makes the queued spawns and prefabs now, and takes in the entities that were marked
    /// `Replicated`. Inside a step it does nothing.
    void commit_spawns();

    /// The local entity, or `entt::null` if this life of it is not here.
    [[nodiscard]] entt::entity resolve(NetRef ref) const;
    /// The entity's reference, or an invalid one if it has none or that life is over.
    [[nodiscard]] NetRef ref(entt::entity entity) const;

    /// The live entities of an archetype.
    [[nodiscard]] const entt::sparse_set& entities(ArchetypeId archetype) const;

    /// `none` if the entity has no `Owner`, or is null or gone.
    [[nodiscard]] ClientId owner_of(entt::entity entity) const;
    /// The live entities that a client owns. It looks at all that have an `Owner`.
    [[nodiscard]] std::vector<entt::entity> owned_by(ClientId client) const;

    /// The one instance of a component registered as a singleton. On a client it is null until it
    /// has arrived. If the server's is destroyed, the next barrier makes a new one.
    template <typename T>
    [[nodiscard]] T* singleton() const {
        return registry().try_get<T>(singleton_entity(entt::type_hash<T>::value()));
    }

    /// What to draw, whoever made the entity: a copy's `Presented` value if the component is
    /// interpolated, and otherwise the component. Null if there is none to be seen. The `Parent` of
    /// a copy that has an interpolated component is presented too.
    template <typename Component>
    [[nodiscard]] const Component* shown(entt::entity entity) const {
        const entt::registry& all = registry();
        if (const auto* presented = all.try_get<Presented<Component>>(entity)) {
            return &presented->value;
        }
        return is_presented(entity, entt::type_hash<Component>::value())
                   ? nullptr
                   : all.try_get<Component>(entity);
    }

    /// The tick being stepped, or between steps the last one.
    [[nodiscard]] Tick tick() const;
    /// The schema's, except that a client of another patch takes its server's.
    [[nodiscard]] std::uint32_t tick_rate() const;
    /// That of `tick()`. See `Server::set_time_scale`.
    [[nodiscard]] float time_scale() const;
    [[nodiscard]] entt::registry& registry() const;

protected:
    World() = default;
    ~World() = default;
    void bind(const world::EntityTable& table, world::Lifecycle& lifecycle) {
        entities_ = &table;
        lifecycle_ = &lifecycle;
    }

private:
    friend detail::Access;

    Result<NetRef> spawn_erased(ArchetypeId archetype, std::span<const detail::AnyValue> values,
                                detail::Initialiser initial);
    Result<entt::entity> spawn_now_erased(ArchetypeId archetype,
                                          std::span<const detail::AnyValue> values,
                                          const detail::Initialiser& initial);
    [[nodiscard]] entt::entity singleton_entity(entt::id_type type) const;
    [[nodiscard]] bool is_presented(entt::entity entity, entt::id_type type) const;

    const world::EntityTable* entities_ = nullptr;
    world::Lifecycle* lifecycle_ = nullptr;
};

} // namespace entangle
