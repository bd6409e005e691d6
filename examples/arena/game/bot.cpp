#include "game/bot.hpp"

#include "game/rules.hpp"

namespace arena {

namespace {

constexpr float sight = 17;
constexpr float roaming_reach = 24;
constexpr float shots_per_second = 0.6F;

/// The way to the nearest enemy in sight.
std::optional<glm::vec3> find_enemy(const entt::registry& registry, Team team, glm::vec3 from) {
    std::optional<glm::vec3> nearest;
    for (const auto [entity, fighter, pose] : registry.view<Fighter, kit::Transform>().each()) {
        const glm::vec3 way = pose.position - from;
        if (fighter.team != team && !is_down(registry, entity) &&
            length(way) < (nearest ? length(*nearest) : sight)) {
            nearest = way;
        }
    }
    return nearest;
}

} // namespace

Orders Brain::think(const entt::registry& registry, entt::entity self) {
    const auto [fighter, pose] = registry.get<Fighter, kit::Transform>(self);
    Orders orders;
    roam(pose.position, orders);

    if (auto enemy = find_enemy(registry, fighter.team, muzzle_of(pose))) {
        if (between(0, tick_rate) < shots_per_second) {
            (between(0, 1) < 0.6F ? orders.trigger.rocket : orders.trigger.rail) = true;
            *enemy += glm::vec3{between(-1, 1), between(-0.8F, 0), between(-1, 1)};
        }
        orders.aim_along(*enemy);
    }
    return orders;
}

float Brain::between(float low, float high) {
    return std::uniform_real_distribution{low, high}(random_);
}

void Brain::roam(glm::vec3 position, Orders& orders) {
    ticks_stuck_ = distance(position, last_position_) < 0.02F ? ticks_stuck_ + 1 : 0;
    last_position_ = position;

    const glm::vec2 here{position.x, position.z};
    if (--patience_ <= 0 || distance(goal_, here) < 1) {
        goal_ = glm::vec2{between(-1, 1), between(-1, 1)} * roaming_reach;
        patience_ = static_cast<int>(between(2, 5) * tick_rate);
    }
    const glm::vec2 way = goal_ - here;
    orders.controls.move = way / std::max(length(way), 1.0F);
    orders.controls.jump = ticks_stuck_ > 10;
    orders.aim_along({way.x, 0, way.y});
}

} // namespace arena
