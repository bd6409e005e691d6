#pragma once

#include "base/allowance.hpp"
#include "connection/connection.hpp"
#include "interest/grid.hpp"
#include "session/handshake.hpp"
#include "session/letter.hpp"
#include "session/meters.hpp"

namespace entangle::session {

/// A client on the server, from its request to join until it is gone for good.
struct Session {
    enum class State : std::uint8_t {
        /// The game has yet to admit it.
        asking,
        /// Its schema differs, and it is being sent ours so that it can say how.
        mismatched,
        playing,
        interrupted,
    };

    Session(ClientId id, const connection::Connection::Settings& settings)
        : claim{id}, connection{settings} {}

    [[nodiscard]] ClientId id() const { return claim.client; }
    [[nodiscard]] bool has_joined() const { return viewer != interest::none; }
    /// Whether it is sent packets.
    [[nodiscard]] bool is_reachable() const {
        return peer && confirmed && !muted && state != State::interrupted;
    }

    Claim claim;
    State state = State::asking;
    std::optional<PeerId> peer;
    /// It has answered its welcome.
    bool confirmed = false;
    /// The claim that it is resuming with, which holds until it has answered.
    std::optional<Claim> resuming;
    bool same_schema = false;
    /// Kept until it has joined.
    std::vector<std::byte> ticket;
    /// When it asked to join or was interrupted, and when it was last heard.
    Time since{};
    Time heard{};
    base::Allowance datagrams;
    base::Allowance messages;

    interest::ViewerIndex viewer = interest::none;
    std::size_t budget = 0;
    /// A playback turns congestion control off, and leaves out the frames that were never received.
    bool paced = true;
    bool muted = false;
    /// The greatest lead since the last report, and the frame from which the next is due.
    std::optional<std::uint16_t> lead;
    replication::Frame next_report = 0;
    /// Messages that wait for the client to have the entities they name.
    HeldLetters held;
    Meters meters;

    connection::Connection connection;
};

} // namespace entangle::session
