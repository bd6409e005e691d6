#include "addons/kit/sleep.hpp"

namespace entangle::kit {

namespace {

/// A body that is slower than this along the ground is nearly still.
constexpr float still_speed = 0.1F;
/// The same up or down, and for its rim. On uneven ground a slab may rock for ever by what one tick
/// of falling gives it.
constexpr float rocking_speed = 0.25F;
/// No rim counts as further out.
constexpr float max_rim = 1.25F;
/// Rounding would lose a much smaller step of `Rest::seconds`.
constexpr float least_rest_step = 0.007F;
/// Bodies this near count as touching.
constexpr float touch_margin = 0.04F;
/// How far below itself a vehicle's wheels are looked for.
constexpr float max_wheel_reach = 2;

} // namespace

bool Sleep::is_moving(entt::entity entity, const Motion& motion) const {
    const Bounds& bounds = registry_.get<Binding>(entity).bounds;
    const glm::vec3 half = (bounds.high - bounds.low) / 2.0F;
    const float rim = std::min(std::max({half.x, half.y, half.z}), max_rim);
    return glm::length(glm::vec2{motion.linear.x, motion.linear.z}) > still_speed ||
           std::max(std::abs(motion.linear.y), glm::length(motion.angular) * rim) > rocking_speed;
}

void Sleep::stir(entt::entity entity) {
    if (stirred_.insert(entity).second) {
        queue_.push_back(entity);
    }
}

bool Sleep::is_stirring(entt::entity entity) const {
    // A sleeper is among the awake bodies only if something has given it a velocity.
    return is_moving(entity, registry_.get<Motion>(entity)) ||
           registry_.get<Rest>(entity).is_asleep();
}

Bounds Sleep::reach_of(entt::entity entity, float dt) const {
    Bounds own = registry_.get<Binding>(entity).bounds;
    if (const auto* car = registry_.try_get<Vehicle>(entity)) {
        for (const Wheel& wheel : car->wheels) {
            own.low.y = std::min(own.low.y, wheel.position.y - car->travel - car->wheel_radius);
        }
    }
    const Bounds now = own.at(registry_.get<Transform>(entity));
    const auto* motion = registry_.try_get<Motion>(entity);
    const glm::vec3 way = motion != nullptr ? motion->linear * dt : glm::vec3{0};
    return {glm::min(now.low, now.low + way), glm::max(now.high, now.high + way)};
}

void Sleep::stir_within(const Bounds& box) {
    const Bounds close = box.grown(touch_margin);
    const bool may_meet_wheels = !registry_.storage<Vehicle>().empty();
    bodies_.find({close.low, close.high + glm::vec3{0, may_meet_wheels ? max_wheel_reach : 0, 0}},
                 found_);
    for (const entt::entity entity : found_) {
        // The engine's bounds are looser, and depend on where the body has been.
        if (!stirred_.contains(entity) && bodies_.is_predicted(entity) &&
            close.overlaps(reach_of(entity, 0))) {
            stir(entity);
        }
    }
}

void Sleep::update(const Step& step) {
    if (registry_.storage<Rest>().empty()) {
        return;
    }
    const float dt = step.dt();
    for (const entt::entity entity : bodies_.awake()) {
        if (is_stirring(entity)) {
            stir(entity);
        }
    }
    for (const auto [entity, driving, binding] : step.view<Driving, Binding>().each()) {
        if (driving.throttle != 0 && bodies_.is_predicted(entity)) {
            stir(entity);
        }
    }
    for (const auto [entity, motion, binding] : step.view<Platform, Motion, Binding>().each()) {
        if (motion != Motion{}) {
            stir_within(reach_of(entity, dt));
        }
    }
    // A character has moved already, and may have left a body that leant on it.
    for (const auto [entity, state, motion, binding] :
         step.view<Character, Motion, Binding>().each()) {
        if (motion.linear != glm::vec3{0} && binding.kind == BodyDetails::Kind::character) {
            stir_within(reach_of(entity, -dt));
        }
    }
    // Only the server knows the props' velocities.
    for (const BodyState& state :
         step.server() != nullptr ? bodies_.moved() : std::span<const BodyState>{}) {
        if (registry_.all_of<Binding>(state.entity) && is_moving(state.entity, state.motion) &&
            !bodies_.is_predicted(state.entity)) {
            stir_within(reach_of(state.entity, dt));
        }
    }
    for (const Bounds& box : bodies_.disturbed()) {
        stir_within(box);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): the queue grows meanwhile.
    for (std::size_t index = 0; index < queue_.size(); ++index) {
        stir_within(reach_of(queue_[index], dt));
    }

    for (const entt::entity entity : queue_) {
        registry_.get<Rest>(entity).seconds = 0;
    }
    for (const entt::entity entity : bodies_.awake()) {
        if (stirred_.contains(entity)) {
            continue;
        }
        auto [rest, motion] = registry_.get<Rest, Motion>(entity);
        rest.seconds =
            std::min(rest.seconds + gathered(step, 1, least_rest_step), Rest::seconds_to_sleep);
        // Rounding must not be what puts a body to sleep, as it would leave the velocity.
        if (rest.seconds > Rest::seconds_to_sleep - 0.002F) {
            rest.seconds = Rest::seconds_to_sleep;
            motion = {};
            queue_.push_back(entity);
        }
    }
    for (const entt::entity entity : queue_) {
        stirred_.erase(entity);
        bodies_.update(entity);
    }
    queue_.clear();
    bodies_.disturbed().clear();
}

} // namespace entangle::kit
