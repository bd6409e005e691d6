#include "play/shooter.hpp"

#include <glm/geometric.hpp>

#include <cmath>

namespace bench::shooter {

namespace {

constexpr float run_speed = 6;
constexpr float run_response = 10;
constexpr float jump_speed = 5;
constexpr float gravity = 9.81F;
constexpr float rocket_speed = 25;
constexpr std::uint8_t reload_ticks = 20;

void steer(const Controls& controls, const Place& place, glm::vec3& velocity, float dt) {
    const glm::vec2 push = (controls.run * run_speed - glm::vec2{velocity}) * run_response * dt;
    velocity += glm::vec3{push, -gravity * dt};
    if (place.value.z <= 0) {
        velocity.z = controls.jump ? jump_speed : 0;
    }
}

} // namespace

entangle::Schema make_schema() {
    using entangle::precision;
    entangle::SchemaBuilder types;
    types.tick_rate(tick_rate);
    types.component<Place>(1, "Place")
        .field("value", &Place::value, precision(0.01F))
        .predicted()
        .interpolated();
    types.component<Velocity>(2, "Velocity")
        .field("value", &Velocity::value, precision(0.01F))
        .predicted();
    types.component<Weapon>(3, "Weapon").field("cooldown", &Weapon::cooldown).predicted();
    types.input<Controls>(1, "Controls")
        .field("run", &Controls::run, precision(0.01F), entangle::range(-1, 1))
        .field("jump", &Controls::jump)
        .field("fire", &Controls::fire)
        .field("aim", &Controls::aim, precision(0.01F));
    types.archetype(Kind::player, "Player").updates<Place, Velocity, Weapon>();
    types.archetype(Kind::rocket, "Rocket", {.lifetime = tick_rate}).updates<Place, Velocity>();
    types.archetype(Kind::drone, "Drone").updates<Place>();
    return must(types.build());
}

bool play(entangle::Step& step) {
    step.view<const Controls, const Place, Velocity>().each(
        [&](const Controls& controls, const Place& place, Velocity& velocity) {
            steer(controls, place, velocity.value, step.dt());
        });
    step.view<const Velocity, Place>().each([&](const Velocity& velocity, Place& place) {
        place.value += velocity.value * step.dt();
        place.value.z = std::max(place.value.z, 0.0F);
    });

    bool fired = false;
    step.view<const Controls, const Place, Weapon>().each(
        [&](entt::entity player, const Controls& controls, const Place& place, Weapon& weapon) {
            if (weapon.cooldown > 0) {
                --weapon.cooldown;
            } else if (controls.fire && controls.aim != place.value) {
                const Velocity launch{glm::normalize(controls.aim - place.value) * rocket_speed};
                must(step.spawn_for(player, Kind::rocket, place, launch));
                weapon.cooldown = reload_ticks;
                fired = true;
            }
        });
    return fired;
}

Place place_in_orbit(const Orbit& orbit, double seconds) {
    const double angle = orbit.phase + seconds * orbit.speed / orbit.radius;
    return {{orbit.radius * std::cos(angle), orbit.radius * std::sin(angle), 1}};
}

void fly_drones(entangle::Step& step) {
    const double seconds = ratio(static_cast<std::int64_t>(step.tick()), tick_rate);
    step.view<const Orbit, Place>().each(
        [&](const Orbit& orbit, Place& place) { place = place_in_orbit(orbit, seconds); });
}

} // namespace bench::shooter
