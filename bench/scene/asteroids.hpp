#pragma once

#include "scene/model.hpp"

#include <glm/gtc/quaternion.hpp>

namespace bench {

/// Spinning bodies that bounce off each other in a ball, with the figures of KinematicSoup's public
/// transform benchmark. It knows no registry.
class Asteroids {
public:
    static constexpr std::uint32_t tick_rate = 60;

    struct Body {
        glm::dvec3 position{};
        glm::dquat rotation{};
        glm::dvec3 velocity{};
        /// Along the axis, in radians a second.
        glm::dvec3 spin{};
        double radius = 0;
        /// What the body returns to after a bounce.
        double speed = 0;
    };

    explicit Asteroids(std::uint32_t seed);

    void step();
    [[nodiscard]] const std::vector<Body>& bodies() const { return bodies_; }

private:
    glm::dvec3 draw_direction();
    glm::dvec3 draw_spin();
    void bounce(Body& one, Body& other);

    Random random_;
    std::vector<Body> bodies_;
};

} // namespace bench
