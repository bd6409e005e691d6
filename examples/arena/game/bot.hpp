#pragma once

#include "game/types.hpp"

#include <random>

namespace arena {

/// Plays a fighter from what a registry holds, which may be the server's or a client's.
class Brain {
public:
    explicit Brain(std::uint32_t seed = 1) : random_{seed} {}

    /// Call it once a tick.
    [[nodiscard]] Orders think(const entt::registry& registry, entt::entity self);

private:
    float between(float low, float high);
    void roam(glm::vec3 position, Orders& orders);

    std::mt19937 random_;
    glm::vec2 goal_{0};
    glm::vec3 last_position_{0};
    int patience_ = 0;
    int ticks_stuck_ = 0;
};

} // namespace arena
