#include "server/interest/rule_book.hpp"

#include "base/assert.hpp"

namespace entangle::interest {
namespace {

/// Empty spaces are freed once in this many updates.
constexpr std::uint64_t sweep_period = 256;

} // namespace

RuleBook::RuleBook(Metric metric, Executor& executor)
    : metric_{std::move(metric)}, proximity_{metric_, rooms_, pool_, executor} {}

// Changes

void RuleBook::add(EntityIndex entity) {
    entities_.resize(std::max<std::size_t>(entities_.size(), entity + 1));
    ENTANGLE_ASSERT(!entities_[entity].alive, "an entity index has one entity at a time");
    entities_[entity].alive = true;
    reconsider_entity(entity);
}

void RuleBook::remove(EntityIndex entity) {
    ENTANGLE_ASSERT(!proximity_.has_moves(), "entities are removed before viewpoints are put");
    proximity_.remove(entity);
    set_rules(entity, {});
    set_rooms(entity, nullptr);
    set_range(entity, std::nullopt);
    set_anywhere(entity, false);
    // A new entity may take this index and the same followers, whose rules then look unchanged.
    leaders_.each_follower(entity, [&](EntityIndex follower) { reconsider_entity(follower); });
    entities_[entity].alive = false;
}

void RuleBook::place(EntityIndex entity, glm::vec3 position) {
    ENTANGLE_ASSERT(entities_[entity].alive, "only a live entity is placed");
    if (!proximity_.contains(entity)) {
        reconsider_entity(entity);
    }
    proximity_.place(entity, rooms_.host_of(entities_[entity].space), position, changes_.pairs);
}

void RuleBook::unplace(EntityIndex entity) {
    if (proximity_.contains(entity)) {
        proximity_.remove(entity);
        reconsider_entity(entity);
    }
}

void RuleBook::set_rules(EntityIndex entity, const Rules& rules) {
    Entry& entry = entities_[entity];
    ENTANGLE_ASSERT(entry.alive, "only a live entity has rules");
    if (entry.rules == rules) {
        return;
    }
    if (entry.rules.leader != rules.leader) {
        entry.follows = none;
        leaders_.set(entity, rules.leader);
    }
    entry.rules = rules;
    reconsider_entity(entity);
}

void RuleBook::set_rooms(EntityIndex entity, const std::vector<RoomId>* rooms) {
    const SpaceIndex space = rooms_.acquire(rooms);
    rooms_.release(entities_[entity].space);
    if (space != entities_[entity].space) {
        set_anywhere(entity, false);
        entities_[entity].space = space;
        proximity_.set_space(entity, rooms_.host_of(space));
        reconsider_entity(entity);
    }
}

void RuleBook::set_range(EntityIndex entity, std::optional<float> range) {
    if (proximity_.set_range(entity, rooms_.host_of(entities_[entity].space), range)) {
        reconsider_entity(entity);
    }
}

void RuleBook::set_in_room(ViewerIndex viewer, RoomId room, bool inside) {
    // A room that no entity is in hides nothing.
    if (rooms_.set_in_room(viewer, room, inside) && rooms_.has_spaces(room)) {
        proximity_.note_new_rooms(viewer);
        reconsider_viewer(viewer);
        rooms_.merge_if_crowded(room, [&](SpaceIndex space) { merge(space); });
    }
}

void RuleBook::merge(SpaceIndex space) {
    Pairs placed;
    proximity_.list_entities_in(space, placed);
    for (const Pair pair : placed) {
        proximity_.set_space(pair.entity, open_space);
        reconsider_entity(pair.entity);
    }
    proximity_.forget_space(space);
}

void RuleBook::reconsider(const Pairs& pairs) {
    changes_.pairs.insert(changes_.pairs.end(), pairs.begin(), pairs.end());
}

void RuleBook::reconsider_entity(EntityIndex entity) {
    ++version_;
    if (!std::exchange(entities_[entity].changed, true)) {
        changes_.entities.push_back(entity);
    }
}

bool RuleBook::is_anywhere(EntityIndex entity) const {
    const Entry& entry = entities_[entity];
    return entry.alive && !entry.rules.owner_only && entry.follows == none &&
           (entry.rules.always || !proximity_.contains(entity));
}

void RuleBook::set_anywhere(EntityIndex entity, bool anywhere) {
    std::uint32_t& place = entities_[entity].place;
    if (anywhere == (place != none)) {
        return;
    }
    anywhere_.resize(std::max(anywhere_.size(), rooms_.extent()));
    std::vector<EntityIndex>& list = anywhere_[entities_[entity].space];
    if (anywhere) {
        place = static_cast<std::uint32_t>(list.size());
        list.push_back(entity);
    } else {
        entities_[list[place] = list.back()].place = place;
        list.pop_back();
        place = none;
    }
}

RuleBook::Changes& RuleBook::update() {
    if (++updates_ % sweep_period == 0) {
        rooms_.sweep([&](SpaceIndex space) { proximity_.forget_space(space); });
    }
    proximity_.update(changes_.pairs, changes_.viewers);
    std::ranges::sort(changes_.viewers);
    changes_.viewers.erase(std::ranges::unique(changes_.viewers).begin(), changes_.viewers.end());
    leaders_.resolve([this](EntityIndex entity, EntityIndex leader) {
        if (std::exchange(entities_[entity].follows, leader) != leader) {
            reconsider_entity(entity);
        }
    });
    for (const EntityIndex entity : changes_.entities) {
        entities_[entity].changed = false;
        set_anywhere(entity, is_anywhere(entity));
    }
    return changes_;
}

bool RuleBook::has_changes() const {
    return !changes_.pairs.empty() || !changes_.entities.empty() || !changes_.viewers.empty() ||
           proximity_.has_moves();
}

// Queries

void RuleBook::list_viewers(EntityIndex entity, ViewerIndex extent, Pairs& pairs) const {
    const Entry& entry = entities_[entity];
    const auto add = [&](ViewerIndex viewer) { pairs.push_back({viewer, entity}); };
    if (entry.rules.owner != none) {
        add(entry.rules.owner);
    }
    if (entry.rules.owner_only) {
        return;
    }
    if (entry.place == none) {
        proximity_.list_viewers_near(entity, pairs);
    } else if (entry.space != open_space) {
        rooms_.each_viewer(entry.space, add);
    } else {
        for (ViewerIndex viewer = 0; viewer < extent; ++viewer) {
            add(viewer);
        }
    }
}

void RuleBook::list_entities(ViewerIndex viewer, Pairs& pairs) {
    const auto first = std::ssize(pairs);
    proximity_.list_entities_near(viewer, pairs);
    pairs.erase(std::remove_if(pairs.begin() + first, pairs.end(),
                               [&](Pair pair) { return entities_[pair.entity].place != none; }),
                pairs.end());
    rooms_.list_spaces(viewer, spaces_);
    for (const SpaceIndex space : spaces_) {
        if (space < anywhere_.size()) {
            for (const EntityIndex entity : anywhere_[space]) {
                pairs.push_back({viewer, entity});
            }
        }
    }
}

Verdict RuleBook::own_verdict(ViewerIndex viewer, EntityIndex entity, bool seen) const {
    if (const Verdict access = access_verdict(viewer, entity);
        access != Verdict::visible || rules(entity).owner == viewer) {
        return access;
    }
    if (!rules(entity).always && proximity_.contains(entity) &&
        !proximity_.around(entity).is_near(viewer, entity, seen)) {
        return proximity_.viewpoints().of(viewer).empty() ? Verdict::no_viewpoint
                                                          : Verdict::too_far;
    }
    return Verdict::visible;
}

EntityIndex RuleBook::shortcut(EntityIndex entity) const {
    const auto only_follows = [&](EntityIndex each) {
        const Entry& entry = entities_[each];
        if (entry.follows == none || entry.rules.owner_only) {
            return false;
        }
        const Entry& leader = entities_[entry.follows];
        return entry.space == open_space ||
               (entry.space == leader.space && entry.rules.owner == leader.rules.owner);
    };
    if (!only_follows(entity)) {
        return entity;
    }
    shortcuts_.resize(entities_.size());
    EntityIndex known = entity;
    while (only_follows(known) && shortcuts_[known].version != version_) {
        known = follows(known);
    }
    const EntityIndex to = only_follows(known) ? shortcuts_[known].to : known;
    for (; entity != known; entity = follows(entity)) {
        shortcuts_[entity] = {to, version_};
    }
    return to;
}

EntityIndex RuleBook::root_of(EntityIndex entity) const {
    while (follows(entity) != none) {
        entity = shortcut(follows(entity));
    }
    return entity;
}

EntityIndex RuleBook::decider(ViewerIndex viewer, EntityIndex entity) const {
    while (follows(entity) != none && access_verdict(viewer, entity) == Verdict::visible) {
        entity = shortcut(follows(entity));
    }
    return entity;
}

bool RuleBook::goes_by_distance(ViewerIndex viewer, EntityIndex entity) const {
    const Entry& entry = entities_[entity];
    return entry.follows == none && !entry.rules.always && entry.rules.owner != viewer &&
           proximity_.contains(entity);
}

float RuleBook::distance(ViewerIndex viewer, EntityIndex entity) const {
    return goes_by_distance(viewer, entity)
               ? proximity_.around(entity).near_sight(viewer, entity).value_or(Sight{}).distance
               : 0;
}

float RuleBook::closeness(ViewerIndex viewer, EntityIndex entity) const {
    if (!proximity_.contains(entity) || proximity_.viewpoints().of(viewer).empty()) {
        return 1;
    }
    const Sight sight = proximity_.around(entity).near_sight(viewer, entity).value_or(Sight{});
    return sight.distance < sight.radius ? 1 - sight.distance / sight.radius : 0;
}

float RuleBook::boundary_passed(ViewerIndex viewer, EntityIndex entity) const {
    entity = root_of(entity);
    return goes_by_distance(viewer, entity)
               ? proximity_.around(entity).boundary_passed(viewer, entity)
               : 0;
}

std::uint32_t RuleBook::locality(ViewerIndex viewer) const {
    if (const auto own = proximity_.viewpoints().of(viewer); !own.empty()) {
        return proximity_.viewpoints().locality(own[0]);
    }
    return rooms_.rooms_of(viewer).empty() ? 0 : to_number(rooms_.rooms_of(viewer)[0]);
}

void RuleBook::validate() const {
    proximity_.validate();
    std::vector<std::size_t> in_space(rooms_.extent());
    std::size_t listed = 0;
    for (EntityIndex entity = 0; entity < entities_.size(); ++entity) {
        const Entry& entry = entities_[entity];
        ENTANGLE_ASSERT(entry.alive || (entry.rules == Rules{} && entry.space == open_space &&
                                        !proximity_.contains(entity)),
                        "a removed entity leaves nothing behind");
        ENTANGLE_ASSERT(entry.place == none || anywhere_[entry.space][entry.place] == entity,
                        "an entity is at its place in its space's list");
        ENTANGLE_ASSERT(entry.changed || is_anywhere(entity) == (entry.place != none),
                        "an entity is listed with its space unless it is found by its position");
        leaders_.validate(entity, entry.rules.leader, entry.follows);
        ++in_space[entry.space];
        listed += entry.place != none ? 1 : 0;
    }
    for (const std::vector<EntityIndex>& list : anywhere_) {
        listed -= list.size();
    }
    ENTANGLE_ASSERT(listed == 0, "a space lists only its own entities");
    ENTANGLE_ASSERT(std::ranges::count_if(entities_, &Entry::changed) ==
                        std::ssize(changes_.entities),
                    "each changed entity is listed once");
    rooms_.validate(in_space);
}

} // namespace entangle::interest
