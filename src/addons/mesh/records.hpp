#pragma once

// What a mesh keeps in its store, as docs/protocol.md describes it. A change to any of these needs
// a new `format_version`, and a reader for the old one.

#include "addons/mesh/store/store.hpp"
#include "base/packing.hpp"
#include "protocol/handshake.hpp"
#include "server/simulation/input_buffer.hpp"

#include <deque>
#include <map>
#include <set>

namespace entangle::mesh {

inline constexpr std::uint32_t format_version = 1;

/// The singletons have the ids below this, and the same ones on every server.
inline constexpr std::uint64_t first_leased_id = 4096;

/// One run of one server. No number is given twice.
enum class RunId : std::uint32_t {
    none,
    /// It never runs. It holds a new world's cells, and whoever takes its place populates them.
    genesis,
};

/// What all servers must agree on, and what they draw from in turn.
struct WorldRecord {
    /// A run that may still be alive.
    struct Run {
        RunId id{};
        std::string name;
        /// Its `ServerSettings::first_id` and `last_id`.
        NetId first_id{};
        NetId last_id{};

        auto fields() { return std::tie(id, name, first_id, last_id); }
    };

    /// Of the schema, with its saved components and local archetypes.
    std::uint64_t signature = 0;
    std::uint32_t tick_rate = 0;
    std::uint32_t ticks_per_send = 0;
    Axes axes{};
    CellGrid grid;
    Duration lease{};
    /// The wall clock's time at the first tick.
    Duration origin{};
    /// What tells the world's entities from those of another.
    std::uint64_t lineage = 0;
    RunId last_run = RunId::genesis;
    std::vector<Run> runs;
    /// The ids that have been leased: each stretch's first, and its end.
    std::map<std::uint64_t, std::uint64_t> leased_ids;
    std::uint32_t next_client = 1;
    /// Random, so that no server takes another's write for its own.
    std::uint64_t nonce = 0;

    auto fields() {
        return std::tie(signature, tick_rate, ticks_per_send, axes, grid.origin.x, grid.origin.y,
                        grid.cell_size, grid.columns, grid.rows, grid.room_cells, grid.first_room,
                        lease, origin, lineage, last_run, runs, leased_ids, next_client, nonce);
    }
};

/// In the order of the cells. It is flat, since each server reads every other's heads.
using ByCell = std::vector<std::pair<CellId, std::uint64_t>>;

/// A run's lease, its claims and the pointer to its checkpoint. One compare-and-set changes them
/// together, and once another run has written to it, its own can no longer.
struct Head {
    RunId run{};
    std::string name;
    std::string address;
    std::string peer_address;
    bool is_draining = false;
    /// It has stopped for good, so nobody need wait for its lease.
    bool is_retired = false;
    RunId seized_by{};

    /// Counts the checkpoints. They take turns in two sets of keys.
    std::uint64_t checkpoint = 0;
    std::uint32_t chunks = 0;
    std::uint32_t most_chunks = 0;
    Buffer digest;

    /// The dead runs whose place it has taken, and those to which it has items to deliver.
    std::set<RunId> absorbed;
    std::set<RunId> owes;
    /// A cell belongs to the claim with the highest fencing number.
    ByCell claims;
    /// Of its entities and clients, in whoever's cell they are.
    ByCell loads;
    /// The cells of others from which its clients are looking.
    std::set<CellId> watched;

    [[nodiscard]] bool is_over() const { return is_retired || seized_by != RunId::none; }

    auto fields() {
        return std::tie(run, name, address, peer_address, is_draining, is_retired, seized_by,
                        checkpoint, chunks, most_chunks, digest, absorbed, owes, claims, loads,
                        watched);
    }
};

/// The components that tie an entity to a client or a server, which a save leaves out.
struct Ties {
    ClientId owner{};
    Viewpoint viewpoint;
    bool is_pinned = false;

    auto fields() { return std::tie(owner, viewpoint.client, viewpoint.radius, is_pinned); }
};

/// Entities, as a hand-off or a checkpoint holds them.
struct Cargo {
    /// A save.
    Buffer archive;
    entt::dense_map<NetId, Ties> ties;

    auto fields() { return std::tie(archive, ties); }
};

/// A client, apart from its connection.
struct ClientRecord {
    /// It names the client, and lets it claim a session that has lost its connection.
    protocol::ResumeToken pass;
    std::vector<RoomId> rooms;
    std::uint64_t budget = 0;

    auto fields() { return std::tie(pass, rooms, budget); }
};

/// By the run that sent them: how many of the games' messages to clients a server has routed.
using Cut = std::map<RunId, std::uint64_t>;

/// A client that changes server, and how much of what it sent to both the former one has used.
struct Passage {
    ClientRecord client;
    RunId from{};
    /// That of its `Redirect`, or 0 if it has no second connection. Each run counts its own.
    std::uint32_t redirect = 0;
    server::InputBuffer::Used commands;
    std::uint64_t messages = 0;
    Cut cut;

    auto fields() { return std::tie(client, from, redirect, commands, messages, cut); }
};

struct Handoff {
    /// The last tick that the former server has stepped them.
    Tick tick{};
    Cargo cargo;
    /// The servers that have a ghost of each entity.
    std::map<NetId, std::vector<RunId>> holders;
    std::vector<Passage> clients;

    auto fields() { return std::tie(tick, cargo, holders, clients); }
};

/// The messages of one run's game to one entity.
struct Letters {
    RunId origin{};
    NetRef target;
    std::vector<Buffer> messages;

    auto fields() { return std::tie(origin, target, messages); }
};

/// Tells the origin that its letters are done with. Those that it still has were not delivered.
struct Receipt {
    Letters letters;

    auto fields() { return std::tie(letters); }
};

/// What passes from one server's checkpoints into another's, exactly once.
using Item = std::variant<Handoff, Letters, Receipt>;
/// From one run to another. Whoever takes a run's place goes on with its routes.
using Route = std::pair<RunId, RunId>;

struct ChannelsRecord {
    /// The items that the receiver is not known to have in a checkpoint.
    struct Queue {
        std::uint64_t first = 0;
        std::deque<Buffer> items;

        [[nodiscard]] std::uint64_t end() const { return first + items.size(); }
        auto fields() { return std::tie(first, items); }
    };

    std::map<Route, Queue> outgoing;
    /// How many items have been taken.
    std::map<Route, std::uint64_t> incoming;

    auto fields() { return std::tie(outgoing, incoming); }
};

struct PostRecord {
    /// By origin and target: there is an entry while letters are under way, with those to follow.
    std::map<std::pair<RunId, NetRef>, std::vector<Buffer>> awaited;
    /// The letters that this server has to deliver or pass on.
    std::vector<Letters> held;

    auto fields() { return std::tie(awaited, held); }
};

/// Where an entity or a client has lately gone.
struct Forward {
    RunId to{};
    Tick tick{};

    auto fields() { return std::tie(to, tick); }
};

struct Forwards {
    std::map<NetId, Forward> entities;
    std::map<ClientId, Forward> clients;

    auto fields() { return std::tie(entities, clients); }
};

struct Checkpoint {
    /// That of the schema which the letters are encoded for.
    std::uint64_t signature = 0;
    Cargo cargo;
    std::vector<ClientRecord> clients;
    ChannelsRecord channels;
    PostRecord post;
    Forwards forwards;

    auto fields() { return std::tie(signature, cargo, clients, channels, post, forwards); }
};

inline const std::string world_key = std::string{Store::watched_prefix} + "world";
inline const std::string head_prefix = std::string{Store::watched_prefix} + "server.";

/// Its value becomes empty once another run has the checkpoint in its own.
inline std::string head_key(RunId run) {
    return head_prefix + std::to_string(to_number(run));
}

inline std::string chunk_key(RunId run, std::uint64_t checkpoint, std::uint32_t chunk) {
    return "data." + std::to_string(to_number(run)) + "." + std::to_string(checkpoint % 2) + "." +
           std::to_string(chunk);
}

} // namespace entangle::mesh
