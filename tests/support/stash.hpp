#pragma once

#include "support/game.hpp"

#include <map>
#include <random>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <variant>

// Components with collections. A kept recording depends on them, so they must not change.

namespace entangle::test {

struct Ware {
    std::uint16_t kind = 0;
    std::uint8_t count = 0;
    std::uint8_t wear = 0;
    bool operator==(const Ware&) const = default;
};
struct Tile {
    std::int16_t x = 0;
    std::int16_t y = 0;
    auto operator<=>(const Tile&) const = default;
};
struct Quest {
    std::string title;
    std::vector<std::uint8_t> steps;
    entt::entity giver = entt::null;
    bool operator==(const Quest&) const = default;
};

/// Every kind of collection.
struct Stash {
    std::vector<Ware> wares;
    std::vector<Quest> quests;
    std::map<std::string, int> scores;
    std::unordered_map<std::uint32_t, Ware> by_serial;
    std::map<entt::entity, std::uint8_t> grudges;
    std::set<Tile> explored;
    std::unordered_set<entt::entity> friends;
    std::variant<std::monostate, Tile, Quest, entt::entity> order;
    bool operator==(const Stash&) const = default;
};

struct Terrain {
    std::array<std::uint8_t, std::size_t{32} * 32 * 32> cells{};
};

/// Has a `Stash`, and may have a `Terrain`.
inline constexpr ArchetypeId depot{110};

void describe_stash(SchemaBuilder& types);
/// The game's schema with the depot. A `Stash` is a message too.
Schema stash_schema();

/// Differs with the number in every field.
Stash stash_sample(int number, entt::entity named);
Ware random_ware(std::mt19937& random);
/// Adds, changes, moves or removes an element of one collection.
void rummage(Stash& stash, std::span<const entt::entity> entities, std::mt19937& random);

} // namespace entangle::test
