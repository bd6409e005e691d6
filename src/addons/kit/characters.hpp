#pragma once

#include "addons/kit/bodies.hpp"
#include "addons/kit/controller.hpp"

namespace entangle::kit {

/// A copy of a character's `Gait`, which only its owner is sent, for the others that predict it.
struct SharedGait {
    Gait gait;
};

/// Moves a step's characters among the bodies, and with the platforms and vehicles that they ride.
class Characters {
public:
    Characters(entt::registry& registry, Bodies& bodies) : registry_{registry}, bodies_{bodies} {}

    /// Before the bodies move: runs each character's controller.
    void walk(const Step& step);
    /// Afterwards: takes each character along with its platform or its seat.
    void ride(Step& step);

private:
    struct Rider {
        std::uint64_t order = 0;
        entt::entity entity = entt::null;
        /// Its parent is null for a character that rides nothing.
        Attachment on;
        bool is_seated = false;
    };

    [[nodiscard]] Controls controls_of(entt::entity entity) const;
    [[nodiscard]] bool is_solid(entt::entity entity) const;
    [[nodiscard]] std::optional<Attachment> seat_of(entt::entity entity) const;
    void keep_place(entt::entity entity);
    /// Returns the platform that the character ends on, or null.
    entt::entity move(entt::entity entity, const Gait& gait, const Step& step);
    void gather_obstacles(entt::entity self, glm::vec3 centre, float reach);
    void push_obstacle(const Obstacle& obstacle, const Gait& gait, const Step& step);
    [[nodiscard]] glm::vec3 velocity_of(const Obstacle* ground, glm::vec3 point) const;
    void attach(const Rider& rider, Step& step);

    entt::registry& registry_;
    Bodies& bodies_;
    std::vector<Rider> riders_;
    std::vector<entt::entity> found_;
    std::vector<Triangle> triangles_;
    std::vector<Obstacle> obstacles_;
};

} // namespace entangle::kit
