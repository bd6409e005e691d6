#pragma once

#include "replication/capture.hpp"

namespace entangle::replication {

/// Reads the components with which a game steers replication (owners, rooms, parents, groups,
/// viewpoints), at a cost that follows how many entities have them.
class RuleReader {
public:
    using Viewers = entt::dense_map<ClientId, interest::ViewerIndex>;

    RuleReader(world::Population& population, Store& store, interest::Interest& interest,
               const Viewers& viewers);

    void read();
    /// Entities whose owner or group changed in the last `read`.
    [[nodiscard]] std::span<const EntityIndex> reclassified() const { return reclassified_; }

private:
    [[nodiscard]] interest::ViewerIndex viewer_of(ClientId client) const;
    [[nodiscard]] entt::entity top_leader(entt::entity member) const;
    void visit(entt::entity entity);
    void check_orphan(entt::entity entity, Parent parent) const;
    void set_owner(EntityIndex index, ClientId owner);
    void read_viewpoints();

    world::Population* population_;
    Store* store_;
    interest::Interest* interest_;
    const Viewers* viewers_;
    entt::storage_for_t<Owner>* owners_;
    entt::storage_for_t<AlwaysRelevant>* always_;
    entt::storage_for_t<OwnerOnly>* owner_only_;
    entt::storage_for_t<Rooms>* rooms_;
    entt::storage_for_t<Parent>* parents_;
    entt::storage_for_t<Group>* groups_;
    entt::storage_for_t<Importance>* importances_;

    /// Entities that had any rule in this read, and in the last, which may have lost it since.
    entt::sparse_set ruled_;
    entt::sparse_set were_ruled_;
    entt::sparse_set leaders_;
    std::vector<EntityIndex> reclassified_;
    /// The last tick at which no client was in want of a viewpoint.
    std::optional<Tick> sighted_;
};

} // namespace entangle::replication
