#include "addons/kit/vehicles.hpp"

#include <glm/gtc/constants.hpp>

namespace entangle::kit {

namespace {

/// With no throttle a vehicle slows at this rate, and below `parking_speed` it brakes.
constexpr float coasting = 1.5F;
constexpr float parking_speed = 1;
/// A tyre's force acts this share of the way down from the centre of mass, so that corners make a
/// vehicle lean, but seldom roll over.
constexpr float leverage = 0.25F;

/// The change of speed that the driver asks for along the ground, in one tick.
float speed_change(const Vehicle& settings, const Driving& driving, float speed, float dt) {
    if (driving.brake || driving.throttle * speed < -parking_speed || driving.throttle == 0) {
        const bool coasts =
            !driving.brake && driving.throttle == 0 && std::abs(speed) > parking_speed;
        const float most = (coasts ? coasting : settings.braking) * dt;
        return std::max(-most, std::min(-speed, most));
    }
    const float left = std::max(1 - std::abs(speed) / settings.top_speed, 0.0F);
    return driving.throttle * settings.acceleration * left * dt;
}

bool is_sound(const Vehicle& car) {
    const auto is_number = [](float number) { return number >= 0 && number <= 1e6F; };
    return std::ranges::all_of(std::array{car.wheel_radius, car.travel, car.stiffness, car.damping,
                                          car.acceleration, car.braking, car.top_speed, car.grip,
                                          std::abs(car.max_steer), car.righting},
                               is_number) &&
           std::ranges::all_of(
               car.wheels, [&](const Wheel& wheel) { return is_number(length(wheel.position)); }) &&
           std::ranges::all_of(car.seats, [&](glm::vec3 seat) { return is_number(length(seat)); });
}

/// The change of spin that rolls a vehicle off its side or its roof.
glm::vec3 righting_spin(float rate, const Transform& pose, const Motion& motion, float dt) {
    constexpr float most_speed = 4;
    constexpr float acceleration = 90;
    const glm::mat3 axes = glm::mat3_cast(pose.rotation);
    if (rate <= 0 || axes[1].y > 0.5F || glm::length(motion.linear) > most_speed) {
        return glm::vec3{0};
    }
    const glm::vec3 axis = axes[0].y < 0 ? axes[2] : -axes[2];
    return axis * std::clamp(rate - glm::dot(motion.angular, axis), 0.0F, acceleration * dt);
}

} // namespace

void Vehicles::drive(float dt) {
    outcomes_.clear();
    for (const entt::entity entity : bodies_.awake()) {
        const Binding& binding = registry_.get<Binding>(entity);
        const auto [settings, driving] = registry_.try_get<Vehicle, Driving>(entity);
        if (settings == nullptr) {
            continue;
        }
        if (!is_sound(*settings)) {
            bodies_.warn_once(entity, " has no wheels: its Vehicle holds a number that is NaN, "
                                      "negative or over a million");
            continue;
        }
        const Chassis chassis{entity,
                              settings,
                              binding.known.state.transform,
                              registry_.get<Motion>(entity),
                              binding.inertia(binding.known.dynamics->mass),
                              driving != nullptr ? *driving : Driving{}};
        Motion motion = chassis.motion;
        for (const Wheel& wheel : settings->wheels) {
            roll(chassis, wheel, dt, motion);
        }
        if (chassis.driving.throttle != 0) {
            motion.angular += righting_spin(settings->righting, chassis.pose, chassis.motion, dt);
        }
        outcomes_.emplace_back(entity, motion);
    }
    // Only now, since one vehicle may stand on another.
    for (const auto& [entity, motion] : outcomes_) {
        if (std::isfinite(glm::length(motion.linear) + glm::length(motion.angular))) {
            registry_.get<Motion>(entity) = motion;
        }
    }
}

/// Wheels pass through a light body, which the chassis shoves aside.
bool Vehicles::bears(entt::entity ground, const Chassis& chassis) const {
    const auto* rigid = registry_.try_get<RigidBody>(ground);
    return ground != chassis.entity && !registry_.all_of<Character>(ground) &&
           (!has_mass(rigid) ||
            !outweighs(chassis.inertia.mass(),
                       registry_.get<Binding>(ground).remote_mass.value_or(rigid->mass)));
}

void Vehicles::roll(const Chassis& chassis, const Wheel& wheel, float dt, Motion& motion) {
    const Vehicle& settings = *chassis.settings;
    const Transform& pose = chassis.pose;
    const glm::vec3 top = pose.rotation * glm::vec3{0, 1, 0};
    const Ray ray{compose(pose, {wheel.position}).position, -top,
                  settings.travel + settings.wheel_radius};
    const std::optional<Hit> hit =
        queries_.cast(ray, [this, &chassis](entt::entity other) { return bears(other, chassis); });
    if (!hit || glm::dot(hit->normal, top) < 0.3F) {
        return;
    }
    const glm::vec3 point = ray.at(hit->distance);
    glm::vec3 velocity = velocity_at(pose, chassis.motion, point);
    if (const auto* ground = registry_.try_get<Motion>(hit->entity)) {
        velocity -= velocity_at(registry_.get<Transform>(hit->entity), *ground, point);
    }

    const auto wheels = static_cast<float>(settings.wheels.size());
    const float borne = chassis.inertia.mass() / wheels;
    // A spring that swings faster than the steps would gain energy.
    const float rate = std::min(glm::two_pi<float>() * settings.stiffness, 0.6F / dt);
    const float squeeze = std::min(ray.length - hit->distance, settings.travel);
    // In a long tick, more damping than this would overshoot.
    const float damping = std::min(2 * settings.damping * rate * dt, 0.5F);
    const float load = std::max(
        borne * (rate * rate * squeeze * dt - damping * glm::dot(velocity, hit->normal)), 0.0F);
    chassis.inertia.apply(pose, motion, hit->normal * load, point);

    const float turn = wheel.steers ? chassis.driving.steer * settings.max_steer : 0;
    const glm::vec3 axle = pose.rotation * glm::vec3{std::cos(turn), 0, -std::sin(turn)};
    const glm::vec3 ahead = glm::normalize(glm::cross(hit->normal, axle));
    const glm::vec3 side = glm::cross(ahead, hit->normal);
    const glm::vec3 lever = point + top * (glm::dot(pose.position - point, top) * (1 - leverage));

    const float speed = glm::dot(velocity, ahead);
    const float change = speed_change(settings, chassis.driving, speed, dt);
    float along = borne * change;
    if (const bool is_driven = change * chassis.driving.throttle > 0 && !chassis.driving.brake;
        is_driven) {
        const auto driven = std::ranges::count(settings.wheels, true, &Wheel::drives);
        along = wheel.drives ? chassis.inertia.mass() * change / static_cast<float>(driven) : 0;
    }
    // All wheels act at once, so each stops only its share of a sideways slip.
    const float across = -glm::dot(velocity, side) * chassis.inertia.mass_at(pose, lever, side) *
                         std::min(1.8F / wheels, 1.0F);
    const float wanted = std::sqrt(along * along + across * across);
    const float held = wanted > settings.grip * load ? settings.grip * load / wanted : 1;
    chassis.inertia.apply(pose, motion, (ahead * along + side * across) * held, lever);
}

} // namespace entangle::kit
