#include "addons/kit/characters.hpp"
#include "addons/kit/sleep.hpp"
#include "addons/kit/vehicles.hpp"

namespace entangle::kit {

namespace {

glm::vec3 shortened(glm::vec3 vector, float by) {
    const float length = glm::length(vector);
    return length > by ? vector * (1 - by / length) : glm::vec3{0};
}

} // namespace

/// The bodies, and the parts that move them and ask about them.
class Physics::State {
public:
    State(entt::registry& world, std::unique_ptr<Engine> engine, OnWarning on_warning)
        : registry{world}, bodies{world, std::move(engine), std::move(on_warning)} {}

    void apply_drag(const Step& step) {
        // A little more than half a step of the default precision.
        constexpr float least_change = 0.008F;
        for (const entt::entity entity : bodies.awake()) {
            const auto* material = registry.try_get<Material>(entity);
            if (material == nullptr || !std::isnormal(std::max(material->drag, 0.0F))) {
                continue;
            }
            auto [motion, binding] = registry.get<Motion, Binding>(entity);
            const float change = gathered(step, material->drag, least_change);
            const float radius = (binding.bounds.high.y - binding.bounds.low.y) / 2;
            const glm::vec3 level = shortened({motion.linear.x, 0, motion.linear.z}, change);
            motion.linear = {level.x, motion.linear.y, level.z};
            motion.angular = shortened(motion.angular, change / std::min(radius, 1.0F));
        }
    }

    /// A vehicle's springs need short steps, so a long tick is taken in parts. That holds for all
    /// predicted bodies, as a client may not predict the vehicle.
    void simulate(const Step& step) {
        const int parts = bodies.awake().empty()
                              ? 1
                              : std::max(static_cast<int>(std::ceil(step.dt() * 60 - 0.01F)), 1);
        const float dt = step.dt() / static_cast<float>(parts);
        for (int part = 0; part < parts; ++part) {
            vehicles.drive(dt);
            changed.assign(bodies.awake().begin(), bodies.awake().end());
            for (const entt::entity entity : changed) {
                bodies.update(entity);
            }
            bodies.simulate(step, dt);
        }
    }

    void move_platforms(const Step& step) {
        changed.clear();
        for (auto [entity, pose, motion] : step.view<Platform, Transform, Motion>().each()) {
            if (motion == Motion{}) {
                continue;
            }
            pose.position += motion.linear * step.dt();
            if (const float spin = glm::length(motion.angular); spin > 0) {
                pose.rotation = glm::normalize(
                    glm::angleAxis(spin * step.dt(), motion.angular / spin) * pose.rotation);
            }
            changed.push_back(entity);
        }
        for (const entt::entity entity : changed) {
            bodies.update(entity);
        }
    }

    entt::registry& registry;
    Bodies bodies;
    Queries queries{registry, bodies};
    Characters characters{registry, bodies};
    Sleep sleep{registry, bodies};
    Vehicles vehicles{registry, bodies, queries};
    std::vector<entt::entity> changed;
};

Physics::Physics(entt::registry& registry, std::unique_ptr<Engine> engine, OnWarning on_warning)
    : state_{std::make_unique<State>(registry, std::move(engine), std::move(on_warning))} {}

Physics::~Physics() = default;

void Physics::step(Step& step) {
    state_->bodies.update(step);
    if (step.dt() == 0) {
        return;
    }
    state_->characters.walk(step);
    state_->sleep.update(step);
    state_->apply_drag(step);
    state_->simulate(step);
    state_->move_platforms(step);
    state_->characters.ride(step);
}

std::optional<Hit> Physics::cast(const Ray& ray, const std::function<bool(entt::entity)>& accept) {
    return state_->queries.cast(ray, accept);
}

std::span<const entt::entity> Physics::within(glm::vec3 point, float radius) {
    return state_->queries.within(point, radius);
}

void Physics::push(entt::entity entity, glm::vec3 impulse, glm::vec3 point) {
    state_->bodies.push(entity, impulse, point);
}

} // namespace entangle::kit
