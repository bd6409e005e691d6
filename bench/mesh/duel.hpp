#pragma once

#include "common.hpp"

#include <glm/vec2.hpp>

/// A small game for a border: fighters run along x and shoot, and drones fly in circles.
namespace bench::duel {

inline constexpr std::uint32_t tick_rate = 60;
inline constexpr float run_speed = 6;

enum class Kind : std::uint8_t { fighter = 1, drone };

struct Place {
    glm::vec2 value{};
};
struct Shots {
    std::uint32_t fired = 0;
};
struct Orbit {
    glm::vec2 centre{};
};

struct Controls {
    float run = 0;
    bool fire = false;
    entt::entity target = entt::null;
    /// Where the player saw the target.
    glm::vec2 aim{};
};

/// To the target's authority.
struct Hit {
    std::uint8_t damage = 1;
};

/// What the servers have made of the shots.
struct Verdicts {
    std::uint64_t shots = 0;
    std::uint64_t hits = 0;
    /// Of the shots at ghosts.
    std::uint64_t across = 0;
    std::uint64_t hits_across = 0;
    std::uint64_t hits_across_without_rewind = 0;
    std::uint64_t hits_delivered = 0;
    float worst_error = 0;
};

entangle::Schema make_schema();
/// What clients predict.
void run(entangle::Step& step);
/// That and the rest, for a server's step and for its catching up.
void play(entangle::Step& step, Verdicts& verdicts);

} // namespace bench::duel
