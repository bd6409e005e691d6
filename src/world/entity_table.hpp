#pragma once

#include "schema/layout.hpp"
#include "schema/time_scale.hpp"
#include "world/capacity.hpp"
#include "world/directory.hpp"
#include "world/references.hpp"
#include "world/storage_check.hpp"
#include "world/warnings.hpp"

#include <entangle/world.hpp>

namespace entangle::world {

/// Ids from here up name entities that never leave this machine.
inline constexpr std::uint64_t first_local_id = std::uint64_t{1} << 63U;

constexpr bool is_local(NetRef ref) {
    return to_number(ref.id) >= first_local_id;
}

/// Tags a client's copy that has an interpolated component, so that its `Parent` is presented too.
struct OnTimeline {};
/// Tags a client's entity that has ended, and is kept only so that the game can read it during its
/// event.
struct Dismissed {};

/// What a new entity is, before any of its values are known.
struct SpawnSpec {
    const schema::Archetype* archetype = nullptr;
    NetRef ref;
    Role role{};
    /// Whether to add the components that the archetype starts with, as defaults.
    bool with_defaults = true;
    std::optional<Owner> owner;
};

/// The entities of a registry that have an identity: how they are made, found and ended.
///
/// A function that writes to the registry may run the game's listeners, so any entity may be gone
/// when it returns. Each does nothing to an entity that is gone already.
class EntityTable {
public:
    EntityTable(entt::registry& registry, Schema schema, Warnings& warnings);
    EntityTable(const EntityTable&) = delete;
    EntityTable& operator=(const EntityTable&) = delete;
    ~EntityTable();

    // Every spawn takes these three steps in turn. Its initial values go on after `create`;
    // `construct` runs its recipes, and after `activate` its reference resolves.
    entt::entity create(const SpawnSpec& spec);
    Result<> construct(entt::entity entity, const SpawnSpec& spec);
    void activate(entt::entity entity);

    /// Gives an existing entity an identity, as `create` does a new one.
    void assign_identity(entt::entity entity, const SpawnSpec& spec);
    /// Gives an active entity another reference.
    void rename(entt::entity entity, NetRef ref);
    void set_role(entt::entity entity, Role role);
    /// Tags the entity `Despawning`, so that the step and replication pass it by.
    void retire(entt::entity entity);
    /// Undoes `retire`.
    void revive(entt::entity entity);
    /// Destroys the entity, unless it is gone or this is a listener's call from its destruction.
    void destroy(entt::entity entity);
    /// Whether the entity is retired, or in this table's `destroy`, which takes its tags early.
    [[nodiscard]] bool is_ending(entt::entity entity) const;
    /// Makes the entity's reference resolve to nothing.
    void unindex(entt::entity entity);

    template <typename Component>
    void put(entt::entity entity, const Component& component) const {
        detail::put({*registry_, entity}, component);
    }
    /// Adds a default component to an entity that lacks it, or removes it.
    void set_presence(entt::sparse_set& storage, entt::entity entity, bool present) const;
    /// Unlike `set_presence`, this raises `on_update` for a tag that is there already.
    template <typename Tag>
    void set_tag(entt::entity entity, bool present = true) const {
        if (present) {
            put(entity, Tag{});
        } else {
            registry_->storage<Tag>().remove(entity);
        }
    }

    // Signals for the parts that keep something about entities. `on_unindex` may come while the
    // entity's components are partly gone, and inside any write to the registry.
    [[nodiscard]] auto on_activate() { return entt::sink{activated_}; }
    [[nodiscard]] auto on_retire() { return entt::sink{retired_}; }
    [[nodiscard]] auto on_unindex() { return entt::sink{unindexed_}; }

    [[nodiscard]] NetRef ref(entt::entity entity) const;
    /// The entity's reference, or an invalid one if the entity is local to this machine.
    [[nodiscard]] NetRef shared_ref(entt::entity entity) const {
        const NetRef own = ref(entity);
        return is_local(own) ? NetRef{} : own;
    }
    [[nodiscard]] std::optional<Owner> owner_component(entt::entity entity) const {
        const auto* owner = std::as_const(*registry_).try_get<Owner>(entity);
        return owner != nullptr ? std::optional{*owner} : std::nullopt;
    }
    [[nodiscard]] ClientId owner_of(entt::entity entity) const {
        return owner_component(entity).value_or(Owner{}).client;
    }
    /// Whether the entity is a client's copy, whose state a server decides.
    [[nodiscard]] bool is_copy(entt::entity entity) const {
        return std::as_const(*registry_).any_of<AutonomousProxy, SimulatedProxy>(entity);
    }
    /// The entity of a singleton, or null.
    [[nodiscard]] entt::entity holder_of(const Column& singleton) const;
    /// Null unless the game allows a time scale and, on a client, that has arrived.
    [[nodiscard]] schema::TimeScale* time_scale() const {
        return catalog().time_scale ? registry_->try_get<schema::TimeScale>(
                                          holder_of(columns_[*catalog().time_scale]))
                                    : nullptr;
    }
    /// For a message, as in "entity 12 (Crate)".
    [[nodiscard]] std::string name_of(entt::entity entity) const {
        return "entity " + std::to_string(to_number(ref(entity).id)) + " (" +
               archetype_of(entity).name + ")";
    }
    /// `marked()` for an entity that has none, or is gone.
    [[nodiscard]] const schema::Archetype& archetype_of(entt::entity entity) const;
    /// Lists those of the archetype's components that the entity has.
    void select(entt::entity entity, const schema::Archetype& archetype,
                schema::Selection& selection) const;
    /// Whether any `registry.destroy`, the game's too, has begun on a copy that was active.
    [[nodiscard]] bool is_copy_in_destroy(entt::entity entity) const;
    [[nodiscard]] const entt::sparse_set& members(ArchetypeId archetype) const;
    /// The registered type of an input that the game gives to an entity, if both exist.
    Result<const schema::Type*> check_input(entt::entity entity, detail::AnyValue input) const;

    [[nodiscard]] entt::registry& registry() const { return *registry_; }
    [[nodiscard]] const Schema& frozen_schema() const { return schema_; }
    [[nodiscard]] const schema::Catalog& catalog() const { return detail::catalog_of(schema_); }
    [[nodiscard]] const Column& column(const schema::Type& component) const {
        return columns_[component.index];
    }

    [[nodiscard]] Directory& directory() { return directory_; }
    [[nodiscard]] const Directory& directory() const { return directory_; }

    [[nodiscard]] const Capacity& capacity() const { return capacity_; }
    [[nodiscard]] References& references() { return references_; }
    [[nodiscard]] const References& references() const { return references_; }
    /// A part that keeps a pointer to a storage, or listens to one, adds it here.
    [[nodiscard]] StorageCheck& storage_check() { return storage_check_; }
    [[nodiscard]] const StorageCheck& storage_check() const { return storage_check_; }
    /// Runs that check on only the storages that a spawn of the archetype writes to.
    void check_storages(const schema::Archetype& archetype) const;

    /// For a client that joins a server of another patch, or leaves one. The schema must have this
    /// table's own archetypes and C++ types, at their indices; only the refinements may differ.
    void set_schema(Schema schema);
    /// The game's, whatever `set_schema` has been given.
    [[nodiscard]] const Schema& own_schema() const { return own_schema_; }

    [[nodiscard]] Tick tick() const { return tick_; }
    void set_tick(Tick tick) { tick_ = tick; }

private:
    void add_client_storages();

    entt::registry* registry_;
    Schema schema_;
    Schema own_schema_ = schema_;
    /// Queued spawns and events may point into it until the next update.
    Schema former_schema_ = schema_;
    Tick tick_{};
    std::vector<Column> columns_ = columns_of(*registry_, catalog().components);
    Capacity capacity_{*registry_};
    References references_{*registry_, catalog()};
    StorageCheck storage_check_{*registry_};
    /// The live entities of each archetype, by its index.
    std::vector<entt::sparse_set*> members_;
    /// The copies that have ever left those to be retired.
    entt::sparse_set* retired_copies_ = nullptr;
    /// Several, if one's listener has caused the destruction of another.
    std::vector<entt::entity> in_destroy_;
    entt::sparse_set nobody_;
    Directory directory_;
    entt::sigh<void(entt::entity, NetRef)> activated_;
    entt::sigh<void(entt::entity)> retired_;
    entt::sigh<void(entt::entity, NetRef)> unindexed_;
};

} // namespace entangle::world

namespace entangle::detail {

inline const world::EntityTable& entities_of(const World& world) {
    return Access::entities(world);
}

} // namespace entangle::detail
