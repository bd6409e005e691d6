#include "addons/kit/bodies.hpp"
#include "addons/kit/controller.hpp"

#include <algorithm>
#include <tuple>

namespace entangle::kit {

/// The bodies, the code that moves characters among them, and scratch lists for queries.
class Physics::State {
public:
    State(entt::registry& world, std::unique_ptr<Engine> engine)
        : registry{world}, bodies{world, std::move(engine)} {}

    std::span<const entt::entity> find(glm::vec3 low, glm::vec3 high) {
        bodies.find(low, high, found);
        return found;
    }

    /// A character that is dead, or has no input, stands still and keeps its heading.
    [[nodiscard]] Controls controls_of(entt::entity entity) const {
        const auto [controls, health] = registry.try_get<Controls, Health>(entity);
        if (controls != nullptr && (health == nullptr || health->points > 0)) {
            return *controls;
        }
        const glm::quat& facing = registry.get<Transform>(entity).rotation;
        return {.yaw = 2 * std::atan2(facing.y, facing.w)};
    }

    void move_character(entt::entity entity, const Step& step) {
        const float dt = step.dt();
        auto [gait, collider, pose, motion, character] =
            registry.get<Gait, Collider, Transform, Motion, Character>(entity);
        Controller controller{gait, collider.shape, pose, motion, character};
        controller.steer(controls_of(entity), dt);
        gather_obstacles(pose.position, controller.reach(dt));
        controller.advance(obstacles, dt);
        for (const Obstacle& obstacle : obstacles) {
            // Rigid bodies do not roll back, so a replay must not push them again.
            if (obstacle.pressed && !step.replaying()) {
                push_obstacle(obstacle, gait, dt);
            }
        }
        // A character at rest still shifts by what rounding will undo, which must wake no props.
        if (motion.linear != glm::vec3{0}) {
            bodies.update(entity);
        }
    }

    // Characters pass through each other: a client cannot know where the others are by now.
    void gather_obstacles(glm::vec3 centre, float reach) {
        obstacles.clear();
        for (const entt::entity entity : find(centre - reach, centre + reach)) {
            const auto [collider, pose] = registry.get<Collider, Transform>(entity);
            if (!registry.all_of<Character>(entity) &&
                separation(collider.shape, pose, centre).distance <= reach) {
                obstacles.push_back({.shape = collider.shape,
                                     .pose = pose,
                                     .pushable = has_mass(registry.try_get<RigidBody>(entity)),
                                     .entity = entity});
            }
        }
    }

    void push_obstacle(const Obstacle& obstacle, const Gait& gait, float dt) {
        const Ray& press = *obstacle.pressed;
        const glm::vec3 velocity = registry.get<Binding>(obstacle.entity).known.state.motion.linear;
        const float lacking = gait.push_speed - glm::dot(velocity, press.direction);
        const float impulse =
            std::min(lacking * registry.get<RigidBody>(obstacle.entity).mass, gait.push_force * dt);
        if (impulse > 0) {
            // Push at the height of the obstacle's centre, so that it slides rather than topples.
            glm::vec3 point = press.at(press.length);
            point.y = obstacle.pose.position.y;
            bodies.push(obstacle.entity, press.direction * impulse, point);
        }
    }

    entt::registry& registry;
    Bodies bodies;
    std::vector<entt::entity> found;
    std::vector<entt::entity> within;
    std::vector<Obstacle> obstacles;
};

Physics::Physics(entt::registry& registry, std::unique_ptr<Engine> engine)
    : state_{std::make_unique<State>(registry, std::move(engine))} {}

Physics::~Physics() = default;

void Physics::step(Step& step) {
    state_->bodies.update();
    for (const entt::entity entity : step.view<Character, Gait, Motion, Binding>()) {
        state_->move_character(entity, step);
    }
    if (!step.replaying()) {
        state_->bodies.simulate(step.dt());
    }
}

std::optional<Hit> Physics::cast(const Ray& ray, const std::function<bool(entt::entity)>& accept) {
    const auto rank = [](const Hit& hit) {
        return std::tie(hit.distance, hit.normal.x, hit.normal.y, hit.normal.z);
    };
    const glm::vec3 end = ray.at(ray.length);
    std::optional<Hit> first;
    // Take the scratch list away for now, because `accept` may make queries of its own.
    std::vector<entt::entity> nearby = std::move(state_->found);
    state_->bodies.find(glm::min(ray.origin, end) - ray.radius,
                        glm::max(ray.origin, end) + ray.radius, nearby);
    for (const entt::entity entity : nearby) {
        const auto [collider, pose] = state_->registry.get<Collider, Transform>(entity);
        const auto touch = kit::cast(collider.shape, pose, ray);
        if (touch && (!accept || accept(entity))) {
            const Hit hit{entity, touch->distance, touch->normal};
            first = std::ranges::min(hit, first.value_or(hit), {}, rank);
        }
    }
    state_->found = std::move(nearby);
    return first;
}

std::span<const entt::entity> Physics::within(glm::vec3 point, float radius) {
    state_->within.clear();
    for (const entt::entity entity : state_->find(point - radius, point + radius)) {
        const auto [collider, pose] = state_->registry.get<Collider, Transform>(entity);
        if (separation(collider.shape, pose, point).distance <= radius) {
            state_->within.push_back(entity);
        }
    }
    return state_->within;
}

void Physics::push(entt::entity entity, glm::vec3 impulse, glm::vec3 point) {
    state_->bodies.push(entity, impulse, point);
}

} // namespace entangle::kit
