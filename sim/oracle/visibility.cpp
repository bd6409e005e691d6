#include "oracle/visibility.hpp"

#include <algorithm>

namespace sim {

bool is_replicated(const entt::registry& registry, entt::entity entity) {
    return registry.valid(entity) &&
           registry.all_of<entangle::Identity, entangle::Replicated>(entity) &&
           !registry.all_of<entangle::Despawning>(entity);
}

template <typename Test>
std::uint64_t Visibility::clients_that(Test test) const {
    std::uint64_t passed = 0;
    std::uint64_t bit = 1;
    for (const auto& [client, settings] : sessions_) {
        passed |= test(client, settings) ? bit : 0;
        bit <<= 1U;
    }
    return passed;
}

Visibility::Visibility(const entt::registry& registry, const entangle::InterestSettings& interest,
                       const Sessions& sessions)
    : registry_{registry}, interest_{interest}, sessions_{sessions} {
    registry.view<entangle::Viewpoint, Position>(entt::exclude<entangle::Despawning>)
        .each([&](const entangle::Viewpoint& viewpoint, const Position& position) {
            const std::uint64_t bit = clients_that([&](ClientId client, const SessionSettings&) {
                return client == viewpoint.client;
            });
            spheres_.push_back({bit, position.value, viewpoint.radius});
        });
}

Sight Visibility::sight(entt::entity entity) const {
    const auto* owner = registry_.try_get<entangle::Owner>(entity);
    const std::uint64_t owning = clients_that([&](ClientId client, const SessionSettings&) {
        return owner != nullptr && client == owner->client;
    });
    const auto* rooms = registry_.try_get<entangle::Rooms>(entity);
    const std::uint64_t inside = clients_that([&](ClientId, const SessionSettings& settings) {
        const auto is_shared = [&](entangle::RoomId room) { return settings.rooms.contains(room); };
        return rooms == nullptr || std::ranges::any_of(rooms->ids, is_shared);
    });
    const std::uint64_t admitted =
        owning | (registry_.all_of<entangle::OwnerOnly>(entity) ? 0 : inside);
    if (const entt::entity next = above(entity); next != entt::null) {
        const Sight inherited = sight(next);
        return {inherited.must & admitted, inherited.may & admitted, inherited.allowed & admitted};
    }
    const Sight own = by_own_rules(entity);
    return {(own.must & admitted) | owning, (own.may & admitted) | owning,
            (own.allowed & admitted) | owning};
}

entt::entity Visibility::above(entt::entity entity) const {
    const entt::entity first = named_above(entity);
    std::vector<entt::entity> passed;
    for (entt::entity next = first; next != entt::null; next = named_above(next)) {
        if (next == entity) {
            return entt::null;
        }
        if (std::ranges::find(passed, next) != passed.end()) {
            break;
        }
        passed.push_back(next);
    }
    return first;
}

bool Visibility::is_member(entt::entity entity) const {
    const auto* group = registry_.try_get<entangle::Group>(entity);
    return group != nullptr && group->leader != entity && is_replicated(registry_, group->leader);
}

entt::entity Visibility::named_above(entt::entity entity) const {
    if (is_member(entity)) {
        return registry_.get<entangle::Group>(entity).leader;
    }
    const auto* parent = registry_.try_get<entangle::Parent>(entity);
    return parent && is_replicated(registry_, parent->entity) ? parent->entity : entt::null;
}

Sight Visibility::by_own_rules(entt::entity entity) const {
    const std::uint64_t allowed = clients_that([&](ClientId client, const SessionSettings&) {
        return !interest_.predicate || registry_.all_of<Score>(entity) ||
               interest_.predicate(client, {registry_, entity});
    });
    const auto* position = registry_.try_get<Position>(entity);
    if (position == nullptr || registry_.all_of<entangle::AlwaysRelevant>(entity)) {
        return {allowed, allowed, allowed};
    }
    const Sight near =
        by_distance(spheres_, interest_, position->value, range_of(registry_, entity));
    return {near.must & allowed, near.may & allowed, allowed};
}

std::optional<float> range_of(const entt::registry& registry, entt::entity entity) {
    const auto* range = registry.try_get<entangle::VisibleRange>(entity);
    return range != nullptr ? std::optional{range->distance} : std::nullopt;
}

Sight by_distance(std::span<const ViewSphere> spheres, const entangle::InterestSettings& interest,
                  glm::vec3 place, std::optional<float> range) {
    // The server may measure between positions that are rounded for the wire.
    constexpr float rounding = 2 * position_step;
    const glm::vec3 counted{1, interest.axes == entangle::Axes::xz ? 0 : 1,
                            interest.axes == entangle::Axes::xy ? 0 : 1};
    Sight sight;
    for (const ViewSphere& sphere : spheres) {
        const float distance = glm::length((place - sphere.place) * counted);
        const float radius = range.value_or(sphere.radius);
        sight.must |= distance <= radius - rounding ? sphere.client : 0;
        sight.may |= distance <= radius * (1 + interest.hysteresis) + rounding ? sphere.client : 0;
    }
    return sight;
}

} // namespace sim
