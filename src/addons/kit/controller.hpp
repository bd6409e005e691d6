#pragma once

#include <entangle/kit.hpp>

namespace entangle::kit {

/// A body near a character, as the controller sees it.
struct Obstacle {
    Shape shape;
    Transform pose;
    bool pushable = false;
    /// Set by the controller if the character pushed against the obstacle: from where, and which
    /// way.
    std::optional<Ray> pressed;
    entt::entity entity = entt::null;
};

/// Moves a capsule for one tick. The result depends on the arguments alone, and not on the order of
/// the obstacles, so a client can replay it and get what the server got.
///
/// The capsule's lowest `step_height` is legs: rays that find the ground, and collide with nothing.
class Controller {
public:
    Controller(const Gait& gait, const Shape& capsule, Transform& pose, Motion& motion,
               Character& character);

    /// Turns, accelerates and jumps.
    void steer(const Controls& controls, float dt);
    /// Obstacles further than this from the centre cannot matter to `advance`.
    [[nodiscard]] float reach(float dt) const;
    /// Moves by the velocity, sliding along obstacles and following the ground.
    void advance(std::span<Obstacle> obstacles, float dt);

private:
    struct Contact {
        float depth = 0;
        glm::vec3 normal{0};
        Obstacle* obstacle = nullptr;
    };

    [[nodiscard]] Contact contact_with(Obstacle& obstacle) const;
    void separate(std::span<Obstacle> obstacles, bool fixed_only);
    void resolve(Contact contact);
    [[nodiscard]] std::optional<float> drop_at(std::span<const Obstacle> obstacles,
                                               glm::vec3 offset) const;
    void stand(std::span<const Obstacle> obstacles, float dt);

    const Gait& gait_;
    float radius_;
    float half_height_;
    Transform& pose_;
    glm::vec3& velocity_;
    bool& grounded_;
};

} // namespace entangle::kit
