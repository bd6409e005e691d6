#include "server/capture/group_table.hpp"

namespace entangle::server {

void GroupTable::set_leader(EntityIndex member, EntityIndex leader) {
    if (leader == (member < entries_.size() ? entries_[member].leader : none)) {
        return;
    }
    entries_.resize(history_->extent());
    if (const EntityIndex old = std::exchange(entries_[member].leader, leader); old != none) {
        --entries_[old].members;
        leaders_.push_back(old);
    }
    if (leader != none) {
        ++entries_[leader].members;
        leaders_.push_back(leader);
    }
    moved_.push_back(member);
}

void GroupTable::update() {
    // An entity takes its members with it, and those theirs.
    for (std::size_t place = 0; place < moved_.size(); ++place) {
        const EntityIndex entity = moved_[place];
        if (std::exchange(entries_[entity].listed, history_->newest()) == history_->newest()) {
            continue;
        }
        write(entity);
        if (entries_[entity].members > 0) {
            followers_->each(history_->info(entity).entity, [&](world::Referrers::Key key) {
                if (const auto member = static_cast<EntityIndex>(key);
                    member < entries_.size() && entries_[member].leader == entity) {
                    moved_.push_back(member);
                }
            });
        }
    }
    for (const EntityIndex leader : leaders_) {
        write(leader);
    }
    moved_.clear();
    leaders_.clear();
}

void GroupTable::write(EntityIndex entity) {
    if (!history_->info(entity).ended) {
        const bool grouped = entries_[entity].leader != none || entries_[entity].members > 0;
        history_->set_group(entity,
                            grouped ? history_->info(top_of(entity)).ref.id : NetId::invalid);
    }
}

/// Each entity on the way remembers the answer, so a chain is walked once in a snapshot.
EntityIndex GroupTable::top_of(EntityIndex entity) {
    const SnapshotNumber now = history_->newest();
    path_.clear();
    EntityIndex at = entity;
    while (entries_[at].walked != now) {
        Entry& entry = entries_[path_.emplace_back(at)];
        entry.walked = now;
        entry.top = none;
        at = entry.leader != none ? entry.leader : at;
    }
    EntityIndex top = entries_[at].top;
    if (top == none) {
        // The walk has met itself: at an entity with no leader, or in a cycle.
        top = *std::ranges::min_element(
            std::ranges::find(path_, at), path_.end(), {},
            [&](EntityIndex each) { return history_->info(each).entity; });
    }
    for (const EntityIndex passed : path_) {
        entries_[passed].top = top;
    }
    return top;
}

} // namespace entangle::server
