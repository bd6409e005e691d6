#include "interest/interest.hpp"

#include <algorithm>

namespace entangle::interest {

Interest::Interest(float hysteresis, glm::vec3 axes, Predicate predicate, Executor& executor)
    : grid_{hysteresis, axes, pool_, executor}, predicate_{std::move(predicate)} {}

void Interest::add(EntityIndex entity) {
    while (entity >= subjects_.size()) {
        subjects_.emplace_back(&pool_);
    }
    subjects_[entity].alive = true;
    mark_changed(entity);
}

void Interest::remove(EntityIndex entity) {
    set_rules(entity, {});
    set_rooms(entity, nullptr);
    set_unbound(entity, false);
    grid_.remove(entity);
    for (const auto& [leader, follower] : followers(entity)) {
        // Its index may go to another entity before the followers' rules are next set.
        mark_changed(follower);
    }
    subjects_[entity].watchers.clear();
    subjects_[entity].alive = false;
}

void Interest::place(EntityIndex entity, glm::vec3 position) {
    if (!grid_.contains(entity)) {
        mark_changed(entity);
    }
    grid_.place(entity, position);
}

void Interest::reconsider(const Pairs& pairs) {
    grid_.pairs().insert(grid_.pairs().end(), pairs.begin(), pairs.end());
}

void Interest::unplace(EntityIndex entity) {
    if (grid_.contains(entity)) {
        grid_.remove(entity);
        mark_changed(entity);
    }
}

void Interest::set_rules(EntityIndex entity, const Rules& rules) {
    Subject& subject = subjects_[entity];
    if (subject.rules == rules) {
        return;
    }
    if (subject.rules.leader != rules.leader) {
        links_changed_ = true;
        subject.follows = none;
        if (rules.leader == none) {
            led_.erase(entity);
        } else {
            led_[entity] = none;
        }
    }
    subject.rules = rules;
    mark_changed(entity);
}

void Interest::set_rooms(EntityIndex entity, const std::vector<RoomId>* rooms) {
    Subject& subject = subjects_[entity];
    if (rooms == nullptr ? !subject.has_rooms : subject.has_rooms && rooms_.at(entity) == *rooms) {
        return;
    }
    subject.has_rooms = rooms != nullptr;
    if (subject.has_rooms) {
        rooms_[entity] = *rooms;
    } else {
        rooms_.erase(entity);
    }
    mark_changed(entity);
}

void Interest::mark_changed(EntityIndex entity) {
    if (!std::exchange(subjects_[entity].changed, true)) {
        changed_.push_back(entity);
    }
}

void Interest::set_unbound(EntityIndex entity, bool unbound) {
    std::uint32_t& place = subjects_[entity].unbound;
    if (unbound && place == none) {
        place = static_cast<std::uint32_t>(unbound_.size());
        unbound_.push_back(entity);
    } else if (!unbound && place != none) {
        subjects_[unbound_.back()].unbound = place;
        unbound_[place] = unbound_.back();
        unbound_.pop_back();
        place = none;
    }
}

void Interest::add_viewer(ViewerIndex viewer) {
    viewers_.resize(std::max<std::size_t>(viewers_.size(), viewer + 1));
    viewers_[viewer] = {.alive = true, .changed = true};
}

void Interest::remove_viewer(ViewerIndex viewer, std::span<const EntityIndex> seen) {
    for (const EntityIndex entity : seen) {
        if (entity != none) {
            auto& watchers = subjects_[entity].watchers;
            watchers.erase(std::ranges::lower_bound(watchers, viewer, {}, &Watcher::viewer));
        }
    }
    while (!viewers_[viewer].rooms.empty()) {
        set_in_room(viewer, viewers_[viewer].rooms.back(), false);
    }
    viewers_[viewer].alive = false;
}

void Interest::set_in_room(ViewerIndex viewer, RoomId room, bool inside) {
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

void Interest::put_eye(std::uint64_t key, ViewerIndex viewer, glm::vec3 position, float radius) {
    EyeState& state = eyes_[key];
    if (state.eye != none && grid_.viewer_of(state.eye) != viewer) {
        drop_eye(std::exchange(state.eye, none));
    }
    if (state.eye == none) {
        state.eye = grid_.add_eye(viewer, position, radius);
        viewers_[viewer].eyes.push_back(state.eye);
    } else {
        grid_.move_eye(state.eye, position, radius);
    }
    state.kept = true;
}

void Interest::drop_eye(EyeIndex eye) {
    std::erase(viewers_[grid_.viewer_of(eye)].eyes, eye);
    grid_.remove_eye(eye);
}

void Interest::resolve_leaders() {
    for (const auto& [leader, follower] : links_) {
        subjects_[leader].has_followers = false;
    }
    links_.clear();
    // A walk up from each entity marks its way. One that meets its own mark has found a cycle.
    constexpr EntityIndex in_cycle = none - 1;
    for (auto [entity, mark] : led_) {
        mark = none;
    }
    for (const auto [start, ignored] : led_) {
        auto at = led_.find(start);
        for (; at != led_.end() && at->second == none; at = led_.find(rules(at->first).leader)) {
            at->second = start;
        }
        for (; at != led_.end() && at->second == start; at = led_.find(rules(at->first).leader)) {
            at->second = in_cycle;
        }
    }
    for (const auto [entity, mark] : led_) {
        const EntityIndex leader = mark == in_cycle ? none : rules(entity).leader;
        if (std::exchange(subjects_[entity].follows, leader) != leader) {
            mark_changed(entity);
        }
        if (leader != none) {
            links_.emplace_back(leader, entity);
            subjects_[leader].has_followers = true;
        }
    }
    std::ranges::sort(links_);
}

std::span<const std::pair<EntityIndex, EntityIndex>> Interest::followers(EntityIndex leader) const {
    if (!subjects_[leader].has_followers) {
        return {};
    }
    const auto found =
        std::ranges::equal_range(links_, leader, {}, &std::pair<EntityIndex, EntityIndex>::first);
    return {found.begin(), found.end()};
}

void Interest::list_candidates(EntityIndex entity) {
    const Subject& subject = subjects_[entity];
    const bool anywhere = subject.rules.always || !grid_.contains(entity);
    set_unbound(entity, anywhere && subject.follows == none);
    Pairs& pairs = grid_.pairs();
    for (const Watcher& watcher : subject.watchers) {
        pairs.push_back({watcher.viewer, entity});
    }
    if (subject.rules.owner != none) {
        pairs.push_back({subject.rules.owner, entity});
    }
    if (subject.rules.owner_only) {
        return;
    }
    if (subject.follows != none) {
        // Those who come to see the leader in this update pass that on.
        for (const Watcher& watcher : subjects_[subject.follows].watchers) {
            pairs.push_back({watcher.viewer, entity});
        }
    } else if (anywhere) {
        for (ViewerIndex viewer = 0; viewer < viewers_.size(); ++viewer) {
            pairs.push_back({viewer, entity});
        }
    } else {
        grid_.list_near_entity(entity);
    }
}

void Interest::list_candidates_of_viewer(ViewerIndex viewer) {
    for (const EntityIndex entity : unbound_) {
        grid_.pairs().push_back({viewer, entity});
    }
    for (const EyeIndex eye : viewers_[viewer].eyes) {
        grid_.list_near_eye(eye);
    }
    if (std::exchange(viewers_[viewer].changed, false)) {
        for (const auto& [leader, follower] : links_) {
            if (subjects_[follower].has_rooms) {
                grid_.pairs().push_back({viewer, follower});
            }
        }
    }
    // Where its eyes overlap an entity is listed again and again, and the predicate may be dear.
    listed_.resize(subjects_.size());
    std::erase_if(grid_.pairs(), [&](Pair pair) {
        const bool repeated = listed_[pair.entity];
        listed_[pair.entity] = true;
        return repeated;
    });
    for (const Pair pair : grid_.pairs()) {
        listed_[pair.entity] = false;
    }
}

void Interest::update(Listener& listener) {
    for (auto entry = eyes_.begin(); entry != eyes_.end();) {
        if (std::exchange(entry->second.kept, false)) {
            ++entry;
        } else {
            drop_eye(entry->second.eye);
            entry = eyes_.erase(entry);
        }
    }
    grid_.settle_eyes();
    if (std::exchange(links_changed_, false)) {
        resolve_leaders();
    }
    for (const EntityIndex entity : changed_) {
        subjects_[entity].changed = false;
        if (subjects_[entity].alive) {
            list_candidates(entity);
            settle_pairs(listener);
        }
    }
    changed_.clear();
    settle_pairs(listener);
    for (ViewerIndex viewer = 0; viewer < viewers_.size(); ++viewer) {
        if (viewers_[viewer].alive && (viewers_[viewer].changed || predicate_)) {
            list_candidates_of_viewer(viewer);
            settle_pairs(listener);
        }
    }
}

void Interest::settle_pairs(Listener& listener) {
    Pairs& pairs = grid_.pairs();
    // Settling a leader adds its followers.
    for (std::size_t first = 0, end = 0; first < pairs.size(); first = end) {
        end = pairs.size();
        base::pipeline(
            end - first,
            [&](std::size_t index) {
                const Pair pair = pairs[first + index];
                prefetch(pair.entity);
                prefetch_place(pair.entity);
                base::prefetch_object(viewers_[pair.viewer]);
                listener.prefetch(pair, false);
            },
            [&](std::size_t index) {
                const Pair pair = pairs[first + index];
                const std::span<const Watcher> seen_by = watchers(pair.entity);
                base::prefetch(seen_by.data(), std::min<std::size_t>(seen_by.size_bytes(), 512));
                base::prefetch(viewers_[pair.viewer].eyes.data());
            },
            [&](std::size_t index) {
                grid_.prefetch_eyes(viewers_[pairs[first + index].viewer].eyes);
                listener.prefetch(pairs[first + index], true);
            },
            [&](std::size_t index) { settle(pairs[first + index], listener); });
    }
    pairs.clear();
}

void Interest::settle(Pair pair, Listener& listener) {
    Subject& subject = subjects_[pair.entity];
    if (!subject.alive || !viewers_[pair.viewer].alive) {
        return;
    }
    const auto place =
        std::ranges::lower_bound(subject.watchers, pair.viewer, {}, &Watcher::viewer);
    const bool seen = place != subject.watchers.end() && place->viewer == pair.viewer;
    const Verdict verdict = subject.follows == none ? judge_root(pair.viewer, pair.entity, seen)
                                                    : judge(pair.viewer, pair.entity);
    if (seen == (verdict == Verdict::visible)) {
        return;
    }
    if (seen) {
        listener.left(*place);
        subject.watchers.erase(place);
    } else {
        subject.watchers.insert(place, {pair.viewer, listener.entered(pair.viewer, pair.entity)});
    }
    for (const auto& [leader, follower] : followers(pair.entity)) {
        grid_.pairs().push_back({pair.viewer, follower});
    }
}

} // namespace entangle::interest
