#pragma once

#include "server/history/snapshot_history.hpp"
#include "world/changes/referrers.hpp"

namespace entangle::server {

/// Works out which atomic group each entity is in. Groups of groups are one group, which has the id
/// of its top leader. Where leaders form a cycle, its lowest entity stands for it.
class GroupTable {
public:
    /// `followers` must list each member, by its index, as naming its leader.
    GroupTable(SnapshotHistory& history, const world::Referrers& followers)
        : history_{&history}, followers_{&followers} {}

    /// The leader may be `none`, or the member itself.
    void set_leader(EntityIndex member, EntityIndex leader);
    /// Tells the history the group of each entity for which that may have changed.
    void update();

private:
    struct Entry {
        EntityIndex leader = none;
        std::uint32_t members = 0;
        /// Scratch for `update`. The top is `none` while a walk is passing through.
        EntityIndex top = none;
        SnapshotNumber walked = 0;
        SnapshotNumber listed = 0;
    };

    EntityIndex top_of(EntityIndex entity);
    void write(EntityIndex entity);

    SnapshotHistory* history_;
    const world::Referrers* followers_;
    /// By entity, as far as any has been in a group.
    std::vector<Entry> entries_;
    /// The entities that have a new leader, and those that have gained or lost a member.
    std::vector<EntityIndex> moved_;
    std::vector<EntityIndex> leaders_;
    std::vector<EntityIndex> path_;
};

} // namespace entangle::server
