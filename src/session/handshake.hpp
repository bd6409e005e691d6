#pragma once

// The datagrams that begin and end a session, as docs/protocol.md describes them.

#include "replication/format.hpp"

#include <variant>

namespace entangle::session {

inline constexpr std::uint64_t protocol_version = 1;
/// Keeps a tick and its fraction exact in a double.
inline constexpr std::int64_t max_start_tick = std::int64_t{1} << 40;

/// Proves that a new connection belongs to an earlier session.
using Secret = std::array<std::uint32_t, 4>;

struct Claim {
    ClientId client{};
    Secret secret{};

    /// Takes the same time wherever they differ.
    [[nodiscard]] bool matches(const Claim& other) const;
};

/// From a client, repeated until it is answered.
struct Join {
    std::uint64_t version = protocol_version;
    std::uint64_t schema_hash = 0;
    std::optional<Claim> claim;
    std::vector<std::byte> ticket;
};

/// The most that a `Join` takes beyond its ticket.
inline constexpr std::size_t join_overhead = 48;

/// The game has not decided yet.
struct Wait {};

struct Welcome {
    std::uint64_t schema_hash = 0;
    Claim claim;
    bool resumed = false;
    replication::Cadence cadence;
    std::uint32_t max_message_bytes = 0;
    std::uint32_t max_queued_bytes = 0;
};

/// From either side: the session is over.
struct Farewell {
    Error reason;
};

using Control = std::variant<Join, Wait, Welcome, Farewell>;

/// Returns the size of the datagram.
std::size_t send_control(Transport& transport, PeerId peer, const Control& control);
/// Sends a farewell several times, since nothing will acknowledge it.
void send_farewell(Transport& transport, PeerId peer, const Error& reason);
[[nodiscard]] std::optional<Control> read_control(Bytes datagram);

} // namespace entangle::session
