#include "game/bot.hpp"

#include "game/level.hpp"
#include "game/rules.hpp"
#include "game/seats.hpp"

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
    ticks_stuck_ = distance(pose.position, last_position_) < 0.02F ? ticks_stuck_ + 1 : 0;
    last_position_ = pose.position;

    const bool is_seated = registry.all_of<kit::Seated>(self);
    if (is_seated && errand_ == Errand::car) {
        errand_ = Errand::ball;
        patience_ = static_cast<int>(between(8, 16) * tick_rate);
    } else if (--patience_ <= 0 && !is_seated) {
        choose_errand();
    }
    const std::optional<glm::vec3> goal = find_goal(registry, pose.position);
    goal_ = goal.value_or(goal_);
    walk(pose.position, orders);
    if (const entt::entity car = car_driven_by(registry, self); car != entt::null) {
        drive(registry.get<kit::Transform>(car), orders);
    }
    const bool is_at_car =
        errand_ == Errand::car && goal && distance(*goal, pose.position) < boarding_reach - 1;
    if (--ticks_until_boarding_ <= 0 && (is_seated ? patience_ <= 0 : is_at_car)) {
        orders.trigger.board = true;
        ticks_until_boarding_ = tick_rate;
    }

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

void Brain::choose_errand() {
    constexpr std::array errands{Errand::roam, Errand::roam, Errand::roam, Errand::car,
                                 Errand::car,  Errand::ball, Errand::lift, Errand::hill};
    errand_ = errands.at(random_() % errands.size());
    goal_ = glm::vec3{between(-1, 1), 0, between(-1, 1)} * roaming_reach;
    patience_ =
        static_cast<int>((errand_ == Errand::roam ? between(2, 5) : between(8, 14)) * tick_rate);
}

std::optional<glm::vec3> Brain::find_goal(const entt::registry& registry, glm::vec3 from) const {
    std::optional<glm::vec3> nearest;
    const auto offer = [&](glm::vec3 place) {
        nearest = !nearest || distance(place, from) < distance(*nearest, from) ? place : nearest;
    };
    if (errand_ == Errand::lift || errand_ == Errand::hill) {
        std::ranges::for_each(errand_ == Errand::lift ? lift_positions : hill_positions, offer);
    } else if (errand_ == Errand::car) {
        for (const auto [car, settings, pose] :
             registry.view<kit::Vehicle, kit::Transform>().each()) {
            if (free_seat(registry, car)) {
                offer(pose.position);
            }
        }
    } else if (errand_ == Errand::ball) {
        for (const auto [body, material, pose] :
             registry.view<kit::Material, kit::Transform>().each()) {
            if (material.bounce > 0) {
                offer(pose.position);
            }
        }
    }
    return nearest;
}

void Brain::walk(glm::vec3 position, Orders& orders) {
    const glm::vec2 way{goal_.x - position.x, goal_.z - position.z};
    const bool has_arrived = length(way) < 0.7F;
    patience_ = has_arrived && errand_ == Errand::roam ? 0 : patience_;
    orders.controls.move = has_arrived ? glm::vec2{0} : way / std::max(length(way), 1.0F);
    orders.controls.jump = ticks_stuck_ > 10 && !has_arrived;
    orders.aim_along({way.x, 0, way.y});
}

void Brain::drive(const kit::Transform& car, Orders& orders) {
    const glm::vec3 way = conjugate(car.rotation) * (goal_ - car.position);
    const float steer = std::clamp(2 * std::atan2(-way.x, -way.z), -1.0F, 1.0F);
    ticks_backing_ = ticks_stuck_ > 30 && ticks_backing_ < -30 ? 60 : ticks_backing_ - 1;
    orders.driving = ticks_backing_ > 0 ? kit::Driving{-1, -steer} : kit::Driving{0.8F, steer};
}

} // namespace arena
