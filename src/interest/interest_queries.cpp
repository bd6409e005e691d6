// What can be asked of an `Interest` without changing it.

#include "interest/interest.hpp"

#include <algorithm>

namespace entangle::interest {

const Watcher* Interest::find_watcher(ViewerIndex viewer, EntityIndex entity) const {
    const auto& watchers = subjects_[entity].watchers;
    const auto found = std::ranges::lower_bound(watchers, viewer, {}, &Watcher::viewer);
    return found != watchers.end() && found->viewer == viewer ? &*found : nullptr;
}

std::span<const ViewerIndex> Interest::viewers_in(RoomId room) const {
    const auto found = occupants_.find(room);
    return found != occupants_.end() ? found->second : std::span<const ViewerIndex>{};
}

EntityIndex Interest::decider(ViewerIndex viewer, EntityIndex entity) const {
    while (subjects_[entity].follows != none && judge_access(viewer, entity) == Verdict::visible) {
        entity = subjects_[entity].follows;
    }
    return entity;
}

Verdict Interest::judge(ViewerIndex viewer, EntityIndex entity) const {
    const EntityIndex root = decider(viewer, entity);
    return judge_root(viewer, root, find_watcher(viewer, root) != nullptr);
}

Grid::Sight Interest::best_sight(ViewerIndex viewer, EntityIndex entity) const {
    const auto shortfall = [&](EyeIndex eye) {
        const auto [distance, radius] = grid_.sight(eye, entity);
        return distance - radius;
    };
    return grid_.sight(std::ranges::min(viewers_[viewer].eyes, {}, shortfall), entity);
}

Verdict Interest::judge_access(ViewerIndex viewer, EntityIndex entity) const {
    const Subject& subject = subjects_[entity];
    if (subject.rules.owner == viewer) {
        return Verdict::visible;
    }
    if (subject.rules.owner_only) {
        return Verdict::owner_only;
    }
    const auto is_inside = [&](RoomId room) {
        return std::ranges::binary_search(viewers_[viewer].rooms, room);
    };
    return subject.has_rooms && std::ranges::none_of(rooms_.at(entity), is_inside)
               ? Verdict::no_shared_room
               : Verdict::visible;
}

Verdict Interest::judge_root(ViewerIndex viewer, EntityIndex entity, bool seen) const {
    const Subject& subject = subjects_[entity];
    const Viewer& client = viewers_[viewer];
    if (const Verdict access = judge_access(viewer, entity);
        access != Verdict::visible || subject.rules.owner == viewer) {
        return access;
    }
    if (!subject.rules.always && grid_.contains(entity) &&
        !grid_.is_near(client.eyes, entity, seen)) {
        return client.eyes.empty() ? Verdict::no_viewpoint : Verdict::too_far;
    }
    return !predicate_ || predicate_(viewer, entity) ? Verdict::visible : Verdict::hidden_by_game;
}

float Interest::closeness(ViewerIndex viewer, EntityIndex entity) const {
    if (!grid_.contains(entity) || viewers_[viewer].eyes.empty()) {
        return 1;
    }
    float closest = 0;
    for (const EyeIndex eye : viewers_[viewer].eyes) {
        closest = std::max(closest, grid_.closeness(eye, entity));
    }
    return closest;
}

std::uint32_t Interest::locality(ViewerIndex viewer) const {
    const Viewer& client = viewers_[viewer];
    if (!client.eyes.empty()) {
        return grid_.locality(client.eyes[0]);
    }
    return client.rooms.empty() ? 0 : static_cast<std::uint32_t>(client.rooms[0]);
}

} // namespace entangle::interest
