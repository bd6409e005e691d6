#pragma once

// A world with rich data, in three patches, for the benchmarks of saves and of mixed clients.

#include "common.hpp"

#include <entangle/link.hpp>

#include <glm/vec3.hpp>

#include <map>

namespace bench::town {

struct Place {
    glm::vec3 value{};
    bool operator==(const Place&) const = default;
};

struct Vitals {
    std::uint16_t health = 100;
    std::uint8_t level = 1;
    /// From `Patch::current` on, and `mana` from `ahead`.
    std::uint8_t hunger = 0;
    std::uint8_t mana = 0;
    bool operator==(const Vitals&) const = default;
};

struct Name {
    std::string text;
    bool operator==(const Name&) const = default;
};

struct Item {
    std::uint16_t kind = 0;
    std::uint8_t count = 0;
    entt::entity maker = entt::null;
};

/// Only for its owner.
struct Pack {
    std::vector<Item> items;
};

struct Home {
    entt::entity house = entt::null;
};

// These two are saved, and never sent.
struct Errand {
    entt::entity goal = entt::null;
    glm::vec3 heading{};
};
struct Grudges {
    std::map<entt::entity, std::int16_t> against;
};

struct Walk {
    std::int8_t east = 0;
    std::int8_t north = 0;
    /// From `Patch::current` on.
    bool sneaks = false;
};

enum class Kind : std::uint8_t { house = 1, chest, villager, player };
enum class Patch : std::uint8_t { behind, current, ahead };

inline constexpr std::uint32_t tick_rate = 30;
inline constexpr Duration tick_length = Duration{std::chrono::seconds{1}} / tick_rate;

[[nodiscard]] entangle::Schema schema_of(Patch patch);

/// The step that clients predict.
void move_players(entangle::Step& step);

/// A server of `Patch::current`. Of ten entities, five are houses, three are chests with a pack,
/// and two are villagers, who walk and have a name, a home, a pack and an errand. Every fourth
/// villager has grudges too.
class Town {
public:
    /// It is empty until it is filled or loaded.
    Town();

    void fill(std::size_t entities);
    /// Gives the client a player at a random place, which sees 60 m far.
    entt::entity add_player(entangle::ClientId client);
    void tick();

    /// How many entities differ from the other town's of the same id, or have none there.
    [[nodiscard]] std::size_t count_differences(const Town& other) const;

    entangle::MemoryNetwork network;
    entt::registry registry;
    entangle::Server server;
    Time now{};

private:
    glm::vec3 anywhere();
    Pack any_pack(std::span<const entt::entity> makers);

    Random random_{1};
    float side_ = 0;
};

} // namespace bench::town
