#include "server/interest/interest.hpp"

#include "base/assert.hpp"

namespace entangle::interest {

Interest::Interest(float hysteresis, glm::vec3 axes, Predicate predicate, Executor& executor)
    : grid_{axes, pool_},
      viewpoints_{hysteresis, grid_, pool_, executor},
      predicate_{std::move(predicate)} {}

// Changes to entities

void Interest::add(EntityIndex entity) {
    while (entity >= entities_.size()) {
        entities_.emplace_back(&pool_);
    }
    ENTANGLE_ASSERT(!entities_[entity].alive, "an entity index has one entity at a time");
    entities_[entity].alive = true;
    mark_changed(entity);
}

void Interest::remove(EntityIndex entity) {
    ENTANGLE_ASSERT(!viewpoints_.has_moves(), "entities are removed before viewpoints are put");
    set_rules(entity, {});
    set_rooms(entity, nullptr);
    set_global(entity, false);
    grid_.remove(entity);
    // A new entity may take this index and the same followers, whose rules then look unchanged.
    for (const auto& [leader, follower] : followers(entity)) {
        mark_changed(follower);
    }
    entities_[entity].watchers.clear();
    entities_[entity].alive = false;
}

void Interest::place(EntityIndex entity, glm::vec3 position) {
    ENTANGLE_ASSERT(entities_[entity].alive, "only a live entity is placed");
    ENTANGLE_ASSERT(!viewpoints_.has_moves(), "entities are placed before viewpoints are put");
    if (!grid_.contains(entity)) {
        mark_changed(entity);
    }
    grid_.place(entity, position, pending_);
}

void Interest::reconsider(const Pairs& pairs) {
    pending_.insert(pending_.end(), pairs.begin(), pairs.end());
}

void Interest::unplace(EntityIndex entity) {
    if (grid_.contains(entity)) {
        grid_.remove(entity);
        mark_changed(entity);
    }
}

void Interest::set_rules(EntityIndex entity, const Rules& rules) {
    Tracked& tracked = entities_[entity];
    ENTANGLE_ASSERT(tracked.alive, "only a live entity has rules");
    if (tracked.rules == rules) {
        return;
    }
    if (tracked.rules.leader != rules.leader) {
        tracked.follows = none;
        leaders_.set(entity, rules.leader);
    }
    tracked.rules = rules;
    mark_changed(entity);
}

bool Interest::has_rooms(EntityIndex entity, const std::vector<RoomId>* rooms) const {
    const Tracked& tracked = entities_[entity];
    return rooms == nullptr ? !tracked.has_rooms : tracked.has_rooms && rooms_.at(entity) == *rooms;
}

void Interest::set_rooms(EntityIndex entity, const std::vector<RoomId>* rooms) {
    Tracked& tracked = entities_[entity];
    if (has_rooms(entity, rooms)) {
        return;
    }
    tracked.has_rooms = rooms != nullptr;
    if (tracked.has_rooms) {
        rooms_[entity] = *rooms;
    } else {
        rooms_.erase(entity);
    }
    mark_changed(entity);
}

void Interest::mark_changed(EntityIndex entity) {
    if (!std::exchange(entities_[entity].changed, true)) {
        changed_.push_back(entity);
    }
}

void Interest::set_global(EntityIndex entity, bool global) {
    std::uint32_t& place = entities_[entity].global_place;
    if (global && place == none) {
        place = static_cast<std::uint32_t>(global_.size());
        global_.push_back(entity);
    } else if (!global && place != none) {
        entities_[global_.back()].global_place = place;
        global_[place] = global_.back();
        global_.pop_back();
        place = none;
    }
}

// Changes to viewers

void Interest::add_viewer(ViewerIndex viewer) {
    viewers_.resize(std::max<std::size_t>(viewers_.size(), viewer + 1));
    ENTANGLE_ASSERT(!viewers_[viewer].alive && viewers_[viewer].viewpoints.empty(),
                    "a viewer index is used again only after its removal and an update");
    viewers_[viewer] = {.alive = true, .changed = true};
}

void Interest::remove_viewer(ViewerIndex viewer, std::span<const EntityIndex> seen) {
    ENTANGLE_ASSERT(viewers_[viewer].alive, "a viewer is removed once");
    for (const EntityIndex entity : seen) {
        if (entity != none) {
            ENTANGLE_ASSERT(find_watcher(viewer, entity) != nullptr,
                            "a viewer's scope holds only entities that the viewer watches");
            auto& watchers = entities_[entity].watchers;
            watchers.erase(std::ranges::lower_bound(watchers, viewer, {}, &Watcher::viewer));
        }
    }
    while (!viewers_[viewer].rooms.empty()) {
        set_in_room(viewer, viewers_[viewer].rooms.back(), false);
    }
    viewers_[viewer].alive = false;
}

void Interest::set_in_room(ViewerIndex viewer, RoomId room, bool inside) {
    ENTANGLE_ASSERT(viewers_[viewer].alive, "only a live viewer changes rooms");
    std::vector<RoomId>& rooms = viewers_[viewer].rooms;
    std::vector<ViewerIndex>& occupants = occupants_[room];
    std::erase(rooms, room);
    std::erase(occupants, viewer);
    if (inside) {
        rooms.insert(std::ranges::lower_bound(rooms, room), room);
        occupants.push_back(viewer);
    } else if (occupants.empty()) {
        occupants_.erase(room);
    }
    viewers_[viewer].changed = true;
}

void Interest::put_viewpoint(std::uint64_t key, ViewerIndex viewer, glm::vec3 position,
                             float radius) {
    ENTANGLE_ASSERT(viewers_[viewer].alive, "only a live viewer is given a viewpoint");
    KeyedViewpoint& keyed = keyed_viewpoints_[key];
    if (keyed.index != none && viewpoints_.viewer_of(keyed.index) != viewer) {
        drop_viewpoint(std::exchange(keyed.index, none));
    }
    if (keyed.index == none) {
        keyed.index = viewpoints_.add(viewer);
        viewers_[viewer].viewpoints.push_back(keyed.index);
    }
    viewpoints_.move(keyed.index, position, radius);
    keyed.kept = true;
}

void Interest::drop_viewpoint(ViewpointIndex viewpoint) {
    std::erase(viewers_[viewpoints_.viewer_of(viewpoint)].viewpoints, viewpoint);
    viewpoints_.remove(viewpoint);
}

// The update

void Interest::update(Listener& listener) {
    for (auto entry = keyed_viewpoints_.begin(); entry != keyed_viewpoints_.end();) {
        if (std::exchange(entry->second.kept, false)) {
            ++entry;
        } else {
            drop_viewpoint(entry->second.index);
            entry = keyed_viewpoints_.erase(entry);
        }
    }
    viewpoints_.update(pending_);
    if (leaders_.has_changes()) {
        follow_leaders();
    }
    for (const EntityIndex entity : changed_) {
        entities_[entity].changed = false;
        if (entities_[entity].alive) {
            list_pairs_of_entity(entity);
            decide_pending(listener);
        }
    }
    changed_.clear();
    decide_pending(listener);
    // The predicate's answers can change at any time, so with one every viewer counts as changed.
    for (ViewerIndex viewer = 0; viewer < viewers_.size(); ++viewer) {
        if (viewers_[viewer].alive && (viewers_[viewer].changed || predicate_)) {
            list_pairs_of_viewer(viewer);
            decide_pending(listener);
        }
    }
}

void Interest::follow_leaders() {
    for (const auto& [leader, follower] : leaders_.links()) {
        entities_[leader].has_followers = false;
    }
    leaders_.resolve([&](EntityIndex entity, EntityIndex leader) {
        if (std::exchange(entities_[entity].follows, leader) != leader) {
            mark_changed(entity);
        }
        if (leader != none) {
            entities_[leader].has_followers = true;
        }
    });
}

std::span<const LeaderLink> Interest::followers(EntityIndex leader) const {
    if (!entities_[leader].has_followers) {
        return {};
    }
    return std::ranges::equal_range(leaders_.links(), leader, {}, &LeaderLink::first);
}

void Interest::list_pairs_of_entity(EntityIndex entity) {
    const Tracked& tracked = entities_[entity];
    const bool anywhere = tracked.rules.always || !grid_.contains(entity);
    set_global(entity, anywhere && tracked.follows == none);
    for (const Watcher& watcher : tracked.watchers) {
        pending_.push_back({watcher.viewer, entity});
    }
    if (tracked.rules.owner != none) {
        pending_.push_back({tracked.rules.owner, entity});
    }
    if (tracked.rules.owner_only) {
        return;
    }
    if (tracked.follows != none) {
        // A viewer that gains the leader later in this update gets its pair from `decide`.
        for (const Watcher& watcher : watchers(tracked.follows)) {
            pending_.push_back({watcher.viewer, entity});
        }
    } else if (anywhere) {
        for (ViewerIndex viewer = 0; viewer < viewers_.size(); ++viewer) {
            pending_.push_back({viewer, entity});
        }
    } else {
        grid_.list_viewpoints_near(entity, pending_);
    }
}

void Interest::list_pairs_of_viewer(ViewerIndex viewer) {
    ENTANGLE_ASSERT(pending_.empty(), "repeats are removed among one viewer's pairs only");
    for (const EntityIndex entity : global_) {
        pending_.push_back({viewer, entity});
    }
    for (const ViewpointIndex viewpoint : viewers_[viewer].viewpoints) {
        viewpoints_.list_entities_near(viewpoint, pending_);
    }
    // A follower with rooms of its own can enter or leave while its leader does neither.
    if (std::exchange(viewers_[viewer].changed, false)) {
        for (const auto& [leader, follower] : leaders_.links()) {
            if (entities_[follower].has_rooms) {
                pending_.push_back({viewer, follower});
            }
        }
    }
    // Overlapping viewpoints list an entity many times, and the predicate may be slow.
    listed_.resize(entities_.size());
    std::erase_if(pending_, [&](Pair pair) {
        const bool repeated = listed_[pair.entity];
        listed_[pair.entity] = true;
        return repeated;
    });
    for (const Pair pair : pending_) {
        listed_[pair.entity] = false;
    }
}

void Interest::decide_pending(Listener& listener) {
    // Deciding a leader appends its followers, which the next round takes. The first three stages
    // only prefetch, each from the addresses that the stage before loaded.
    for (std::size_t first = 0, end = 0; first < pending_.size(); first = end) {
        end = pending_.size();
        base::pipeline(
            end - first,
            [&](std::size_t index) {
                const Pair pair = pending_[first + index];
                prefetch(pair.entity);
                prefetch_place(pair.entity);
                base::prefetch_object(viewers_[pair.viewer]);
                listener.prefetch(pair, false);
            },
            [&](std::size_t index) {
                const Pair pair = pending_[first + index];
                const std::span<const Watcher> seen_by = watchers(pair.entity);
                base::prefetch(seen_by.data(), std::min<std::size_t>(seen_by.size_bytes(), 512));
                base::prefetch(viewers_[pair.viewer].viewpoints.data());
            },
            [&](std::size_t index) {
                viewpoints_.prefetch(viewers_[pending_[first + index].viewer].viewpoints);
                listener.prefetch(pending_[first + index], true);
            },
            [&](std::size_t index) { decide(pending_[first + index], listener); });
    }
    pending_.clear();
}

void Interest::decide(Pair pair, Listener& listener) {
    const auto [viewer, entity] = pair;
    Tracked& tracked = entities_[entity];
    if (!tracked.alive || !viewers_[viewer].alive) {
        return;
    }
    const auto place = std::ranges::lower_bound(tracked.watchers, viewer, {}, &Watcher::viewer);
    const bool seen = place != tracked.watchers.end() && place->viewer == viewer;
    const Verdict now =
        tracked.follows == none ? own_verdict(viewer, entity, seen) : verdict(viewer, entity);
    if (seen == (now == Verdict::visible)) {
        return;
    }
    if (seen) {
        listener.left(*place);
        tracked.watchers.erase(place);
    } else {
        tracked.watchers.insert(place, {viewer, listener.entered(viewer, entity)});
    }
    for (const auto& [leader, follower] : followers(entity)) {
        pending_.push_back({viewer, follower});
    }
}

// Verdicts and other queries

Verdict Interest::verdict(ViewerIndex viewer, EntityIndex entity) const {
    const EntityIndex deciding = decider(viewer, entity);
    return own_verdict(viewer, deciding, find_watcher(viewer, deciding) != nullptr);
}

bool Interest::stays_in_reach(ViewerIndex viewer, EntityIndex entity) const {
    return is_in_own_reach(viewer, decider(viewer, entity));
}

bool Interest::is_in_own_reach(ViewerIndex viewer, EntityIndex entity) const {
    return reach_verdict(viewer, entity, true) == Verdict::visible;
}

EntityIndex Interest::decider(ViewerIndex viewer, EntityIndex entity) const {
    while (entities_[entity].follows != none &&
           access_verdict(viewer, entity) == Verdict::visible) {
        entity = entities_[entity].follows;
    }
    return entity;
}

Verdict Interest::access_verdict(ViewerIndex viewer, EntityIndex entity) const {
    const Tracked& tracked = entities_[entity];
    if (tracked.rules.owner == viewer) {
        return Verdict::visible;
    }
    if (tracked.rules.owner_only) {
        return Verdict::owner_only;
    }
    const auto is_inside = [&](RoomId room) {
        return std::ranges::binary_search(viewers_[viewer].rooms, room);
    };
    return tracked.has_rooms && std::ranges::none_of(rooms_.at(entity), is_inside)
               ? Verdict::no_shared_room
               : Verdict::visible;
}

inline Verdict Interest::reach_verdict(ViewerIndex viewer, EntityIndex entity, bool seen) const {
    if (const Verdict access = access_verdict(viewer, entity);
        access != Verdict::visible || rules(entity).owner == viewer) {
        return access;
    }
    const std::vector<ViewpointIndex>& own = viewers_[viewer].viewpoints;
    if (!rules(entity).always && grid_.contains(entity) &&
        !viewpoints_.is_near(own, entity, seen)) {
        return own.empty() ? Verdict::no_viewpoint : Verdict::too_far;
    }
    return Verdict::visible;
}

Verdict Interest::own_verdict(ViewerIndex viewer, EntityIndex entity, bool seen) const {
    const Verdict reach = reach_verdict(viewer, entity, seen);
    if (reach != Verdict::visible || !predicate_ || rules(entity).owner == viewer) {
        return reach;
    }
    return predicate_(viewer, entity) ? Verdict::visible : Verdict::hidden_by_game;
}

const Watcher* Interest::find_watcher(ViewerIndex viewer, EntityIndex entity) const {
    const auto& watchers = entities_[entity].watchers;
    const auto found = std::ranges::lower_bound(watchers, viewer, {}, &Watcher::viewer);
    return found != watchers.end() && found->viewer == viewer ? &*found : nullptr;
}

std::span<const ViewerIndex> Interest::viewers_in(RoomId room) const {
    const auto found = occupants_.find(room);
    return found != occupants_.end() ? found->second : std::span<const ViewerIndex>{};
}

Sight Interest::best_sight(ViewerIndex viewer, EntityIndex entity) const {
    ENTANGLE_ASSERT(!viewers_[viewer].viewpoints.empty(),
                    "only a viewer with a viewpoint has a sight");
    const auto shortfall = [&](ViewpointIndex viewpoint) {
        const auto [distance, radius] = viewpoints_.sight(viewpoint, entity);
        return distance - radius;
    };
    return viewpoints_.sight(std::ranges::min(viewers_[viewer].viewpoints, {}, shortfall), entity);
}

float Interest::closeness(ViewerIndex viewer, EntityIndex entity) const {
    if (!grid_.contains(entity) || viewers_[viewer].viewpoints.empty()) {
        return 1;
    }
    float closest = 0;
    for (const ViewpointIndex viewpoint : viewers_[viewer].viewpoints) {
        const auto [distance, radius] = viewpoints_.sight(viewpoint, entity);
        closest = std::max(closest, distance < radius ? 1 - distance / radius : 0);
    }
    return closest;
}

std::uint32_t Interest::locality(ViewerIndex viewer) const {
    const Viewer& client = viewers_[viewer];
    if (!client.viewpoints.empty()) {
        return viewpoints_.locality(client.viewpoints[0]);
    }
    return client.rooms.empty() ? 0 : static_cast<std::uint32_t>(client.rooms[0]);
}

// Checks

void Interest::validate() const {
    grid_.validate();
    viewpoints_.validate(keyed_viewpoints_.size());
    validate_viewers();
    for (EntityIndex entity = 0; entity < entities_.size(); ++entity) {
        validate_entity(entity);
    }
    for (std::uint32_t place = 0; place < global_.size(); ++place) {
        ENTANGLE_ASSERT(entities_[global_[place]].global_place == place,
                        "a global entity knows its place in the list");
    }
    ENTANGLE_ASSERT(std::ranges::count_if(entities_, &Tracked::changed) == std::ssize(changed_),
                    "each changed entity is listed once");
    ENTANGLE_ASSERT(std::ranges::is_sorted(leaders_.links()), "links are sorted by leader");
    for (const auto& [leader, follower] : leaders_.links()) {
        ENTANGLE_ASSERT(entities_[leader].has_followers, "a leader knows that it has followers");
        ENTANGLE_ASSERT(leaders_.has_changes() || entities_[follower].follows == leader,
                        "a link joins a follower to the leader in its rules");
    }
    if (!predicate_ && pending_.empty() && changed_.empty() && !viewpoints_.has_moves()) {
        validate_verdicts();
    }
}

void Interest::validate_entity(EntityIndex entity) const {
    const Tracked& tracked = entities_[entity];
    ENTANGLE_ASSERT(tracked.alive || (tracked.watchers.empty() && tracked.rules == Rules{} &&
                                      !tracked.has_rooms && !grid_.contains(entity)),
                    "a removed entity leaves nothing behind");
    ENTANGLE_ASSERT(std::ranges::adjacent_find(tracked.watchers, std::greater_equal{},
                                               &Watcher::viewer) == tracked.watchers.end(),
                    "watchers are sorted by viewer, with none twice");
    for (const Watcher watcher : tracked.watchers) {
        ENTANGLE_ASSERT(viewers_[watcher.viewer].alive, "only a live viewer watches an entity");
    }
    ENTANGLE_ASSERT(tracked.has_rooms == rooms_.contains(entity),
                    "an entity knows whether it has rooms");
    const std::uint32_t place = tracked.global_place;
    ENTANGLE_ASSERT(place == none || (place < global_.size() && global_[place] == entity),
                    "a global entity is at its place in the list");
    const bool global = tracked.alive && tracked.follows == none &&
                        (tracked.rules.always || !grid_.contains(entity));
    ENTANGLE_ASSERT(tracked.changed || global == (place != none),
                    "an entity is global if it has no leader and distance does not hide it");
    leaders_.validate(entity, tracked.rules.leader, tracked.follows);
}

void Interest::validate_viewers() const {
    std::size_t viewpoints = 0;
    std::size_t memberships = 0;
    for (ViewerIndex viewer = 0; viewer < viewers_.size(); ++viewer) {
        const Viewer& client = viewers_[viewer];
        for (const ViewpointIndex viewpoint : client.viewpoints) {
            ENTANGLE_ASSERT(viewpoints_.viewer_of(viewpoint) == viewer,
                            "a viewer lists only its own viewpoints");
        }
        ENTANGLE_ASSERT(client.alive || client.rooms.empty(), "a removed viewer is in no room");
        ENTANGLE_ASSERT(std::ranges::adjacent_find(client.rooms, std::greater_equal{}) ==
                            client.rooms.end(),
                        "a viewer's rooms are sorted, with none twice");
        for (const RoomId room : client.rooms) {
            ENTANGLE_ASSERT(std::ranges::count(viewers_in(room), viewer) == 1,
                            "a room lists each viewer in it once");
        }
        viewpoints += client.viewpoints.size();
        memberships += client.rooms.size();
    }
    ENTANGLE_ASSERT(viewpoints == keyed_viewpoints_.size(),
                    "each viewpoint has one key and one viewer");
    std::size_t occupied = 0;
    for (const auto& [room, occupants] : occupants_) {
        ENTANGLE_ASSERT(!occupants.empty(), "an empty room is forgotten");
        occupied += occupants.size();
    }
    ENTANGLE_ASSERT(occupied == memberships, "a room lists only the viewers in it");
}

/// Tries every pair, which finds any that a change failed to list.
void Interest::validate_verdicts() const {
    for (ViewerIndex viewer = 0; viewer < viewers_.size(); ++viewer) {
        if (!viewers_[viewer].alive || viewers_[viewer].changed) {
            continue;
        }
        for (EntityIndex entity = 0; entity < entities_.size(); ++entity) {
            ENTANGLE_ASSERT(!entities_[entity].alive ||
                                (find_watcher(viewer, entity) != nullptr) ==
                                    (verdict(viewer, entity) == Verdict::visible),
                            "a viewer watches exactly the entities that the rules let it see");
        }
    }
}

} // namespace entangle::interest
