#pragma once

#include "addons/kit/queries.hpp"

namespace entangle::kit {

/// Turns what the wheels of the awake vehicles do in a tick into a change of their `Motion`. It
/// keeps nothing from tick to tick, and works with any engine.
class Vehicles {
public:
    Vehicles(entt::registry& registry, Bodies& bodies, Queries& queries)
        : registry_{registry}, bodies_{bodies}, queries_{queries} {}

    void drive(float dt);

private:
    /// A vehicle as the tick found it.
    struct Chassis {
        entt::entity entity = entt::null;
        const Vehicle* settings = nullptr;
        Transform pose;
        Motion motion;
        Inertia inertia;
        Driving driving;
    };

    /// Adds one wheel's effect to `motion`.
    void roll(const Chassis& chassis, const Wheel& wheel, float dt, Motion& motion);
    [[nodiscard]] bool bears(entt::entity ground, const Chassis& chassis) const;

    entt::registry& registry_;
    Bodies& bodies_;
    Queries& queries_;
    std::vector<std::pair<entt::entity, Motion>> outcomes_;
};

} // namespace entangle::kit
