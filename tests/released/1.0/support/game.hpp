#pragma once

// The small game that most tests play.

#include "wire.hpp"

#include <entangle/entangle.hpp>
#include <entangle/testing.hpp>

#include <glm/glm.hpp>

#include <algorithm>
#include <deque>
#include <string>

namespace released {

struct Position {
    glm::vec3 value{0};
};
struct Health {
    int points = 100;
};
struct Target {
    entt::entity entity = entt::null;
};
/// Waits for the entity that it names.
struct Leash {
    entt::entity holder = entt::null;
};
struct Cargo {
    Buffer bytes;
};
struct Score {
    int goals = 0;
};
/// A local component that rolls back.
struct Pedometer {
    std::int64_t steps = 0;
};

struct Stick {
    float push = 0;
    bool fire = false;
};
/// An input that is never repeated.
struct Horn {
    bool blowing = false;
};

/// Reliable and ordered.
struct Chat {
    int number = 0;
    entt::entity subject = entt::null;
    Buffer attachment{};
};
/// Reliable and unordered.
struct Notice {
    int number = 0;
};
/// Unreliable.
struct Ping {
    int number = 0;
};
/// On the timeline.
struct Bang {
    std::int64_t tick = 0;
};

enum class Kind : std::uint8_t {
    pawn = 1, ///< Has a `Position` and `Health`.
    note,     ///< Has `Health`, and may have a `Target`, a `Leash` and `Cargo`.
    rocket,
    tower, ///< Stays frozen out of view.
    ball,  ///< Any client may predict it.
    spark, ///< Lives for `spark_ticks`.
    decal, ///< Local.
};

inline constexpr std::uint32_t spark_ticks = 20;
inline constexpr std::size_t max_cargo = 50'000;
/// In metres a second. A tick's travel is a whole number of centimetres.
inline constexpr float pawn_speed = 6;

enum class Sight : std::uint8_t { unlimited, by_distance };

SchemaBuilder game_types(Sight sight = Sight::unlimited);
Schema game_schema(Sight sight = Sight::unlimited);

inline Position at(float x, float y = 0, float z = 0) {
    return {{x, y, z}};
}

/// Moves each driven pawn along X.
void move_pawns(Step& step);

/// Copies of the events of many updates.
class Journal {
public:
    struct Entry {
        Event::Kind kind{};
        ClientId client{};
        entt::entity entity = entt::null;
        entt::id_type type = 0;
        Error error;
        Buffer ticket;
    };

    void take(std::span<const Event> events);
    [[nodiscard]] int count(Event::Kind kind) const;
    /// The newest of that kind, or a blank entry.
    [[nodiscard]] Entry last(Event::Kind kind) const;

    std::vector<Chat> chats;

private:
    std::vector<Entry> entries_;
};

using Player = testing::Harness::Player;

/// A harness that keeps a journal for the server and for each player.
class Match : public testing::Harness {
public:
    explicit Match(ServerSettings settings = {}, const Schema& schema = game_schema());

    /// Adds a player, who has yet to connect.
    Player& invite(LinkFaults faults = {}, ClientSettings settings = {});
    /// Adds a player, and runs until the player has the world.
    Player& join(LinkFaults faults = {}, ClientSettings settings = {});
    /// Runs for long enough that a good link delivers all, and the clients draw it.
    void settle() { run(90); }
    /// Runs until the player is disconnected, and gives the cause; `none` if that never happens.
    Cause end_of(Player& player);

    [[nodiscard]] Journal& journal_of(const Player& player);
    /// The player's copy of an entity of the server, or null.
    [[nodiscard]] entt::entity copy(const Player& player, entt::entity entity) const;
    [[nodiscard]] bool has(const Player& player, entt::entity entity) const {
        return copy(player, entity) != entt::null;
    }
    [[nodiscard]] Explanation why(const Player& player, entt::entity entity) const {
        return server.explain(player.client.id(), entity).value();
    }

    Journal journal;

private:
    std::deque<std::pair<const Player*, Journal>> journals_;
};

/// Sets the chance of loss in both directions.
void set_loss(Player& player, double loss);

} // namespace released
