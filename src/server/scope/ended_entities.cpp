#include "server/scope/ended_entities.hpp"

namespace entangle::server {

void EndedEntities::release(SnapshotHistory& history) {
    for (Ended& ended : ended_) {
        while (!ended.awaiting.empty() && !awaits(ended.awaiting.back(), ended.entity)) {
            ended.awaiting.pop_back();
        }
        if (ended.awaiting.empty()) {
            allowed_.erase(ended.entity);
            history.remove(ended.entity);
        }
    }
    std::erase_if(ended_, [](const Ended& ended) { return ended.awaiting.empty(); });
}

void EndedEntities::close_slots(const Ended& ended) {
    const interest::Viewpoints& viewpoints = interest_->book().proximity().viewpoints();
    const auto& watchers = ended.awaiting;
    base::pipeline(
        watchers.size(),
        [&](std::size_t index) {
            base::prefetch_object((*scopes_)[watchers[index].viewer].slots());
            viewpoints.prefetch(watchers[index].viewer, false);
        },
        [&](std::size_t index) {
            (*scopes_)[watchers[index].viewer].slots().prefetch_slot(watchers[index].slot);
            viewpoints.prefetch(watchers[index].viewer, true);
        },
        [&](std::size_t index) {
            const auto [viewer, slot] = watchers[index];
            (*scopes_)[viewer].close(
                slot, true, interest_->stays_in_reach(viewer, ended.entity) ? ended.entity : none);
        });
}

void EndedEntities::add(std::span<const EntityIndex> maybe_hidden) {
    for (const EntityIndex entity : history_->ended()) {
        just_ended_.emplace(history_->info(entity).ref, JustEnded{entity});
        Ended& ended =
            ended_.emplace_back(Ended{entity, std::pmr::vector<interest::Watcher>{memory_}});
        ended.awaiting.assign(interest_->watchers(entity).begin(),
                              interest_->watchers(entity).end());
        close_slots(ended);
    }
    for (const EntityIndex entity : maybe_hidden) {
        just_ended_.at(history_->info(entity).ref).maybe_hidden = true;
    }
    for (const Ended& ended : newest()) {
        allow_targets(ended, std::bind_front(&EndedEntities::saw_end_of, this));
    }
    // Only now, since one may be the leader or the target of another.
    for (const EntityIndex entity : history_->ended()) {
        interest_->remove(entity);
        just_ended_.erase(history_->info(entity).ref);
    }
}

/// A reference from before this snapshot tells nothing new, even of an entity that was just hidden.
bool EndedEntities::saw_end_of(ViewerIndex viewer, NetRef ref, const StoredParcel& parcel) const {
    const auto found = just_ended_.find(ref);
    if (found == just_ended_.end()) {
        return false;
    }
    const auto [target, maybe_hidden] = found->second;
    return interest_->find_watcher(viewer, target) != nullptr &&
           (parcel.changed() < history_->newest() ||
            (!maybe_hidden && interest_->stays_in_reach(viewer, target)));
}

bool EndedEntities::allows(ViewerIndex viewer, EntityIndex entity, NetRef ref) const {
    const auto found = allowed_.find(entity);
    return found != allowed_.end() &&
           std::ranges::binary_search(found->second, std::pair{viewer, ref});
}

bool EndedEntities::awaits(interest::Watcher watcher, EntityIndex entity) const {
    const SlotTable& slots = (*scopes_)[watcher.viewer].slots();
    return watcher.slot < slots.entities().size() && slots[watcher.slot].last_state == entity;
}

bool EndedEntities::lacks(interest::Watcher watcher, EntityIndex entity,
                          const StoredParcel& parcel) const {
    const ClientScope& scope = (*scopes_)[watcher.viewer];
    return awaits(watcher, entity) &&
           parcel.is_outdated(scope.acked(watcher.slot).newest,
                              scope.slots()[watcher.slot].relinked, true);
}

} // namespace entangle::server
