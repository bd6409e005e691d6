#pragma once

#include "common.hpp"

#include <glm/vec3.hpp>

#include <limits>

namespace bench {

// What the scenes and traces replicate.

struct Position {
    glm::vec3 value{};
};
struct Yaw {
    float radians = 0;
};
struct Health {
    std::uint8_t points = 0;
};
/// A player's input, and the predicted component that follows it. Both are in radians a second.
struct Wheel {
    float turn = 0;
};
struct Steering {
    float turn = 0;
};

inline constexpr entangle::ArchetypeId body_archetype{1};
inline constexpr entangle::ArchetypeId shot_archetype{2};
inline constexpr std::uint32_t scene_rate = 30;
inline constexpr Duration scene_tick = Duration{1s} / scene_rate;
inline constexpr std::size_t warm_up_ticks = 60;
inline constexpr float position_step = 0.01F;
inline constexpr unsigned yaw_bits = 10;
/// The view radius of a client that sees everything.
inline constexpr double unlimited = std::numeric_limits<double>::infinity();

struct SchemaChoices {
    /// Clients see only what is near their viewpoints.
    bool spatial = false;
    bool health = true;
    /// Bodies are sent at every tick within 25 m, every second within 50 m, and every fourth
    /// beyond.
    bool intervals = false;
    /// There are shots too, which have only a position.
    bool shots = false;
    /// Clients present the position and the yaw.
    bool interpolated = false;
    /// Clients may steer a body each.
    bool players = false;
};

entangle::Schema body_schema(SchemaChoices choices,
                             const std::function<void(entangle::SchemaBuilder&)>& more = {});

/// One entity, unquantised.
struct State {
    glm::vec3 position{};
    float yaw = 0;
    std::optional<std::uint8_t> health;
};

/// The benchmark's own record of the world, which the library never touches.
struct Truth {
    std::vector<entangle::NetRef> refs;
    std::vector<State> states;
};

/// What one client is meant to see.
struct Sight {
    glm::vec3 centre{};
    double radius = unlimited;
};

} // namespace bench
