#include "oracle/replica_check.hpp"

#include "oracle/state_check.hpp"
#include "report.hpp"

namespace sim {
namespace {

bool leads_any(const TickState& tick_state, NetRef ref) {
    return std::ranges::find(tick_state.entries, ref, &Entry::leader) != tick_state.entries.end();
}

} // namespace

template <typename... Arguments>
void ReplicaCheck::reject(NetRef ref, std::string_view what, const Arguments&... details) const {
    fail(promise::state, "client {}: entity {} {}\n{}", number(session_), name(ref),
         fmt::format(fmt::runtime(what), details...), history_.describe_changes(session_, ref));
}

std::size_t ReplicaCheck::check() {
    if (std::exchange(session_, client_.id()) != client_.id()) {
        copies_.clear();
    }
    check_departures();
    groups_checked_.clear();
    std::size_t checked = 0;
    for (const entt::entity entity : client_.registry().view<entangle::Identity>()) {
        const NetRef ref = identity_of(client_.registry(), entity);
        if (ref && client_.resolve(ref) == entity) {
            if (can_wait(entity, ref)) {
                continue;
            }
            check_entity(entity, ref);
            ++checked;
        } else if (ref && !client_.registry().all_of<entangle::Despawning>(entity)) {
            reject(ref, "has a copy that it does not resolve to");
        }
    }
    return checked;
}

/// Frozen entities pile up in a long run, so one that has been checked as frozen takes turns. One
/// whose tick is forgotten waits until it changes.
bool ReplicaCheck::can_wait(entt::entity entity, NetRef ref) const {
    constexpr std::int64_t interval = 32;
    const auto found = copies_.find(ref.id);
    if (found == copies_.end() || found->second.ref != ref) {
        return false;
    }
    const Copy& copy = found->second;
    const bool frozen = client_.registry().all_of<entangle::OutOfView>(entity);
    if (copy.tick_state->entries.empty()) {
        return client_.confirmed_tick(entity) == copy.tick_state->tick && (frozen || copy.in_view);
    }
    return frozen && copy.frozen && history_.latest().tick - copy.noticed < interval;
}

void ReplicaCheck::forget() {
    std::erase_if(copies_,
                  [&](const auto& copy) { return client_.resolve(copy.second.ref) == entt::null; });
    for (auto& [id, copy] : copies_) {
        copy.tick_state =
            std::make_shared<const TickState>(TickState{.tick = copy.tick_state->tick});
    }
}

void ReplicaCheck::check_departures() {
    for (auto& [id, copy] : copies_) {
        if (!copy.in_view || copy_in_view(client_, copy.ref) == copy.entity) {
            continue;
        }
        copy.in_view = false;
        if (history_.always_seen(session_, copy.ref, copy.tick_state->tick,
                                 history_.latest().tick)) {
            reject(copy.ref, "is gone, though it has been visible since its state of tick {}",
                   number(copy.tick_state->tick));
        }
    }
}

void ReplicaCheck::check_entity(entt::entity entity, NetRef ref) {
    const std::optional<Tick> tick = client_.confirmed_tick(entity);
    if (!tick) {
        reject(ref, "has no confirmed tick");
    }
    Copy& copy = copies_[ref.id];
    const bool advanced = copy.ref != ref || copy.tick_state->tick != *tick;
    const bool in_view = !client_.registry().all_of<entangle::OutOfView>(entity);
    if (copy.tick_state && (advanced || (in_view && !copy.in_view))) {
        check_order(copy, ref, *tick);
    }

    const std::shared_ptr<const TickState> tick_state =
        advanced ? history_.at(*tick) : copy.tick_state;
    const Entry* entry = tick_state ? tick_state->find(ref) : nullptr;
    if (entry == nullptr) {
        reject(ref, "claims tick {}, at which it did not exist", number(*tick));
    }
    if (!tick_state->may_see(session_, ref)) {
        reject(ref, "leaked: it shows tick {}, at which it was hidden", number(*tick));
    }
    read_state(client_, entity, shown_);
    if (const auto wrong = StateCheck{client_, *tick_state}.mismatch(*entry, shown_);
        !wrong.empty()) {
        reject(ref, "differs from the server's of tick {}. {}", number(*tick), wrong);
    }
    check_sent_once(copy, *entry, *tick, part_of<Birthmark>, copy.birthmark);
    check_sent_once(copy, *entry, *tick, part_of<Origin>, copy.origin);
    if (in_view) {
        check_role(entity, *entry);
    } else if (entry->archetype != Kind::statue) {
        reject(ref, "is frozen, though its archetype does not ask for that");
    }

    copy.ref = ref;
    copy.entity = entity;
    copy.tick_state = tick_state;
    copy.in_view = in_view;
    copy.frozen = !in_view;
    copy.noticed = history_.latest().tick;
    // A member's check covers its leader and all the other members.
    if (advanced && in_view &&
        (!entry->leader || leads_any(*tick_state, ref) ||
         groups_checked_.emplace(entry->leader, *tick).second)) {
        check_group(*tick_state, *entry);
    }
}

void ReplicaCheck::check_order(const Copy& copy, NetRef ref, Tick tick) const {
    if (tick <= copy.tick_state->tick || ref.epoch < copy.ref.epoch) {
        reject(ref, "went back in time: it shows tick {}, after {} showed tick {}", number(tick),
               name(copy.ref), number(copy.tick_state->tick));
    }
    if (ref != copy.ref && client_.resolve(copy.ref) != entt::null) {
        reject(ref, "is here, and yet its earlier life {} resolves", name(copy.ref));
    }
}

void ReplicaCheck::check_role(entt::entity entity, const Entry& entry) const {
    const entt::registry& registry = client_.registry();
    const bool autonomous = registry.all_of<entangle::AutonomousProxy>(entity);
    const bool owned = entry.owner == session_;
    if (autonomous == registry.all_of<entangle::SimulatedProxy>(entity) ||
        (autonomous != owned && (owned || !registry.all_of<Chosen>(entity)))) {
        reject(entry.ref, "has the wrong role for its owner, {}", number(entry.owner));
    }
    if (registry.get<entangle::Identity>(entity).archetype != entry.archetype) {
        reject(entry.ref, "has the wrong archetype");
    }
}

void ReplicaCheck::check_sent_once(const Copy& before, const Entry& entry, Tick tick,
                                   std::size_t part, Value& kept) const {
    const Value& shown = shown_[part];
    const bool same_life = before.ref == entry.ref;
    if (!is_sent_once(entry, part) || (same_life && shown == kept)) {
        return;
    }
    const auto was_shown_this = [&](const TickState& tick_state) {
        return tick_state.may_see(session_, entry.ref) &&
               (*tick_state.find(entry.ref)->state)[part] == shown;
    };
    if (!history_.any(Tick{}, tick, was_shown_this)) {
        reject(entry.ref, "has a {} that it never had while visible", part_name(part));
    }
    const bool same_insertion = kept.present && shown.present &&
                                (part == part_of<Origin> || kept.numbers[0] == shown.numbers[0]);
    if (same_life && same_insertion &&
        history_.always_seen(session_, entry.ref, before.tick_state->tick, tick)) {
        reject(entry.ref, "got a second value of {} with tick {}", part_name(part), number(tick));
    }
    kept = shown;
}

/// The entity has just reached this tick, so none of its group may be behind it. One that is
/// ahead has left the group, or is checked in its own turn.
void ReplicaCheck::check_group(const TickState& tick_state, const Entry& entry) {
    for (const Entry& other : tick_state.entries) {
        const bool together =
            other.leader == entry.ref ||
            (entry.leader && (other.ref == entry.leader || other.leader == entry.leader));
        if (!together ||
            !history_.always_seen(session_, other.ref, tick_state.tick, history_.latest().tick)) {
            continue;
        }
        const entt::entity entity = copy_in_view(client_, other.ref);
        std::string wrong = "It is missing";
        if (entity != entt::null) {
            if (client_.confirmed_tick(entity) >= tick_state.tick) {
                continue;
            }
            read_state(client_, entity, shown_);
            wrong = StateCheck{client_, tick_state}.mismatch(other, shown_);
        }
        if (!wrong.empty()) {
            reject(other.ref, "is behind {} of its group, which shows tick {}. {}\n{}",
                   name(entry.ref), number(tick_state.tick), wrong,
                   history_.describe_changes(session_, entry.ref));
        }
    }
}

} // namespace sim
