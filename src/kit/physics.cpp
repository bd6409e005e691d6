#include "kit/bodies.hpp"
#include "kit/controller.hpp"

#include <algorithm>
#include <tuple>

namespace entangle::kit {

class Physics::State {
public:
    State(entt::registry& registry, std::unique_ptr<Engine> engine)
        : registry_{registry}, bodies_{registry, std::move(engine)} {}

    [[nodiscard]] Bodies& bodies() { return bodies_; }

    void step(Step& step) {
        bodies_.update();
        for (const entt::entity entity : step.view<Character, Gait, Motion, Binding>()) {
            move_character(entity, step);
        }
        if (!step.replaying()) {
            bodies_.simulate(step.dt());
        }
    }

    std::optional<Hit> cast(const Ray& ray, const std::function<bool(entt::entity)>& accept) {
        const auto rank = [](const Hit& hit) {
            return std::tie(hit.distance, hit.normal.x, hit.normal.y, hit.normal.z);
        };
        const glm::vec3 end = ray.at(ray.length);
        std::optional<Hit> first;
        // Borrowed, because `accept` may make queries of its own.
        std::vector<entt::entity> nearby = std::move(found_);
        bodies_.find(glm::min(ray.origin, end) - ray.radius, glm::max(ray.origin, end) + ray.radius,
                     nearby);
        for (const entt::entity entity : nearby) {
            const auto [collider, pose] = registry_.get<Collider, Transform>(entity);
            const auto touch = kit::cast(collider.shape, pose, ray);
            if (touch && (!accept || accept(entity))) {
                const Hit hit{entity, touch->distance, touch->normal};
                first = std::ranges::min(hit, first.value_or(hit), {}, rank);
            }
        }
        found_ = std::move(nearby);
        return first;
    }

    std::span<const entt::entity> within(glm::vec3 point, float radius) {
        within_.clear();
        for (const entt::entity entity : find(point - radius, point + radius)) {
            const auto [collider, pose] = registry_.get<Collider, Transform>(entity);
            if (separation(collider.shape, pose, point).distance <= radius) {
                within_.push_back(entity);
            }
        }
        return within_;
    }

private:
    std::span<const entt::entity> find(glm::vec3 low, glm::vec3 high) {
        bodies_.find(low, high, found_);
        return found_;
    }

    [[nodiscard]] Controls controls_of(entt::entity entity) const {
        const auto [controls, health] = registry_.try_get<Controls, Health>(entity);
        if (controls != nullptr && (health == nullptr || health->points > 0)) {
            return *controls;
        }
        const glm::quat& facing = registry_.get<Transform>(entity).rotation;
        return {.yaw = 2 * std::atan2(facing.y, facing.w)};
    }

    void move_character(entt::entity entity, const Step& step) {
        const float dt = step.dt();
        auto [gait, collider, pose, motion, character] =
            registry_.get<Gait, Collider, Transform, Motion, Character>(entity);
        Controller controller{gait, collider.shape, pose, motion, character};
        controller.steer(controls_of(entity), dt);
        gather_obstacles(pose.position, controller.reach(dt));
        controller.advance(obstacles_, dt);
        for (const Obstacle& obstacle : obstacles_) {
            // Rigid bodies do not roll back, so a replay must not push them again.
            if (obstacle.pressed && !step.replaying()) {
                shove(obstacle, gait, dt);
            }
        }
        // At rest it still shifts by what rounding will undo, which must not wake the props nearby.
        if (motion.linear != glm::vec3{0}) {
            bodies_.update(entity);
        }
    }

    // Characters pass through each other: a client cannot know where the others are by now.
    void gather_obstacles(glm::vec3 centre, float reach) {
        obstacles_.clear();
        for (const entt::entity entity : find(centre - reach, centre + reach)) {
            const auto [collider, pose] = registry_.get<Collider, Transform>(entity);
            if (!registry_.all_of<Character>(entity) &&
                separation(collider.shape, pose, centre).distance <= reach) {
                obstacles_.push_back({.shape = collider.shape,
                                      .pose = pose,
                                      .pushable = has_mass(registry_.try_get<RigidBody>(entity)),
                                      .entity = entity});
            }
        }
    }

    void shove(const Obstacle& obstacle, const Gait& gait, float dt) {
        const Ray& press = *obstacle.pressed;
        const glm::vec3 velocity =
            registry_.get<Binding>(obstacle.entity).known.state.motion.linear;
        const float lacking = gait.push_speed - glm::dot(velocity, press.direction);
        const float impulse = std::min(lacking * registry_.get<RigidBody>(obstacle.entity).mass,
                                       gait.push_force * dt);
        if (impulse > 0) {
            // At the height of its centre, so that it slides rather than topples.
            glm::vec3 point = press.at(press.length);
            point.y = obstacle.pose.position.y;
            bodies_.push(obstacle.entity, press.direction * impulse, point);
        }
    }

    entt::registry& registry_;
    Bodies bodies_;
    std::vector<entt::entity> found_;
    std::vector<entt::entity> within_;
    std::vector<Obstacle> obstacles_;
};

Physics::Physics(entt::registry& registry, std::unique_ptr<Engine> engine)
    : state_{std::make_unique<State>(registry, std::move(engine))} {}

Physics::~Physics() = default;

void Physics::step(Step& step) {
    state_->step(step);
}

void Physics::push(entt::entity entity, glm::vec3 impulse, glm::vec3 point) {
    state_->bodies().push(entity, impulse, point);
}

std::optional<Hit> Physics::cast(const Ray& ray, const std::function<bool(entt::entity)>& accept) {
    return state_->cast(ray, accept);
}

std::span<const entt::entity> Physics::within(glm::vec3 point, float radius) {
    return state_->within(point, radius);
}

} // namespace entangle::kit
