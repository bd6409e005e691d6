#pragma once

// A game whose every value follows from a number that is sent with it, so that a client on any
// platform can check all that it receives, and the server all inputs.

#include <entangle/entangle.hpp>

#include <glm/gtc/quaternion.hpp>

namespace crossplay {

/// One field of each kind, and too many bits for a short record.
struct Sample {
    std::uint32_t seed = 0;
    std::int64_t wide = 0;
    glm::vec3 position{};
    double exact = 0;
    float yaw = 0;
    glm::quat turn{1, {0, 0, 0}};
    std::string text;
    std::vector<std::int16_t> list;
};

/// Names the entity whose id is one less.
struct Neighbour {
    entt::entity entity = entt::null;
};

/// Predicted by its owner with no input, so that any rollback is a difference in arithmetic.
struct Orbit {
    glm::vec3 position{7, 0, 1};
    glm::vec3 velocity{0, 3, 0.5F};
};

/// An input, and a message.
struct Echo : Sample {};
struct Letter : Sample {};

enum class Kind : std::uint8_t { exhibit = 1, planet };

inline constexpr std::size_t exhibits = 100;
/// What each client checks and sends before it leaves.
inline constexpr std::size_t wanted_states = 20'000;
inline constexpr std::uint32_t wanted_letters = 50;
inline constexpr std::chrono::seconds time_limit{120};

[[nodiscard]] entangle::Schema make_schema();
[[nodiscard]] Sample sample_for(std::uint32_t seed);
/// Whether the sample is that of its seed, as closely as the schema asks.
[[nodiscard]] bool is_sound(const Sample& sample);
void play(entangle::Step& step);

/// Calls `update(now)` in real time until it returns true. Returns false at the time limit.
bool run_until(const std::function<bool(entangle::Time)>& update);

/// Each returns whether all was right.
bool serve(std::size_t clients);
bool join(std::uint16_t port, const std::string& fingerprint);

} // namespace crossplay
