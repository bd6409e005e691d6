#pragma once

#include "addons/kit/geometry.hpp"

namespace entangle::kit {

/// How a predicted body yields to an impulse. The kit changes its `Motion` itself, since a velocity
/// that only the engine held would not roll back.
class Inertia {
public:
    /// Anything but a sphere counts as the box of its bounds, as in Bullet.
    Inertia(float mass, const Bounds& bounds, bool is_sphere) : mass_{mass} {
        const glm::vec3 squares = (bounds.high - bounds.low) * (bounds.high - bounds.low);
        const glm::vec3 of_box = (squares.x + squares.y + squares.z - squares) * (mass / 12);
        moments_ = glm::max(is_sphere ? squares * (mass / 10) : of_box, mass * 1e-6F);
    }

    void apply(const Transform& pose, Motion& motion, glm::vec3 impulse, glm::vec3 point) const {
        motion.linear += impulse / mass_;
        motion.angular += spin_from(pose, glm::cross(point - pose.position, impulse));
    }

    /// The impulse that changes the speed of a point by one, in that direction.
    [[nodiscard]] float mass_at(const Transform& pose, glm::vec3 point, glm::vec3 direction) const {
        const glm::vec3 moment = glm::cross(point - pose.position, direction);
        return 1 / (1 / mass_ + glm::dot(moment, spin_from(pose, moment)));
    }
    [[nodiscard]] float mass() const { return mass_; }

private:
    [[nodiscard]] glm::vec3 spin_from(const Transform& pose, glm::vec3 moment) const {
        return pose.rotation * (glm::conjugate(pose.rotation) * moment / moments_);
    }

    float mass_;
    glm::vec3 moments_{0};
};

} // namespace entangle::kit
