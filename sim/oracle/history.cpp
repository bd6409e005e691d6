#include "oracle/history.hpp"

#include "oracle/visibility.hpp"
#include "report.hpp"

#include <algorithm>

namespace sim {
namespace {

std::string standing(const Frame& frame, ClientId client, NetRef ref) {
    const Entry* entry = frame.find(ref);
    if (entry == nullptr) {
        return "absent";
    }
    std::string text = frame.may_see(client, ref) ? "at the edge" : "hidden";
    if (frame.must_see(client, ref)) {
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

const Entry* Frame::find(NetRef ref) const {
    const auto found = std::ranges::lower_bound(entries, ref, {}, &Entry::ref);
    return found != entries.end() && found->ref == ref ? &*found : nullptr;
}

std::uint64_t Frame::bit(ClientId client) const {
    const auto found = std::ranges::find(clients, client);
    return found == clients.end() ? 0 : std::uint64_t{1} << (found - clients.begin());
}

bool Frame::must_see(ClientId client, NetRef ref) const {
    const Entry* entry = find(ref);
    return entry != nullptr && (entry->sight.must & bit(client)) != 0;
}

bool Frame::may_see(ClientId client, NetRef ref) const {
    const Entry* entry = find(ref);
    return entry != nullptr && (entry->sight.may & bit(client)) != 0;
}

void History::record(const entangle::Server& server, const Sessions& sessions) {
    const Frame* before = frames_.empty() ? nullptr : &latest();
    if (before != nullptr && server.tick() != before->tick + 1) {
        fail("one tick's time took the server from tick {} to {}", number(before->tick),
             number(server.tick()));
    }
    Frame frame{.tick = server.tick()};
    for (const auto& [client, terms] : sessions) {
        frame.clients.push_back(client);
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
        frame.entries.push_back(
            {.ref = identity.ref,
             .archetype = identity.archetype,
             .owner = owner ? owner->client : ClientId::none,
             .leader = visibility.is_member(entity) ? above : NetRef{},
             .above = above,
             .sight = visibility.sight(entity),
             .state = unchanged ? earlier->state : std::make_shared<const State>(scratch_)});
    }

    std::ranges::sort(frame.entries, {}, &Entry::ref);
    const auto twin = std::ranges::adjacent_find(frame.entries, {},
                                                 [](const Entry& entry) { return entry.ref.id; });
    if (twin != frame.entries.end()) {
        fail("two of the server's entities have the id of {}", name(twin->ref));
    }
    frames_.push_back(std::make_shared<const Frame>(std::move(frame)));
}

void History::keep_last(std::size_t frames) {
    while (frames_.size() > frames) {
        frames_.pop_front();
    }
}

std::shared_ptr<const Frame> History::at(Tick tick) const {
    const std::int64_t index = tick - frames_.front()->tick;
    const bool known = index >= 0 && index < std::ssize(frames_);
    return known ? frames_[static_cast<std::size_t>(index)] : nullptr;
}

bool History::always_seen(ClientId client, NetRef ref, Tick first, Tick last) const {
    return !any(first, last, [&](const Frame& frame) { return !frame.must_see(client, ref); });
}

std::string History::story(ClientId client, NetRef ref) const {
    constexpr std::size_t most_changes = 8;
    std::deque<std::string> changes;
    std::string previous = "absent";
    for (const auto& frame : frames_) {
        const std::string present = standing(*frame, client, ref);
        if (std::exchange(previous, present) != present) {
            changes.push_back(fmt::format("tick {}: {}", number(frame->tick), present));
        }
        if (changes.size() > most_changes) {
            changes.pop_front();
        }
    }
    return fmt::format("{} on the server: {}", name(ref), fmt::join(changes, "; "));
}

} // namespace sim
