#include "kit/controller.hpp"

#include <algorithm>
#include <tuple>

namespace entangle::kit {

namespace {

/// How far a character may stray from its body. Moving the body wakes the props nearby, and a
/// character that followed every tremor of the one it stands on would never let it sleep.
constexpr float character_slack = 0.01F;

/// Ties an entity to its body. It holds what the engine last knew, to notice the game's writes.
struct Binding {
    Transform transform;
    Motion motion;
    bool dynamic = false;
    bool character = false;
};

bool has_mass(const RigidBody* body) {
    return body != nullptr && body->mass > 0;
}

} // namespace

class Physics::State {
public:
    State(entt::registry& registry, std::unique_ptr<Engine> engine)
        : registry_{registry}, engine_{std::move(engine)} {
        registry_.on_destroy<Binding>().connect<&State::release>(*this);
        registry_.on_destroy<Collider>().connect<&State::unbind>(*this);
        registry_.on_destroy<Transform>().connect<&State::unbind>(*this);
    }
    State(const State&) = delete;
    State& operator=(const State&) = delete;

    ~State() {
        registry_.on_destroy<Binding>().disconnect(this);
        registry_.on_destroy<Collider>().disconnect(this);
        registry_.on_destroy<Transform>().disconnect(this);
        registry_.clear<Binding>();
    }

    void step(Step& step) {
        update_bindings();
        for (const entt::entity entity : step.view<Character, Gait, Motion, Binding>()) {
            move_character(entity, step.dt());
        }
        if (!step.replaying()) {
            simulate(step.dt());
        }
    }

    void push(entt::entity entity, glm::vec3 impulse, glm::vec3 point) {
        if (const auto* binding = registry_.try_get<Binding>(entity); binding && binding->dynamic) {
            engine_->push(entity, impulse, point);
        }
    }

    std::optional<Hit> cast(const Ray& ray, const std::function<bool(entt::entity)>& accept) {
        const auto rank = [](const Hit& hit) {
            return std::tie(hit.distance, hit.normal.x, hit.normal.y, hit.normal.z);
        };
        const glm::vec3 end = ray.at(ray.length);
        std::optional<Hit> first;
        for (const entt::entity entity :
             find(glm::min(ray.origin, end) - ray.radius, glm::max(ray.origin, end) + ray.radius)) {
            const auto [collider, pose] = registry_.get<Collider, Transform>(entity);
            const auto touch = kit::cast(collider.shape, pose, ray);
            if (touch && (!accept || accept(entity))) {
                const Hit hit{entity, touch->distance, touch->normal};
                first = std::ranges::min(hit, first.value_or(hit), {}, rank);
            }
        }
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
    void release(entt::registry& /*registry*/, entt::entity entity) { engine_->remove(entity); }
    void unbind(entt::registry& /*registry*/, entt::entity entity) {
        registry_.remove<Binding>(entity);
    }

    std::span<const entt::entity> find(glm::vec3 low, glm::vec3 high) {
        found_.clear();
        engine_->find(low - character_slack, high + character_slack, found_);
        return found_;
    }

    template <typename Tag>
    void unbind_all() {
        for (const entt::entity entity : registry_.view<Tag>()) {
            registry_.remove<Binding>(entity);
        }
    }

    void update_bindings() {
        unbind_all<Despawning>();
        unbind_all<OutOfView>();
        const auto& motions = registry_.storage<Motion>();
        for (auto [entity, binding, pose] : registry_.view<Binding, Transform>().each()) {
            const bool has_motion = binding.dynamic && motions.contains(entity);
            follow(entity, binding, pose, has_motion ? motions.get(entity) : binding.motion);
        }
        for (const entt::entity entity :
             registry_.view<Collider, Transform>(entt::exclude<Binding, Despawning, OutOfView>)) {
            bind(entity);
        }
    }

    void bind(entt::entity entity) {
        const auto [collider, pose] = registry_.get<Collider, Transform>(entity);
        const auto* body = registry_.try_get<RigidBody>(entity);
        const bool dynamic = has_mass(body) && registry_.all_of<Authority>(entity);
        const Motion motion = dynamic ? registry_.get_or_emplace<Motion>(entity) : Motion{};
        engine_->add({{entity, pose, motion},
                      collider.shape,
                      dynamic ? std::optional{*body} : std::nullopt});
        registry_.emplace<Binding>(entity, pose, motion, dynamic,
                                   registry_.all_of<Character>(entity));
    }

    void follow(entt::entity entity, Binding& binding, const Transform& pose, Motion motion) {
        // Turning on the spot changes nothing about an upright capsule.
        const bool moved = binding.character ? distance(pose.position, binding.transform.position) >
                                                   character_slack
                                             : pose != binding.transform;
        if (moved || motion != binding.motion) {
            binding.transform = pose;
            binding.motion = motion;
            engine_->place({entity, pose, motion});
        }
    }

    [[nodiscard]] Controls controls_of(entt::entity entity) const {
        const auto [controls, health] = registry_.try_get<Controls, Health>(entity);
        if (controls != nullptr && (health == nullptr || health->points > 0)) {
            return *controls;
        }
        const glm::quat& facing = registry_.get<Transform>(entity).rotation;
        return {.yaw = 2 * std::atan2(facing.y, facing.w)};
    }

    void move_character(entt::entity entity, float dt) {
        auto [gait, collider, pose, motion, character] =
            registry_.get<Gait, Collider, Transform, Motion, Character>(entity);
        Controller controller{gait, collider.shape, pose, motion, character};
        controller.steer(controls_of(entity), dt);
        gather_obstacles(pose.position, controller.reach(dt));
        controller.advance(obstacles_, dt);
        for (const Obstacle& obstacle : obstacles_) {
            if (obstacle.pressed) {
                shove(obstacle, gait, dt);
            }
        }
        // At rest it still shifts by what rounding will undo, which must not wake the props nearby.
        if (motion.linear != glm::vec3{0}) {
            follow(entity, registry_.get<Binding>(entity), pose, {});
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
        const glm::vec3 velocity = registry_.get<Binding>(obstacle.entity).motion.linear;
        const float lacking = gait.push_speed - glm::dot(velocity, press.direction);
        const float impulse = std::min(lacking * registry_.get<RigidBody>(obstacle.entity).mass,
                                       gait.push_force * dt);
        if (impulse > 0) {
            // At the height of its centre, so that it slides rather than topples.
            glm::vec3 point = press.at(press.length);
            point.y = obstacle.pose.position.y;
            push(obstacle.entity, press.direction * impulse, point);
        }
    }

    void simulate(float dt) {
        moved_.clear();
        engine_->step(dt, moved_);
        for (const BodyState& state : moved_) {
            registry_.get<Binding>(state.entity) = {state.transform, state.motion, true};
            registry_.replace<Transform>(state.entity, state.transform);
            registry_.emplace_or_replace<Motion>(state.entity, state.motion);
        }
    }

    entt::registry& registry_;
    std::unique_ptr<Engine> engine_;
    std::vector<entt::entity> found_;
    std::vector<entt::entity> within_;
    std::vector<Obstacle> obstacles_;
    std::vector<BodyState> moved_;
};

Physics::Physics(entt::registry& registry, std::unique_ptr<Engine> engine)
    : state_{std::make_unique<State>(registry, std::move(engine))} {}

Physics::~Physics() = default;

void Physics::step(Step& step) {
    state_->step(step);
}

void Physics::push(entt::entity entity, glm::vec3 impulse, glm::vec3 point) {
    state_->push(entity, impulse, point);
}

std::optional<Hit> Physics::cast(const Ray& ray, const std::function<bool(entt::entity)>& accept) {
    return state_->cast(ray, accept);
}

std::span<const entt::entity> Physics::within(glm::vec3 point, float radius) {
    return state_->within(point, radius);
}

} // namespace entangle::kit
