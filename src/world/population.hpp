#pragma once

#include "schema/layout.hpp"
#include "world/column.hpp"
#include "world/directory.hpp"
#include "world/warnings.hpp"

#include <entangle/world.hpp>

namespace entangle::world {

/// Ids from here up name entities that never leave this machine.
inline constexpr std::uint64_t first_local_id = std::uint64_t{1} << 63U;

constexpr bool is_local(NetRef ref) {
    return to_number(ref.id) >= first_local_id;
}

enum class Side : std::uint8_t { server, client };

/// Tags an entity that has ended on a client, and is kept only for its event.
struct Dismissed {};

struct Birth {
    const schema::Archetype* archetype = nullptr;
    NetRef ref;
    Role role{};
    /// Whether to add the components that the archetype starts with, as defaults.
    bool with_defaults = true;
};

/// The entities of a registry that have an identity: how they are made, found and ended.
class Population {
public:
    /// What replication has yet to hear of. An entity may be in both, or gone again.
    struct Journal {
        std::vector<entt::entity> arrivals;
        std::vector<entt::entity> departures;
    };

    Population(entt::registry& registry, Schema schema, Side side, OnWarning on_warning);
    Population(const Population&) = delete;
    Population& operator=(const Population&) = delete;
    ~Population();

    // Every spawn takes these steps in turn, with its initial values put on after the first.
    entt::entity create(const Birth& birth);
    Result<> construct(entt::entity entity, const Birth& birth);
    void activate(entt::entity entity);

    /// On a server, marks the entity of each singleton, making those that the registry lacks.
    void ensure_singletons();
    /// Gives an existing entity an identity, as `create` does a new one.
    void enrol(entt::entity entity, const Birth& birth);
    /// Gives an active entity another reference.
    void rename(entt::entity entity, NetRef ref);
    void set_role(entt::entity entity, Role role);
    /// Tags the entity `Despawning`, so that the step and replication pass it by.
    void retire(entt::entity entity);
    /// Undoes `retire`.
    void revive(entt::entity entity);
    /// Makes the entity's reference resolve to nothing.
    void unindex(entt::entity entity);
    /// Has all that is kept about the entity dropped, as destroying it does.
    void end(entt::entity entity);
    /// Hears of each `end`, perhaps twice, while the entity's components may be partly gone.
    [[nodiscard]] auto on_end() { return entt::sink{ended_}; }

    [[nodiscard]] NetRef ref(entt::entity entity) const;
    /// The reference, if it means anything to other machines.
    [[nodiscard]] NetRef shared_ref(entt::entity entity) const {
        const NetRef own = ref(entity);
        return is_local(own) ? NetRef{} : own;
    }
    [[nodiscard]] ClientId owner_of(entt::entity entity) const {
        const auto* owner = std::as_const(*registry_).try_get<Owner>(entity);
        return owner != nullptr ? owner->client : ClientId::none;
    }
    /// Whether a server decides its state.
    [[nodiscard]] bool is_copy(entt::entity entity) const {
        return std::as_const(*registry_).any_of<AutonomousProxy, SimulatedProxy>(entity);
    }
    /// The entity of a singleton, or null.
    [[nodiscard]] entt::entity holder_of(const Column& singleton) const;
    [[nodiscard]] const schema::Archetype& archetype_of(entt::entity entity) const;
    /// Lists those of the archetype's components that the entity has.
    void select(entt::entity entity, const schema::Archetype& archetype,
                schema::Selection& selection) const;
    [[nodiscard]] const entt::sparse_set& members(ArchetypeId archetype) const;

    [[nodiscard]] entt::registry& registry() const { return *registry_; }
    [[nodiscard]] const Schema& frozen_schema() const { return schema_; }
    [[nodiscard]] const schema::Catalog& catalog() const { return detail::catalog_of(schema_); }
    [[nodiscard]] const Column& column(const schema::Type& component) const {
        return columns_[component.index];
    }
    [[nodiscard]] Side side() const { return side_; }
    [[nodiscard]] Directory& directory() { return directory_; }
    [[nodiscard]] const Directory& directory() const { return directory_; }
    [[nodiscard]] Warnings& warnings() { return warnings_; }
    [[nodiscard]] Journal& journal() { return journal_; }
    [[nodiscard]] Tick tick() const { return tick_; }
    void set_tick(Tick tick) { tick_ = tick; }
    /// Which client this is, if it is one.
    [[nodiscard]] ClientId self() const { return self_; }
    void set_self(ClientId self) { self_ = self; }

private:
    void unmarked(entt::entity entity);

    entt::registry* registry_;
    Schema schema_;
    Side side_;
    Tick tick_{};
    ClientId self_{};
    std::vector<Column> columns_;
    /// By archetype index.
    std::vector<entt::sparse_set*> members_;
    entt::sparse_set nobody_;
    Directory directory_;
    Journal journal_;
    Warnings warnings_;
    entt::sigh<void(entt::entity)> ended_;
};

} // namespace entangle::world
