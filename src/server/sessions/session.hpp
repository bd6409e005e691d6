#pragma once

#include "base/allowance.hpp"
#include "connection/connection.hpp"
#include "protocol/handshake.hpp"
#include "server/interest/indices.hpp"
#include "server/sessions/schema_sender.hpp"
#include "server/types.hpp"
#include "world/observer.hpp"

namespace entangle::server {

/// A client on the server, from its request to join until it is gone for good.
struct Session {
    enum class State : std::uint8_t {
        /// The game has yet to admit the client.
        asking,
        /// The client is being sent the server's schema, only to say how its own differs.
        mismatched,
        playing,
        interrupted,
    };

    /// An end that waits for the client to get its messages.
    struct Departure {
        Error reason;
        Time since{};
        Duration patience{};
        /// The game's messages from this serial number on are not for the client.
        std::uint64_t messages_end = 0;
    };

    /// A state that a message on its way waits for at the client.
    struct AwaitedState {
        NetRef ref;
        SnapshotNumber snapshot = 0;
    };

    Session(ClientId id, const connection::Connection::Settings& settings)
        : token{id}, connection{settings} {}

    [[nodiscard]] ClientId id() const { return token.client; }
    /// A client of another patch joins at once, but is welcomed only when it has the schema.
    [[nodiscard]] bool wants_schema() const {
        return state == State::mismatched || (state == State::playing && !can_read);
    }
    [[nodiscard]] bool has_joined() const { return viewer != interest::none; }
    /// Whether the client is sent packets.
    [[nodiscard]] bool is_reachable() const {
        return peer && answered && state != State::interrupted;
    }
    /// The reliable messages that have been routed to the client, and have yet to arrive.
    [[nodiscard]] std::size_t queued_bytes() const {
        return deferred.weight() + connection.outbox().queued_reliable();
    }
    /// Starts loading what a datagram or a send reads, unless it has messages.
    void prefetch() const {
        base::prefetch(this,
                       sizeof *this - sizeof connection + connection::Connection::usual_bytes());
    }

    ResumeToken token;
    State state = State::asking;
    std::optional<PeerId> peer;
    /// The client has answered its welcome.
    bool answered = false;
    /// In a mesh, the client of another server has a session here while it changes over, either
    /// way. The game hears nothing of such a session.
    bool is_resident = true;
    /// The client is known to have changed over to this server. Until then it may give up this
    /// connection without meaning to leave.
    bool is_settled = true;
    /// The mesh decides which of the game's messages the client is sent.
    bool is_crossing = false;
    /// The client is not synced before the mesh knows that it will stay here.
    bool holds_sync = false;
    /// The token that the client is resuming with. It stays good until the client has answered the
    /// new welcome.
    std::optional<ResumeToken> resuming;
    /// Whether the game allows the client's schema, and whether the client can read the server's.
    bool may_adapt = false;
    bool can_read = false;
    SchemaSender::Progress described;
    /// Kept until the client has joined.
    std::vector<std::byte> ticket;
    /// When the client asked to join or was interrupted, and when it was last heard. Both
    /// are by the table's `ListeningClock`.
    Time since{};
    Time heard{};
    Time last_sent{};
    base::Holdup holdup;
    base::Allowance datagrams;
    base::Allowance messages;

    interest::ViewerIndex viewer = interest::none;
    /// The game's cap on the bytes of one send; 0 for none.
    std::size_t budget = 0;
    /// The greatest lead since the last report, and the snapshot from which the next report is due.
    std::optional<std::uint16_t> lead;
    SnapshotNumber next_report = 0;
    /// Messages that wait for the client to have the entities that they name.
    DeferredMessages deferred;
    std::vector<AwaitedState> awaited;
    /// Both are for `QueueSpace`.
    std::int64_t reserved_bytes = 0;
    std::size_t queued_before_send = 0;
    std::unique_ptr<Departure> departure;
    world::Observers observers;
    /// What the handshake has taken so far.
    std::uint32_t handshake_bytes = 0;
    std::uint32_t handshake_datagrams = 0;

    connection::Connection connection;
};

} // namespace entangle::server
