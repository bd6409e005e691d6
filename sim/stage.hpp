#pragma once

#include "oracle/input_check.hpp"
#include "oracle/message_check.hpp"
#include "oracle/replica_check.hpp"
#include "oracle/traffic_check.hpp"
#include "plan.hpp"
#include "report.hpp"

namespace sim {

using Player = entangle::testing::Harness::Player;

/// A player, with the checks that watch it and the troubles that the script has given it.
struct Seat {
    Seat(Player& seated, entangle::Server& server, const History& history, const Plan& plan)
        : player{seated},
          replica{seated.client, history},
          traffic{server, seated.client, plan.harness.server.ticks_per_send} {}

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
    bool is_resident = false;
    /// It was kicked or has left, so it has a reason to be disconnected.
    bool dismissed = false;
    /// When its freeze or blackout ends.
    std::optional<Tick> recovery;
    glm::i8vec2 heading{};
};

/// Entities on their way back from another server.
struct Voyage {
    Tick arrival{};
    std::vector<std::byte> exported;
    /// Each entity's reference and state when it left.
    std::map<entangle::NetId, std::pair<NetRef, State>> travellers;
};

/// All that the script acts on and the oracle watches.
struct Stage {
    Stage(Plan chosen, Tally& counts, bool traced);

    /// Seats a new player behind a faulty link.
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
    Dice dice;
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
    std::deque<Seat> seats;
    std::vector<Voyage> voyages;
    /// The last number given to an input or to a component's insertion.
    std::uint32_t stamp = 0;

private:
    [[nodiscard]] entangle::testing::HarnessSettings settings();
};

} // namespace sim
