#pragma once

#include "server/scope/scopes.hpp"
#include "world/entity_table.hpp"

namespace entangle::server {

/// Reads the components with which a game steers replication (owners, rooms, parents, groups,
/// viewpoints), at a cost that follows how many entities have them.
class RuleReader {
public:
    RuleReader(const world::EntityTable& entities, world::Warnings& warnings,
               SnapshotHistory& history, Scopes& scopes)
        : entities_{&entities}, warnings_{&warnings}, history_{&history}, scopes_{&scopes} {}

    void read();

private:
    [[nodiscard]] entt::entity top_leader(entt::entity member) const;
    void visit(entt::entity entity);
    void check_orphan(entt::entity entity, Parent parent) const;

    void read_viewpoints();

    const world::EntityTable* entities_;
    world::Warnings* warnings_;
    SnapshotHistory* history_;
    Scopes* scopes_;
    entt::storage_for_t<Owner>* owners_ = &entities_->registry().storage<Owner>();
    entt::storage_for_t<AlwaysRelevant>* always_ = &entities_->registry().storage<AlwaysRelevant>();
    entt::storage_for_t<OwnerOnly>* owner_only_ = &entities_->registry().storage<OwnerOnly>();
    entt::storage_for_t<Rooms>* rooms_ = &entities_->registry().storage<Rooms>();
    entt::storage_for_t<Parent>* parents_ = &entities_->registry().storage<Parent>();
    entt::storage_for_t<Group>* groups_ = &entities_->registry().storage<Group>();
    entt::storage_for_t<Importance>* importances_ = &entities_->registry().storage<Importance>();

    /// The entities with any rule in this read, and in the last: those may have lost theirs since.
    entt::sparse_set ruled_;
    entt::sparse_set were_ruled_;
    entt::sparse_set leaders_;

    /// The last tick at which there was no cause to warn of missing viewpoints.
    std::optional<Tick> last_viewpoint_;
};

} // namespace entangle::server
