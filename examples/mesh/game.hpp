#pragma once

// Players and merchants walk about, pick coins up, drop them and pay each other. Nothing here knows
// how many servers there are.

#include <entangle/entangle.hpp>

#include <glm/vec2.hpp>

#include <random>

namespace coins {

inline constexpr float side = 400;
inline constexpr float view_radius = 30;
inline constexpr int merchants = 400;
inline constexpr int coins_on_the_ground = 600;
inline constexpr int merchants_coins = 10;
inline constexpr int all_coins = merchants * merchants_coins + coins_on_the_ground;

inline constexpr entangle::ArchetypeId player{1};
inline constexpr entangle::ArchetypeId merchant{2};
inline constexpr entangle::ArchetypeId pile{3};

struct Position {
    glm::vec2 value{};
};
struct Purse {
    int coins = 0;
};
/// Where a merchant is going. No client is sent it, but it travels between servers.
struct Errand {
    glm::vec2 goal{};
};
struct Stick {
    glm::vec2 tilt{};
};

/// To a pile's authority. Of two that reach for it from different servers, the first gets it.
struct Reach {
    entt::entity taker = entt::null;
};
/// To a purse's authority.
struct Payment {
    int coins = 0;
};

entangle::Schema make_schema();

/// What clients predict.
void walk(entangle::Step& step);

/// The rest of the server's game.
class Economy {
public:
    void populate(entangle::Server& server);
    void take_events(entangle::Server& server);
    /// The part of `run` that an entity catches up with after a hand-off.
    void move(entangle::Step& step) const;
    void run(entangle::Step& step);

    /// While set, only players move, and nobody deals.
    bool is_resting = false;

private:
    /// Reaches for the nearest pile, or pays the nearest purse. Either may be a ghost.
    void deal(entangle::Server& server, entt::entity dealer);
    glm::vec2 anywhere();
    bool chance(float probability) { return std::bernoulli_distribution{probability}(random_); }

    std::mt19937 random_{std::random_device{}()};
};

} // namespace coins
