#pragma once

#include "common.hpp"

#include <glm/vec2.hpp>
#include <glm/vec3.hpp>

/// A small game for the prediction benchmarks: a player runs, jumps and fires among drones.
namespace bench::shooter {

inline constexpr std::uint32_t tick_rate = 60;

enum class Kind : std::uint8_t { player = 1, rocket, drone };

struct Place {
    glm::vec3 value{};
};
struct Velocity {
    glm::vec3 value{};
};
struct Weapon {
    std::uint8_t cooldown = 0;
};

struct Controls {
    glm::vec2 run{};
    bool jump = false;
    bool fire = false;
    /// A point on the line of fire.
    glm::vec3 aim{};
};

/// On the server: the drone circles the origin.
struct Orbit {
    float radius = 0;
    float speed = 0;
    float phase = 0;
};

entangle::Schema make_schema();

/// The systems that both sides run. Returns whether a player fired.
bool play(entangle::Step& step);
void fly_drones(entangle::Step& step);
Place place_in_orbit(const Orbit& orbit, double seconds);

} // namespace bench::shooter
