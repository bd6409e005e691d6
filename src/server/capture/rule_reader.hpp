#pragma once

#include "server/capture/group_table.hpp"
#include "server/capture/rooms_shadow.hpp"
#include "server/scope/scopes.hpp"
#include "world/entity_table.hpp"

namespace entangle::server {

/// Reads the components with which a game steers replication: owners, rooms, ranges, parents,
/// groups and importance. It visits only the entities for which they have changed.
class RuleReader {
public:
    RuleReader(const world::EntityTable& entities, world::Warnings& warnings,
               SnapshotHistory& history, Scopes& scopes);
    RuleReader(const RuleReader&) = delete;
    RuleReader& operator=(const RuleReader&) = delete;
    ~RuleReader() = default;

    /// Tell it of each entity that the snapshot adds to the history, or ends there.
    void note_arrival(EntityIndex index);
    void note_departure(EntityIndex index);

    void read();

private:
    void note_followers_of(entt::entity leader);
    void visit(EntityIndex index);
    void check_orphan(entt::entity entity) const;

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
    entt::storage_for_t<VisibleRange>* ranges_ = &entities_->registry().storage<VisibleRange>();

    RoomsShadow rooms_shadow_{entities_->registry()};
    std::vector<world::Shadow> shadows_;
    /// Each entity, by its index, names its parent and its leader.
    world::Referrers followers_;
    GroupTable group_table_{*history_, followers_};
    /// The entities to visit, some more than once.
    std::vector<entt::entity> changed_;
    /// By entity: the snapshot of its last visit.
    std::vector<SnapshotNumber> visited_;
    /// Where the search for orphans goes on, in the storage of parents.
    std::size_t next_child_ = 0;
};

} // namespace entangle::server
