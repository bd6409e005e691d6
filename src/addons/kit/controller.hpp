#pragma once

#include "addons/kit/geometry.hpp"

#include <entangle/kit.hpp>

namespace entangle::kit {

/// A body near a character, or one of its triangles, as the controller sees it.
struct Obstacle {
    Shape shape;
    Transform pose;
    /// It replaces the shape and the pose.
    std::optional<Triangle> triangle;
    bool pushable = false;
    /// The obstacle is a platform.
    bool carries = false;
    /// Set by the controller if the character pushed against the obstacle: from where, and which
    /// way.
    std::optional<Ray> pressed;
    entt::entity entity = entt::null;

    [[nodiscard]] Separation separation_of(glm::vec3 point) const {
        return triangle ? separation(*triangle, point) : separation(shape, pose, point);
    }
    [[nodiscard]] std::optional<Touch> touch_of(const Ray& ray) const {
        return triangle ? cast(*triangle, ray) : cast(shape, pose, ray);
    }
};

/// Moves a capsule for one tick. The result depends on the arguments alone, and not on the order of
/// the obstacles, so a client can replay it and get what the server got.
///
/// The capsule's lowest `step_height` is legs: rays that find the ground, and collide with nothing.
class Controller {
public:
    Controller(const Gait& gait, const Shape& capsule, Transform& pose, Motion& motion,
               Character& state);

    /// Turns, accelerates and jumps.
    void steer(const Controls& controls, float dt);
    /// Obstacles further than this from the centre cannot matter to `advance`.
    [[nodiscard]] float reach(float dt) const;
    /// Moves by the velocity, sliding along obstacles and following the ground.
    void advance(std::span<Obstacle> obstacles, float dt);
    /// What is under the feet, up to a step below them; or null.
    [[nodiscard]] const Obstacle* ground(std::span<const Obstacle> obstacles) const;

private:
    struct Contact {
        float depth = 0;
        glm::vec3 normal{0};
        Obstacle* obstacle = nullptr;
    };

    struct Footing {
        /// How far below the feet; negative if above them.
        float drop = 0;
        const Obstacle* obstacle = nullptr;
    };

    [[nodiscard]] Contact contact_with(Obstacle& obstacle) const;
    void separate(std::span<Obstacle> obstacles, bool fixed_only);
    void resolve(Contact contact);
    [[nodiscard]] Footing footing_at(std::span<const Obstacle> obstacles, glm::vec3 offset,
                                     float reach) const;
    /// `reach` is how far below the feet to look.
    [[nodiscard]] Footing footing(std::span<const Obstacle> obstacles, float reach) const;
    void stand(std::span<const Obstacle> obstacles, float dt);

    const Gait& gait_;
    float radius_;
    float half_height_;
    Transform& pose_;
    glm::vec3& velocity_;
    bool& grounded_;
};

} // namespace entangle::kit
