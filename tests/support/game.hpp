#pragma once

#include <entangle/entangle.hpp>

#include <glm/vec3.hpp>

/// A small game that uses each feature of the library once.
namespace entangle::test {

struct Position {
    glm::vec3 value{};
};
struct Velocity {
    glm::vec3 value{};
};
struct Health {
    int points = 0;
};
struct Label {
    std::string text;
};
struct Shield {};
struct Target {
    entt::entity entity = entt::null;
};
/// Waits for its reference.
struct Leash {
    entt::entity entity = entt::null;
};
/// For the owner only.
struct Ammo {
    int rounds = 0;
};
/// For all but the owner.
struct Bounty {
    int gold = 0;
};
/// Sent once.
struct Skin {
    int number = 0;
};
/// Never registered.
struct Trail {
    int length = 0;
};

struct Controls {
    std::int8_t run = 0;
    std::uint8_t fire = 0;
};

struct Words {
    int number = 0;
    std::string text;
    entt::entity about = entt::null;
};
/// Reliable and ordered.
struct Chat : Words {};
/// Reliable and unordered.
struct Notice : Words {};
/// Unreliable.
struct Ping : Words {};
/// Released on the interpolated timeline.
struct Bang : Words {};

enum class Kind : std::uint8_t {
    crate = 1, ///< Has no position, so distance never hides it.
    mover,
    statue, ///< Frozen out of view.
    pawn,
    rocket,
    ball,  ///< Predictable.
    decal, ///< Local.
    extra, ///< Free for a test to register.
};

inline constexpr entt::entity nobody = entt::null;
inline constexpr Duration tick_length = Duration{std::chrono::seconds{1}} / 60;
inline constexpr std::size_t max_text = 100'000;
inline constexpr float run_speed = 5.3F;
inline constexpr float rocket_speed = 20;

/// The game's schema, with whatever `extend` adds. Ids from 100 up are free.
Schema game_schema(const std::function<void(SchemaBuilder&)>& extend = {});
/// The schema of just what `describe` registers, which must be valid.
Schema schema_of(const std::function<void(SchemaBuilder&)>& describe);

/// The game's step: controls set a pawn's velocity and fire rockets, and velocity moves things.
void play(Step& step);

/// Text that does not compress, and differs with the seed.
std::string noise(std::size_t length, std::uint32_t seed = 1);

} // namespace entangle::test
