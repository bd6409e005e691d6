#pragma once

#include "oracle/input_check.hpp"
#include "oracle/message_check.hpp"
#include "oracle/replica_check.hpp"
#include "oracle/traffic_check.hpp"
#include "plan.hpp"
#include "report.hpp"

namespace sim {

using Player = entangle::testing::Harness::Player;

/// A player, with the checks on its client and the faults that the script has given it.
struct Participant {
    Participant(Player& joined, entangle::Server& server, const History& history, const Plan& plan)
        : player{joined},
          replica{joined.client, history},
          traffic{server, joined.client, plan.harness.server.ticks_per_send} {}

    void set_faults(entangle::LinkFaults faults) {
        traffic.tap(faults);
        player.link.faults() = std::move(faults);
    }

    [[nodiscard]] bool is_gone() const {
        return player.client.state() == entangle::ClientState::disconnected;
    }

    Player& player;
    ReplicaCheck replica;
    TrafficCheck traffic;
    /// A resident may lose its link, but is never kicked and never leaves.
    bool is_resident = false;
    /// The player was kicked or has left, so a disconnection is expected.
    bool has_left = false;
    /// When the player's freeze or blackout ends.
    std::optional<Tick> recovery;
    glm::i8vec2 heading{};
};

/// Exported entities that the server will adopt again at `arrival`.
struct Migration {
    Tick arrival{};
    std::vector<std::byte> exported;
    /// Each entity's reference and state when it left.
    std::map<entangle::NetId, std::pair<NetRef, State>> departed;
};

/// The server and players that the script acts on, and the oracle's checks of them.
struct Fixture {
    Fixture(Plan chosen, Tally& counts, bool traced);

    /// Adds a player behind a faulty link.
    void add_player();

    /// Tells what the script did, if the run is traced.
    template <typename... Arguments>
    void trace(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
        if (tracing) {
            fmt::print(stderr, "{} tick {}: {}\n", step ? "   in" : "after", number(server.tick()),
                       fmt::format(format, std::forward<Arguments>(arguments)...));
        }
    }

    const Plan plan;
    Tally& tally;
    const bool tracing;
    Random random;
    const entangle::Schema schema;
    entangle::testing::Harness harness;
    entangle::Server& server = harness.server;
    entt::registry& registry = harness.registry;
    /// Set while the server is in its step.
    entangle::Step* step = nullptr;

    Sessions sessions;
    History history;
    MessageCheck messages;
    InputCheck inputs;
    /// In the order of the harness's players.
    std::deque<Participant> participants;
    std::vector<Migration> migrations;
    /// The last number given to an input or to a component's insertion.
    std::uint32_t stamp = 0;

private:
    [[nodiscard]] entangle::testing::HarnessSettings settings();
};

} // namespace sim
