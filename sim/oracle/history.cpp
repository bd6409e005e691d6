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

void History::record(const entangle::Server& server, const Sessions& sessions) {
    const TickState* before = ticks_.empty() ? nullptr : &latest();
    if (before != nullptr && server.tick() != before->tick + 1) {
        fail("one tick's time took the server from tick {} to {}", number(before->tick),
             number(server.tick()));
    }
    TickState tick_state{.tick = server.tick()};
    for (const auto& [client, settings] : sessions) {
        tick_state.clients.push_back(client);
    }

    const entt::registry& registry = server.registry();
    const Visibility visibility{registry, interest_, sessions};
    for (const auto [entity, identity] : registry.view<entangle::Identity>().each()) {
        if (!is_replicated(registry, entity)) {
            continue;
        }
        read_state(server, entity, scratch_);
        const Entry* earlier = before ? before->find(identity.ref) : nullptr;
        const bool unchanged = earlier != nullptr && *earlier->state == scratch_;
        const auto* owner = registry.try_get<entangle::Owner>(entity);
        const NetRef above = identity_of(registry, visibility.above(entity));
        tick_state.entries.push_back(
            {.ref = identity.ref,
             .archetype = identity.archetype,
             .owner = owner ? owner->client : ClientId::none,
             .leader = visibility.is_member(entity) ? above : NetRef{},
             .above = above,
             .sight = visibility.sight(entity),
             .state = unchanged ? earlier->state : std::make_shared<const State>(scratch_)});
    }

    std::ranges::sort(tick_state.entries, {}, &Entry::ref);
    const auto twin = std::ranges::adjacent_find(tick_state.entries, {},
                                                 [](const Entry& entry) { return entry.ref.id; });
    if (twin != tick_state.entries.end()) {
        fail("two of the server's entities have the id of {}", name(twin->ref));
    }
    ticks_.push_back(std::make_shared<const TickState>(std::move(tick_state)));
}

void History::keep_last(std::size_t ticks) {
    while (ticks_.size() > ticks) {
        ticks_.pop_front();
    }
}

std::shared_ptr<const TickState> History::at(Tick tick) const {
    const std::int64_t index = tick - ticks_.front()->tick;
    const bool known = index >= 0 && index < std::ssize(ticks_);
    return known ? ticks_[static_cast<std::size_t>(index)] : nullptr;
}

bool History::always_seen(ClientId client, NetRef ref, Tick first, Tick last) const {
    return !any(first, last,
                [&](const TickState& tick_state) { return !tick_state.must_see(client, ref); });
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
