#pragma once

#include "faults.hpp"
#include "oracle/leak_check.hpp"
#include "oracle/level_check.hpp"
#include "oracle/play/event_check.hpp"
#include "oracle/play/prediction_check.hpp"
#include "oracle/play/rate_check.hpp"
#include "oracle/play/timeline_check.hpp"
#include "oracle/replica_check.hpp"
#include "oracle/traffic_check.hpp"
#include "script/meddler.hpp"

namespace sim {

struct Fixture;

/// A player, with the checks on its client and the faults that the script has given it.
struct Participant {
    /// Adds a player to the harness, with a path and a frame rate of its own.
    explicit Participant(Fixture& fixture);

    void set_link(Conditions::Link link, const Damage& to_server = {},
                  const Damage& from_server = {});
    /// The script has kicked the player, or made it leave.
    void note_leaving(MessageCheck& messages) {
        has_left = true;
        messages.note_end(player.client.id());
    }
    /// Something other than the link's faults has upset the player's play just now.
    void note_trouble();

    [[nodiscard]] bool is_gone() const {
        return player.client.state() == entangle::ClientState::disconnected;
    }

    entangle::testing::Harness::Player& player;
    Conditions conditions;
    const ClientContext context;

    ReplicaCheck replica{context.client, context.history};
    TrafficCheck traffic;
    LeakCheck leaks;
    EventCheck events{context};
    LevelCheck levels{context};
    PredictionCheck prediction;
    TimelineCheck timeline{context};
    RateCheck rate{context};
    std::optional<Meddler> meddler;
    /// The server's tick when the replica was last checked.
    std::optional<Tick> checked;
    /// The budget at the last snapshot. A late update may run ticks after its send.
    std::size_t budget_at_send = 0;
    /// The budget of an update that came just before this tick's time, if there was one.
    std::optional<std::size_t> budget_of_late_update;
    /// No frame since the last tick has had an event that changes the connection.
    bool stayed_connected = false;

    /// A resident may lose its link, but is never kicked and never leaves.
    bool is_resident = false;
    /// The player was kicked or has left, so a disconnection is expected.
    bool has_left = false;
    /// The session is ending, and the script leaves the player alone until it has.
    bool is_parting = false;
    /// When the player's freeze or blackout ends.
    std::optional<Time> recovery;
    /// The player sends a stream of messages until then.
    Time chatters_until{};
    glm::i8vec2 heading{};

private:
    /// The most that the link's present faults can delay a datagram.
    Duration longest_delay_{};
};

} // namespace sim
