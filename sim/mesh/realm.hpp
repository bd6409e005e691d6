#pragma once

// A small game for a mesh, in which whatever goes wrong leaves a trace. The tests play it too,
// and their kept world needs its schema to stay as it is.

#include <entangle/entangle.hpp>

#include <glm/vec2.hpp>

#include <map>

namespace sim::realm {

using namespace entangle;

/// The world runs from 0 to this on both axes.
inline constexpr float side = 200;
inline constexpr float pawn_speed = 30;

inline constexpr ArchetypeId pawn{1};
inline constexpr ArchetypeId drifter{2};
/// It has no position.
inline constexpr ArchetypeId trinket{3};
/// It is never sent.
inline constexpr ArchetypeId shadow{4};

struct Position {
    glm::vec2 value{};
};
/// Of a drifter, in a second. It bounces off the world's edges.
struct Heading {
    glm::vec2 value{};
};
struct Purse {
    int coins = 0;
};
struct Presses {
    int count = 0;
};
struct Quarry {
    entt::entity entity = entt::null;
};
/// Only its entity's authority has it.
struct Diary {
    /// By stream: the number of the last gift.
    std::map<std::uint32_t, std::uint32_t> gifts;
    std::uint32_t last_shout = 0;
    std::uint32_t shouts = 0;
};
/// Ghosts have it too, and clients do not.
struct Mood {
    int value = 0;
};
struct Weather {
    int wind = 0;
};

struct Steer {
    glm::vec2 direction{};
    bool press = false;
};

/// To an authority. Each run of a server has a stream, in which the numbers rise.
struct Gift {
    std::uint32_t stream = 0;
    std::uint32_t number = 0;
    int coins = 0;
};
/// From a client.
struct Shout {
    std::uint32_t number = 0;
};
/// To clients.
struct News {
    std::uint32_t stream = 0;
    std::uint32_t number = 0;
};

Schema make_schema(std::uint32_t tick_rate = 60,
                   const std::function<void(SchemaBuilder&)>& more = {});

/// What clients predict, and servers catch up with.
void move(Step& step);

} // namespace sim::realm
