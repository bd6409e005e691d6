#pragma once

// A server and a client that play the simulator's game. Both are deterministic, so datagrams
// recorded in one session are valid again when replayed to a fresh end.

#include "game/game.hpp"
#include "random.hpp"

#include <entangle/link.hpp>

namespace fuzz {

using entangle::Duration;
using entangle::Time;

inline constexpr std::uint32_t tick_rate = 20;
inline constexpr Duration tick_length = Duration{std::chrono::seconds{1}} / tick_rate;

[[nodiscard]] const entangle::Schema& game_schema();

/// The first byte of an input, which picks the settings of both ends and the game's course.
struct Setup {
    unsigned bits = 0;

    [[nodiscard]] bool manual_admission() const { return (bits & 1U) != 0; }
    [[nodiscard]] bool slow_sends() const { return (bits & 2U) != 0; }
    [[nodiscard]] std::size_t max_datagram() const { return (bits & 4U) != 0 ? 200 : 1200; }
    [[nodiscard]] bool plain_view() const { return (bits & 24U) == 24; }
    [[nodiscard]] bool has_bystander() const { return (bits & 224U) == 96; }
    [[nodiscard]] bool low_limits() const { return (bits & 128U) != 0; }
};

/// Changes each collection a little.
void edit_hoard(sim::Hoard& hoard, entt::entity other, sim::Random& random);
/// Gives an entity, at random, a component or a new value for one.
void add_random_components(entt::handle entity, entt::entity other, sim::Random& random);

/// A server whose world changes at random, and which answers what clients send.
class ServerEnd {
public:
    ServerEnd(entangle::Transport& transport, Setup setup,
              const entangle::Schema& schema = game_schema());

    void update(Time now);

    entt::registry registry;
    entangle::Server server;

private:
    void answer(const entangle::Event& event);
    void change_world();
    [[nodiscard]] entt::entity pick();

    sim::Random random_;
};

/// A client that plays at random.
class ClientEnd {
public:
    ClientEnd(entangle::Transport& transport, Setup setup);

    void update(Time now);

    entt::registry registry;
    entangle::Client client;

private:
    sim::Random random_;
};

} // namespace fuzz
