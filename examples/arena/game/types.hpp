#pragma once

// What the server and its clients say to each other. schema.cpp tells Entangle about it.

#include <entangle/kit_dynamics.hpp>

#include <stdexcept>

namespace arena {

namespace kit = entangle::kit;
using entangle::Duration;
using entangle::Time;

inline constexpr std::uint32_t tick_rate = 60;
inline constexpr float view_radius = 30;
/// Enough for the largest pile of crates.
inline constexpr std::size_t max_predicted_nearby = 64;
inline constexpr std::uint32_t default_budget_kbit = 512;

/// The arena's archetypes. Fighters, crates, the ball, cars and lifts are the kit's.
enum class Kind : std::uint8_t { rocket = 1, turret, bot, decal, blast, beam };

enum class Team : std::uint8_t { red, blue };

struct Fighter {
    Team team{};
};

/// A fighter's. A client asks for one by sending it as a message.
struct Name {
    static constexpr std::size_t max_bytes = 64;

    std::string text;
};

/// Only the owner is told, and predicts it.
struct Ammunition {
    static constexpr std::uint8_t max_rockets = 6;

    std::uint8_t rockets = max_rockets;
    /// Ticks until the next shot, and until the next rocket is loaded.
    std::uint8_t cooldown = 0;
    std::uint8_t reload = 0;
};

struct Rocket {
    entt::entity shooter = entt::null;
};

struct Turret {
    entt::entity target = entt::null;
};

struct Score {
    std::uint32_t red = 0;
    std::uint32_t blue = 0;
};

/// A fighter's second input, beside the kit's Controls.
struct Trigger {
    float pitch = 0;
    bool rocket = false;
    bool rail = false;
    /// Gets into the nearest car, or out again.
    bool board = false;
};

/// All that a person or a bot asks of a fighter.
struct Orders {
    kit::Controls controls;
    Trigger trigger;
    /// It counts while the fighter is at the wheel.
    kit::Driving driving;

    void aim_along(glm::vec3 direction);
};

/// To clients: a rocket exploded.
struct Blast {
    glm::vec3 position{0};
};

/// To clients: someone else fired the rail gun.
struct Beam {
    glm::vec3 from{0};
    glm::vec3 to{0};
};

/// To the server: send me at most this much.
struct BudgetRequest {
    std::uint32_t kbit_per_second = default_budget_kbit;
};

/// Bytes for each send.
constexpr std::size_t budget_of(std::uint32_t kbit_per_second) {
    return std::size_t{kbit_per_second} * 1000 / 8 / tick_rate;
}

/// The types that both sides share. Each adds its own local archetypes, then builds the schema.
[[nodiscard]] entangle::SchemaBuilder shared_types();

/// Thrown for what ends the program; `main` shows its message.
struct Failure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline void require(const entangle::Result<>& result) {
    if (!result) {
        throw Failure{result.error().message};
    }
}

template <typename T>
T require(entangle::Result<T> result) {
    if (!result) {
        throw Failure{result.error().message};
    }
    return *std::move(result);
}

} // namespace arena
