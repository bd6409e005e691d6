#include "game/rules.hpp"

#include "game/level.hpp"

namespace arena {

namespace {

constexpr float rocket_radius = 0.15F;
constexpr float rail_range = 28;
constexpr std::uint8_t rocket_cooldown = 24;
constexpr std::uint8_t rail_cooldown = 30;
constexpr std::uint8_t reload_ticks = 75;

void reload(Ammunition& ammunition) {
    if (ammunition.cooldown > 0) {
        --ammunition.cooldown;
    }
    if (ammunition.rockets < Ammunition::max_rockets && ++ammunition.reload >= reload_ticks) {
        ammunition.reload = 0;
        ++ammunition.rockets;
    }
}

void fire_weapons(entangle::Step& step, Consequences& consequences) {
    for (auto [fighter, ammunition, trigger, controls, pose] :
         step.view<Ammunition, Trigger, kit::Controls, kit::Transform>().each()) {
        reload(ammunition);
        if (ammunition.cooldown > 0 || is_down(step.registry(), fighter)) {
            continue;
        }
        const glm::quat aim{glm::vec3{trigger.pitch, controls.yaw, 0}};
        const kit::Ray ray{muzzle_of(pose), aim * glm::vec3{0, 0, -1}, rail_range};
        if (trigger.rocket && ammunition.rockets > 0) {
            --ammunition.rockets;
            ammunition.cooldown = rocket_cooldown;
            // The shooter has the rocket at once, and the server's takes it over later.
            require(step.spawn_for(fighter, Kind::rocket, Rocket{fighter},
                                   kit::Transform{ray.origin, aim},
                                   kit::Motion{ray.direction * rocket_speed}));
        } else if (trigger.rail) {
            ammunition.cooldown = rail_cooldown;
            consequences.rail_fired(step, fighter, ray);
        }
    }
}

void fly_rockets(entangle::Step& step, kit::Physics& physics, Consequences& consequences) {
    for (auto [entity, rocket, pose, motion] :
         step.view<Rocket, kit::Transform, kit::Motion>().each()) {
        const kit::Ray path{pose.position, glm::normalize(motion.linear), rocket_speed * step.dt(),
                            rocket_radius};
        const auto hit = physics.cast(path, [&step, shooter = rocket.shooter](entt::entity other) {
            return other != shooter && !is_down(step.registry(), other);
        });
        pose.position = path.at(hit ? hit->distance : path.length);
        if (hit) {
            consequences.rocket_hit(step, entity, pose.position);
            step.despawn(entity);
        }
    }
}

/// A lift makes for the top for four seconds, and then for the floor.
void run_lifts(entangle::Step& step) {
    constexpr float speed = 1.5F;
    const float goal = step.tick() % (8 * tick_rate) < 4 * tick_rate ? lift_rise : 0;
    for (auto [lift, pose, motion] :
         step.view<kit::Platform, kit::Transform, kit::Motion>().each()) {
        motion.linear.y = std::clamp((goal - pose.position.y) / step.dt(), -speed, speed);
    }
}

} // namespace

void play_tick(entangle::Step& step, kit::Physics& physics, Consequences& consequences) {
    if (step.time_scale() == 0) {
        return;
    }
    run_lifts(step);
    physics.step(step);
    fly_rockets(step, physics, consequences);
    fire_weapons(step, consequences);
}

glm::vec3 muzzle_of(const kit::Transform& fighter) {
    return fighter.position + glm::vec3{0, 0.1F, 0};
}

bool is_down(const entt::registry& registry, entt::entity entity) {
    const auto* health = registry.try_get<kit::Health>(entity);
    return health != nullptr && health->points == 0;
}

entt::entity car_driven_by(const entt::registry& registry, entt::entity fighter) {
    const auto* seated = registry.try_get<kit::Seated>(fighter);
    return seated != nullptr && seated->seat == 0 && registry.valid(seated->vehicle)
               ? seated->vehicle
               : entt::entity{entt::null};
}

void Orders::aim_along(glm::vec3 direction) {
    controls.yaw = std::atan2(-direction.x, -direction.z);
    trigger.pitch = std::atan2(direction.y, std::hypot(direction.x, direction.z));
}

} // namespace arena
