#pragma once

#include <entangle/ids.hpp>
#include <entangle/transport.hpp>

#include <entt/entity/entity.hpp>

#include <string>

namespace entangle {

/// One connection, as seen from this end. Counts run from the join.
struct ConnectionStatistics {
    /// Smoothed, and without the time that the peer held its acknowledgement.
    Duration round_trip{};
    /// The recent share of datagrams sent that were lost.
    double loss = 0;
    /// What congestion control allows at present.
    double allowed_bits_per_second = 0;
    /// The bytes that the last send could use, after the game's cap and congestion control.
    std::size_t budget = 0;

    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
    std::uint64_t datagrams_sent = 0;
    std::uint64_t datagrams_received = 0;
    std::uint64_t datagrams_lost = 0;
    /// Datagrams dropped whole, as damaged, or as repeated or too late to use.
    std::uint64_t datagrams_malformed = 0;
    std::uint64_t datagrams_stale = 0;
};

/// What became of a client's inputs on the server, counted by entity and tick.
struct InputStatistics {
    std::uint64_t applied = 0;
    /// Ticks that were stepped without their input, which was late or lost.
    std::uint64_t missing = 0;
    /// Ignored: for an entity that the client does not own.
    std::uint64_t not_owned = 0;
    /// Ignored: for a tick far ahead or long past.
    std::uint64_t out_of_window = 0;
    /// Ignored: a second, different input for a tick, or more entities or waiting presses than a
    /// client may have.
    std::uint64_t excess = 0;
};

/// One client, as the server sees it.
struct SessionStatistics {
    ConnectionStatistics connection;
    InputStatistics inputs;
    std::size_t visible_entities = 0;
    /// Entities whose change did not fit in the last send.
    std::size_t waiting_entities = 0;
};

/// The time that a server's updates have spent in each phase, by `Server::set_clock`.
struct PhaseTimes {
    /// Polling the transport, and reading acknowledgements, inputs and messages.
    Duration receive{};
    /// The game's systems, with the barriers around them.
    Duration simulate{};
    /// Finding and quantising what changed.
    Duration capture{};
    /// Working out who sees what, the game's predicate included.
    Duration interest{};
    /// Choosing what each client gets, and writing its packets.
    Duration encode{};
    /// Handing them to the transport.
    Duration send{};
};

struct ServerStatistics {
    std::size_t clients = 0;
    std::size_t entities = 0;
    std::uint64_t sends = 0;
    /// Entities that changed in the last send.
    std::size_t changed_entities = 0;
    std::uint64_t bytes_sent = 0;
    /// Datagrams from peers that have not joined, and were not a request to.
    std::uint64_t datagrams_foreign = 0;
    /// Values that were NaN, infinite, out of range or too long. A warning names each field.
    std::uint64_t values_clamped = 0;
    /// Ticks given up because an update would have had to catch up more than `max_catch_up`.
    std::uint64_t ticks_skipped = 0;
    PhaseTimes time;
    /// Sends that were left out, counted for each client: an update was late, or the server was
    /// overloaded and it was not that client's turn.
    std::uint64_t sends_skipped = 0;
};

/// A client's prediction and interpolation.
struct PredictionStatistics {
    std::uint64_t ticks = 0;
    std::uint64_t rollbacks = 0;
    std::uint64_t ticks_replayed = 0;
    /// Times that the clock jumped or the history ran out, so that prediction started over.
    std::uint64_t resynchronisations = 0;
    /// Calls to `present`, and those that had no newer state to interpolate toward.
    std::uint64_t frames = 0;
    std::uint64_t starved_frames = 0;
};

struct ClientStatistics {
    ConnectionStatistics connection;
    PredictionStatistics prediction;
};

/// The first difference that made a client roll back.
struct RollbackReport {
    entt::entity entity = entt::null;
    Tick tick{};
    /// Such as "Position.value.x".
    std::string field;
    std::string predicted;
    std::string confirmed;
};

} // namespace entangle
