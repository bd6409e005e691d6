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
    enum class Errand : std::uint8_t { roam, car, ball, lift, hill };

    float between(float low, float high);
    void choose_errand();
    /// Where the errand leads, if the bot can see that.
    [[nodiscard]] std::optional<glm::vec3> find_goal(const entt::registry& registry,
                                                     glm::vec3 from) const;
    void walk(glm::vec3 position, Orders& orders);
    void drive(const kit::Transform& car, Orders& orders);

    std::mt19937 random_;
    Errand errand_{};
    glm::vec3 goal_{0};
    glm::vec3 last_position_{0};
    int patience_ = 0;
    int ticks_stuck_ = 0;
    int ticks_backing_ = 0;
    /// The server's answer to `Trigger::board` takes a while.
    int ticks_until_boarding_ = 0;
};

} // namespace arena
