#include "server/capture/last_states.hpp"

namespace entangle::server {

/// Whether the entity has the rule's component, and that says other than interest was last told.
template <typename Rule>
bool LastStates::differs(EntityIndex index) const {
    const entt::registry& registry = entities_->registry();
    const EntityInfo& info = history_->info(index);
    if (!registry.all_of<Rule>(info.entity)) {
        return false;
    }
    const interest::Rules& known = scopes_->interest().book().rules(index);
    [[maybe_unused]] const auto is_new_leader = [&](entt::entity entity) {
        const EntityIndex leader = history_->index_of(entity);
        return leader != known.leader || (leader == none && registry.all_of<Replicated>(entity));
    };
    if constexpr (std::is_same_v<Rule, Owner>) {
        return registry.get<Owner>(info.entity).client != info.meta.owner;
    } else if constexpr (std::is_same_v<Rule, OwnerOnly>) {
        return !known.owner_only;
    } else if constexpr (std::is_same_v<Rule, Rooms>) {
        return !scopes_->interest().book().has_rooms(index, &registry.get<Rooms>(info.entity).ids);
    } else if constexpr (std::is_same_v<Rule, VisibleRange>) {
        return !scopes_->interest().book().proximity().has_range(
            index, registry.get<VisibleRange>(info.entity).distance);
    } else if constexpr (std::is_same_v<Rule, Group>) {
        const entt::entity leader = registry.get<Group>(info.entity).leader;
        return leader != info.entity && is_new_leader(leader);
    } else if constexpr (std::is_same_v<Rule, Parent>) {
        const bool follows_group = info.group != NetId::invalid && info.group != info.ref.id;
        return !follows_group && is_new_leader(registry.get<Parent>(info.entity).entity);
    } else {
        return false;
    }
}

template <typename Rule>
void LastStates::rule_removed(entt::entity entity) {
    if (const EntityIndex index = history_->index_of(entity);
        index != none && !has_departed(index)) {
        const std::scoped_lock lock{mutex_};
        add_note({.index = index, .component = rule, .differs = differs<Rule>(index)});
    }
}

template <typename... Rules>
void LastStates::watch_rules(bool connect) {
    entt::registry& registry = entities_->registry();
    if (connect) {
        (registry.on_destroy<Rules>().template connect<&LastStates::rule_removed<Rules>>(*this),
         ...);
    } else {
        (registry.on_destroy<Rules>().disconnect(this), ...);
    }
}

LastStates::LastStates(const world::EntityTable& entities, const Scopes& scopes)
    : entities_{&entities}, scopes_{&scopes}, copies_(entities.catalog().components.size()) {
    watch_rules<Owner, OwnerOnly, Rooms, Group, Parent, AlwaysRelevant, VisibleRange>(true);
}

LastStates::~LastStates() {
    watch_rules<Owner, OwnerOnly, Rooms, Group, Parent, AlwaysRelevant, VisibleRange>(false);
}

void LastStates::add_note(Note note) {
    note.order = static_cast<std::uint32_t>(notes_.size());
    note.tick = entities_->tick();
    notes_.push_back(note);
}

void LastStates::copy(EntityIndex index, const world::Column& column, bool at_departure) {
    const schema::Type& type = column.type();
    std::byte* kept = nullptr;
    if (const std::byte* object = column.find(history_->info(index).entity)) {
        Copies& copies = copies_[type.index];
        for (++copies.used; copies.objects.size() <= copies.used;) {
            copies.objects.emplace_back(type);
        }
        kept = copies.objects[copies.used][0];
        type.value->assign(kept, object);
    }
    add_note(
        {.index = index, .component = type.index, .at_departure = at_departure, .object = kept});
}

void LastStates::note_component(entt::entity entity, const world::Column& column) {
    if (const EntityIndex index = history_->index_of(entity); !has_departed(index)) {
        const std::scoped_lock lock{mutex_};
        copy(index, column, false);
    }
}

void LastStates::note_departure(entt::entity entity) {
    const EntityIndex index = history_->index_of(entity);
    if (index == none || has_departed(index)) {
        return;
    }
    // An entity is retired before the step, so it is as the tick before left it.
    const bool retired = std::as_const(entities_->registry()).all_of<Despawning>(entity);
    const Tick tick = entities_->tick();
    places_.resize(history_->extent(), none);
    places_[index] = static_cast<std::uint32_t>(departures_.size());
    departures_.push_back({index, tick, retired ? tick - 1 : tick, retired,
                           any_rule_differs(index) || (retired && game_may_hide(index))});
    for (const schema::Listing& listing : history_->row(index).layout->archetype->listings) {
        const world::Column& column =
            entities_->column(history_->catalog().components[listing.component]);
        if (column.has(entity)) {
            copy(index, column, true);
        }
    }
}

bool LastStates::any_rule_differs(EntityIndex index) const {
    return differs<Owner>(index) || differs<OwnerOnly>(index) || differs<Rooms>(index) ||
           differs<Group>(index) || differs<Parent>(index) || differs<VisibleRange>(index);
}

/// The game's predicate cannot be asked about an entity that is already destroyed.
bool LastStates::game_may_hide(EntityIndex index) const {
    const interest::Interest& interest = scopes_->interest();
    return interest.predicate() &&
           std::ranges::any_of(interest.watchers(index), [&](interest::Watcher watcher) {
               const EntityIndex decider = interest.book().decider(watcher.viewer, index);
               return interest.book().rules(decider).owner != watcher.viewer &&
                      (!scopes_->asks_about_ended() ||
                       !entities_->registry().valid(history_->info(decider).entity) ||
                       !interest.predicate()(watcher.viewer, decider));
           });
}

bool LastStates::leader_may_hide(EntityIndex index) const {
    // A longer chain is taken for a cycle, in which it is unclear who decides.
    constexpr int max_depth = 64;
    const interest::Interest& interest = scopes_->interest();
    const Tick last_active = departures_[places_[index]].last_active;
    EntityIndex below = index;
    const auto is_hidden_alone = [&](interest::Watcher watcher) {
        return interest.predicate() || interest.book().own_verdict(watcher.viewer, below, true) !=
                                           interest::Verdict::visible;
    };
    for (int depth = 0; depth < max_depth; ++depth) {
        const EntityIndex leader = interest.book().rules(below).leader;
        if (leader == none) {
            return false;
        }
        const Departure* ended = has_departed(leader) ? &departures_[places_[leader]] : nullptr;
        if (ended != nullptr && ended->last_active < last_active) {
            // An entity that outlives its leader goes by its own rules.
            return std::ranges::any_of(interest.watchers(index), is_hidden_alone);
        }
        if (ended != nullptr ? ended->maybe_hidden
                             : any_rule_differs(leader) || !notes_on(leader, rule).empty()) {
            return true;
        }
        below = leader;
    }
    return true;
}

std::span<const LastStates::Departure> LastStates::finish() {
    if (!departures_.empty()) {
        std::ranges::sort(notes_, {}, [](const Note& note) {
            return std::tuple{note.index, note.component, note.order};
        });
    }
    for (Departure& departure : departures_) {
        const auto is_change = [&](const Note& note) {
            return note.differs || !is_of_destruction(note, departure);
        };
        departure.maybe_hidden = departure.maybe_hidden ||
                                 std::ranges::any_of(notes_on(departure.index, rule), is_change) ||
                                 (!departure.retired && game_may_hide(departure.index));
    }
    for (Departure& departure : departures_) {
        departure.maybe_hidden = departure.maybe_hidden || leader_may_hide(departure.index);
    }
    return departures_;
}

std::span<const LastStates::Note> LastStates::notes_on(EntityIndex index,
                                                       std::uint32_t component) const {
    return std::ranges::equal_range(notes_, std::pair{index, component}, {}, [](const Note& note) {
        return std::pair{note.index, note.component};
    });
}

/// A removal in the tick of a `registry.destroy` cannot be told from the removals that it makes.
bool LastStates::is_of_destruction(const Note& note, const Departure& departure) const {
    return !departure.retired && note.tick == departure.tick &&
           !entities_->registry().valid(history_->info(departure.index).entity);
}

std::optional<const std::byte*> LastStates::find(const Departure& departure,
                                                 std::uint32_t component) const {
    const std::span<const Note> notes = notes_on(departure.index, component);
    if (notes.empty() ||
        !(notes.back().at_departure || is_of_destruction(notes.back(), departure))) {
        return std::nullopt;
    }
    return notes.back().object;
}

void LastStates::clear() {
    for (const Departure& departure : departures_) {
        places_[departure.index] = none;
    }
    // A copy must not keep alive what the game's component owned.
    for (const Note& note : notes_) {
        if (note.object != nullptr) {
            Copies& copies = copies_[note.component];
            history_->catalog().components[note.component].value->assign(
                copies.objects[copies.used--][0], copies.objects[0][0]);
        }
    }
    departures_.clear();
    notes_.clear();
}

} // namespace entangle::server
