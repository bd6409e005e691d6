#include "oracle/history.hpp"

#include "oracle/visibility.hpp"
#include "report.hpp"

#include <algorithm>

namespace sim {
namespace {

std::string describe_at(const TickState& tick_state, ClientId client, NetRef ref) {
    const Entry* entry = tick_state.find(ref);
    if (entry == nullptr) {
        return "absent";
    }
    std::string text = tick_state.may_see(client, ref) ? "at the edge" : "hidden";
    if (tick_state.must_see(client, ref)) {
        text = "visible";
    }
    if (entry->owner != ClientId::none) {
        text += fmt::format(", owned by {}", number(entry->owner));
    }
    if (entry->above) {
        text += fmt::format(", {} {}", entry->leader ? "led by" : "child of", name(entry->above));
    }
    return text;
}

/// When an entity enters is the server's choice. The oracle holds it only to doing so in the end.
std::uint64_t waiting_for(const entangle::Server& server, entt::entity entity,
                          const TickState& tick_state, std::uint64_t must) {
    std::uint64_t waiting = 0;
    for (const ClientId client : tick_state.clients) {
        if ((must & tick_state.bit(client)) != 0 && !server.sees(client, entity)) {
            const auto why = server.explain(client, entity);
            waiting |= why && why->reason == entangle::Reason::waiting_to_enter
                           ? tick_state.bit(client)
                           : 0;
        }
    }
    return waiting;
}

template <typename Component>
Component value_or_blank(const entt::registry& registry, entt::entity entity) {
    const Component* component = registry.try_get<Component>(entity);
    return component != nullptr ? *component : Component{};
}

} // namespace

const Entry* TickState::find(NetRef ref) const {
    const auto found = std::ranges::lower_bound(entries, ref, {}, &Entry::ref);
    return found != entries.end() && found->ref == ref ? &*found : nullptr;
}

std::uint64_t TickState::bit(ClientId client) const {
    const auto found = std::ranges::find(clients, client);
    return found == clients.end() ? 0 : std::uint64_t{1} << (found - clients.begin());
}

bool TickState::must_see(ClientId client, NetRef ref) const {
    const Entry* entry = find(ref);
    return entry != nullptr && (entry->sight.must & bit(client)) != 0;
}

bool TickState::may_see(ClientId client, NetRef ref) const {
    const Entry* entry = find(ref);
    return entry != nullptr && (entry->sight.may & bit(client)) != 0;
}

void History::note_disturbances(const entangle::Server& server) {
    undisturbed_.clear();
    if (empty()) {
        return;
    }
    for (const Entry& before : latest().entries) {
        const entt::entity entity = server.resolve(before.ref);
        const bool is_predictable =
            before.owner != ClientId::none || before.archetype == Kind::prop;
        if (!is_predictable || entity == entt::null || server.registry().all_of<Dud>(entity)) {
            continue;
        }
        read_predicted(server, entity, scratch_);
        if (std::ranges::all_of(predicted_parts, [&](std::size_t part) {
                return scratch_[part] == (*before.state)[part];
            })) {
            undisturbed_.insert(before.ref);
        }
    }
}

void History::note_texts(const entangle::Server& server, Watermark before) {
    const entt::registry& registry = server.registry();
    const auto note = [&]<typename Component>(std::string Component::* text) {
        for (const auto [entity, component] : registry.view<Component>().each()) {
            if (const Watermark mark = watermark_of(component.*text); mark > before) {
                texts_[mark] = {server.tick(), identity_of(registry, entity), part_of<Component>};
            }
        }
    };
    note(&Cargo::label);
    note(&Blob::bytes);
    note(&Badge::title);
    note(&Secret::word);
    note(&Rumour::word);
}

void History::note_places_of_texts(const entangle::Server& server) {
    for (auto text = texts_.rbegin();
         text != texts_.rend() && text->second.written == server.tick(); ++text) {
        const entt::entity entity = server.resolve(text->second.ref);
        if (entity != entt::null && server.registry().all_of<Position>(entity)) {
            text->second.place = server.registry().get<Position>(entity).value;
        }
    }
}

std::optional<std::pair<NetRef, std::size_t>> History::holder_of(Watermark mark) const {
    const auto found = texts_.find(mark);
    return found == texts_.end() ? std::nullopt
                                 : std::optional{std::pair{found->second.ref, found->second.part}};
}

void History::note_waiting(const entangle::Server& server) {
    std::shared_ptr<TickState> amended;
    for (std::size_t index = 0; !empty() && index < latest().entries.size(); ++index) {
        const Entry& entry = latest().entries[index];
        if (const std::uint64_t waiting =
                waiting_for(server, server.resolve(entry.ref), latest(), entry.sight.must)) {
            amended = amended ? amended : std::make_shared<TickState>(latest());
            amended->entries[index].sight.must &= ~waiting;
            amended->entries[index].waiting |= waiting;
            amended->entries[index].sight_since = amended->tick;
        }
    }
    if (amended) {
        ticks_.back() = std::move(amended);
    }
}

void History::record(const entangle::Server& server, const Sessions& sessions) {
    note_waiting(server);
    const TickState* before = ticks_.empty() ? nullptr : &latest();
    if (before != nullptr && server.tick() != before->tick + 1) {
        fail(promise::state, "the server went from tick {} to {}", number(before->tick),
             number(server.tick()));
    }
    TickState tick_state{.tick = server.tick()};
    for (const auto& [client, settings] : sessions) {
        tick_state.clients.push_back(client);
    }
    const bool same_clients = before != nullptr && before->clients == tick_state.clients;

    const entt::registry& registry = server.registry();
    const Visibility visibility{registry, interest_, sessions};
    tick_state.spheres = visibility.spheres();
    for (const auto [entity, identity] : registry.view<entangle::Identity>().each()) {
        if (!is_replicated(registry, entity)) {
            continue;
        }
        read_state(server, entity, scratch_);
        const Entry* earlier = before ? before->find(identity.ref) : nullptr;
        const bool unchanged = earlier != nullptr && *earlier->state == scratch_;
        const auto* owner = registry.try_get<entangle::Owner>(entity);
        const NetRef above = identity_of(registry, visibility.above(entity));
        Sight sight = visibility.sight(entity);
        const std::uint64_t waiting = waiting_for(server, entity, tick_state, sight.must);
        sight.must &= ~waiting;
        const bool same_sight = earlier != nullptr && same_clients && earlier->sight == sight;
        const auto* command = registry.try_get<Command>(entity);
        const auto marks = value_or_blank<Marks>(registry, entity);
        const bool reassigned = marks.reassigned == tick_state.tick;
        tick_state.entries.push_back(
            {.ref = identity.ref,
             .archetype = identity.archetype,
             .owner = owner ? owner->client : ClientId::none,
             .leader = visibility.is_member(entity) ? above : NetRef{},
             .above = above,
             .range = range_of(registry, entity),
             .sight = sight,
             .waiting = waiting,
             .sight_since = same_sight ? earlier->sight_since : tick_state.tick,
             .state = unchanged ? earlier->state : std::make_shared<const State>(scratch_),
             .command = command != nullptr ? std::optional{*command} : std::nullopt,
             .shot = value_or_blank<Shot>(registry, entity),
             .teleported = marks.teleported == tick_state.tick,
             .reassigned = reassigned,
             .disturbed = reassigned || !undisturbed_.contains(identity.ref)});
    }

    std::ranges::sort(tick_state.entries, {}, &Entry::ref);
    const auto twin = std::ranges::adjacent_find(tick_state.entries, {},
                                                 [](const Entry& entry) { return entry.ref.id; });
    if (twin != tick_state.entries.end()) {
        fail(promise::state, "two of the server's entities have the id of {}", name(twin->ref));
    }
    ticks_.push_back(std::make_shared<const TickState>(std::move(tick_state)));
}

void History::keep_last(std::size_t ticks) {
    while (ticks_.size() > ticks) {
        ticks_.pop_front();
    }
    std::erase_if(destroyed_, [&](const auto& entry) { return entry.second < oldest(); });
    while (!texts_.empty() && texts_.begin()->second.written < oldest()) {
        texts_.erase(texts_.begin());
    }
}

std::shared_ptr<const TickState> History::at(Tick tick) const {
    const std::int64_t index = tick - ticks_.front()->tick;
    const bool known = index >= 0 && index < std::ssize(ticks_);
    return known ? ticks_[static_cast<std::size_t>(index)] : nullptr;
}

const TickState* History::last_with(NetRef ref, Tick first) const {
    const TickState* found = nullptr;
    const auto has_it = [&](const TickState& tick_state) {
        found = &tick_state;
        return tick_state.find(ref) != nullptr;
    };
    return any(first, latest().tick, has_it) ? found : nullptr;
}

Tick History::first_with(NetRef ref) const {
    const TickState* last = last_with(ref);
    const auto end =
        last != nullptr ? ticks_.begin() + static_cast<int>(last->tick - oldest()) : ticks_.begin();
    return (*std::partition_point(
                ticks_.begin(), end,
                [&](const auto& tick_state) { return tick_state->find(ref) == nullptr; }))
        ->tick;
}

bool History::always_seen(ClientId client, NetRef ref, Tick first, Tick last) const {
    if (lost_.contains({client, ref})) {
        return false;
    }
    for (Tick tick = std::min(last, latest().tick); tick >= std::max(first, oldest());) {
        const TickState& tick_state = *ticks_[static_cast<std::size_t>(tick - oldest())];
        const Entry* entry = tick_state.find(ref);
        if (entry == nullptr || (entry->sight.must & tick_state.bit(client)) == 0) {
            return false;
        }
        tick = entry->sight_since - 1;
    }
    return true;
}

bool History::always_owned(ClientId client, NetRef ref, Tick first, Tick last) const {
    return always_seen(client, ref, first, last) &&
           !any(first, last, [&](const TickState& tick_state) {
               const Entry& entry = *tick_state.find(ref);
               return entry.owner != client || entry.reassigned;
           });
}

std::string History::describe_changes(ClientId client, NetRef ref) const {
    constexpr std::size_t most_changes = 8;
    std::deque<std::string> changes;
    std::string previous = "absent";
    for (const auto& tick_state : ticks_) {
        const std::string present = describe_at(*tick_state, client, ref);
        if (std::exchange(previous, present) != present) {
            changes.push_back(fmt::format("tick {}: {}", number(tick_state->tick), present));
        }
        if (changes.size() > most_changes) {
            changes.pop_front();
        }
    }
    return fmt::format("{} on the server: {}", name(ref), fmt::join(changes, "; "));
}

} // namespace sim
