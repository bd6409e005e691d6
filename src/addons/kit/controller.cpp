#include "addons/kit/controller.hpp"

#include <algorithm>
#include <cmath>

namespace entangle::kit {

namespace {

constexpr glm::vec3 up{0, 1, 0};
constexpr float max_fall_speed = 55;
constexpr float max_substeps = 32;
constexpr int max_contacts = 4;
constexpr int axis_bisections = 8;
/// Overlaps this shallow are left alone.
constexpr float slop = 1e-4F;
/// A step is mounted at this multiple of the running speed, so that the body does not pop up.
constexpr float climb_rate = 1.5F;

glm::vec2 at_most(glm::vec2 vector, float limit) {
    const float length = glm::length(vector);
    return length > limit ? vector * (limit / length) : vector;
}

} // namespace

Controller::Controller(const Gait& gait, const Shape& capsule, Transform& pose, Motion& motion,
                       Character& state)
    : gait_{gait},
      radius_{capsule.radius},
      half_height_{capsule.half_extents.y + capsule.radius},
      pose_{pose},
      velocity_{motion.linear},
      grounded_{state.grounded} {}

void Controller::steer(const Controls& controls, float dt) {
    pose_.rotation = glm::angleAxis(controls.yaw, up);
    if (grounded_ && controls.jump) {
        velocity_.y = std::max(velocity_.y, gait_.jump_speed);
    }
    grounded_ = grounded_ && velocity_.y <= 0;

    const glm::vec2 wanted = at_most(controls.move, 1) * gait_.speed;
    const float acceleration = grounded_ ? gait_.acceleration : gait_.air_acceleration;
    const glm::vec2 change =
        at_most(wanted - glm::vec2{velocity_.x, velocity_.z}, acceleration * dt);
    velocity_.x += change.x;
    velocity_.z += change.y;
    velocity_.y = grounded_ ? 0 : std::max(velocity_.y - gait_.gravity * dt, -max_fall_speed);
}

float Controller::reach(float dt) const {
    return half_height_ + gait_.step_height + radius_ + glm::length(velocity_) * dt;
}

void Controller::advance(std::span<Obstacle> obstacles, float dt) {
    // Half a radius at a time, so that no wall is too thin.
    const float needed = std::ceil(glm::length(velocity_) * dt / (radius_ / 2));
    const float substeps = needed > 1 ? std::min(needed, max_substeps) : 1;
    for (int i = 0; i < static_cast<int>(substeps); ++i) {
        pose_.position += velocity_ * (dt / substeps);
        separate(obstacles, false);
        // Fixed obstacles are resolved last, so that no prop squeezes a character through a wall.
        separate(obstacles, true);
        stand(obstacles, dt / substeps);
    }
}

// The distance to a convex shape is convex along the capsule's axis, so its slope leads to the
// nearest point.
Controller::Contact Controller::contact_with(Obstacle& obstacle) const {
    float high = half_height_ - radius_;
    float low = std::min(high, gait_.step_height - high);
    Separation nearest;
    for (int i = 0; i < axis_bisections; ++i) {
        const float middle = (low + high) / 2;
        nearest = obstacle.separation_of(pose_.position + up * middle);
        if (nearest.distance - (high - middle) > radius_) {
            return {};
        }
        (nearest.normal.y > 0 ? high : low) = middle;
    }
    return {radius_ - nearest.distance, nearest.normal, &obstacle};
}

/// Resolves the deepest contact first. Ties go by the normal, so the obstacles' order never
/// matters.
void Controller::separate(std::span<Obstacle> obstacles, bool fixed_only) {
    const auto rank = [](const Contact& contact) {
        return std::tuple{contact.depth, contact.normal.x, contact.normal.y, contact.normal.z,
                          contact.obstacle != nullptr && !contact.obstacle->pushable};
    };
    for (int i = 0; i < max_contacts; ++i) {
        Contact deepest;
        for (Obstacle& obstacle : obstacles) {
            if (!fixed_only || !obstacle.pushable) {
                deepest = std::ranges::max(deepest, contact_with(obstacle), {}, rank);
            }
        }
        if (deepest.depth <= slop) {
            return;
        }
        resolve(deepest);
    }
}

void Controller::resolve(Contact contact) {
    const glm::vec3 sideways{contact.normal.x, 0, contact.normal.z};
    const float steepness = glm::length(sideways);
    const bool is_wall = steepness > 0.2F;
    if (grounded_ && is_wall) {
        // On foot only the legs climb, or the round bottom would ride up ledges and cliffs.
        contact.depth = std::min(contact.depth / steepness, radius_);
        contact.normal = sideways / steepness;
    }
    pose_.position += contact.normal * contact.depth;

    float closing = -glm::dot(velocity_, contact.normal);
    if (contact.obstacle->pushable && is_wall && glm::dot(velocity_, sideways) < 0) {
        contact.obstacle->pressed = Ray{pose_.position, -sideways / steepness, radius_};
        // The obstacle is about to give way, so keep enough speed to follow it.
        closing -= grounded_ ? gait_.push_speed : 0;
    }
    velocity_ += contact.normal * std::max(closing, 0.0F);
}

Controller::Footing Controller::footing_at(std::span<const Obstacle> obstacles, glm::vec3 offset,
                                           float reach) const {
    const Ray leg{pose_.position + offset, -up, half_height_ + reach};
    Footing highest;
    for (const Obstacle& obstacle : obstacles) {
        const auto hit = obstacle.touch_of(leg);
        if (!hit || hit->normal.y < gait_.min_ground_normal) {
            continue;
        }
        const float drop = hit->distance - half_height_;
        const bool is_higher = highest.obstacle == nullptr || drop < highest.drop ||
                               (drop == highest.drop && obstacle.carries);
        if (drop >= -gait_.step_height - radius_ / 2 && is_higher) {
            highest = {drop, &obstacle};
        }
    }
    return highest;
}

Controller::Footing Controller::footing(std::span<const Obstacle> obstacles, float reach) const {
    // The outer legs serve when the middle one is over an edge or a gap.
    const float spread = radius_ * 0.6F;
    Footing found;
    for (const glm::vec3 offset :
         {glm::vec3{0}, {spread, 0, 0}, {-spread, 0, 0}, {0, 0, spread}, {0, 0, -spread}}) {
        found = found.obstacle != nullptr ? found : footing_at(obstacles, offset, reach);
    }
    return found;
}

const Obstacle* Controller::ground(std::span<const Obstacle> obstacles) const {
    return footing(obstacles, gait_.step_height).obstacle;
}

/// Finds the ground under the capsule, and moves the feet toward it at a limited speed.
void Controller::stand(std::span<const Obstacle> obstacles, float dt) {
    // Reaching further while on the ground keeps the feet on a ramp or stairs that lead down.
    const Footing found =
        velocity_.y <= 0 ? footing(obstacles, grounded_ ? gait_.step_height : 0) : Footing{};
    grounded_ = found.obstacle != nullptr;
    if (grounded_) {
        const float limit = gait_.speed * climb_rate * dt - velocity_.y * dt;
        pose_.position.y -= std::max(-limit, std::min(found.drop, limit));
        velocity_.y = 0;
    }
}

} // namespace entangle::kit
