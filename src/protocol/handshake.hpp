#pragma once

// The datagrams that begin and end a session, as docs/protocol.md describes them.

#include "protocol/cadence.hpp"

#include <entangle/transport.hpp>

#include <array>
#include <tuple>
#include <variant>

namespace entangle::protocol {

inline constexpr std::uint64_t protocol_version = 2;
/// Keeps a tick and its fraction exact in a double.
inline constexpr std::int64_t max_start_tick = std::int64_t{1} << 40;

/// Proves that a new connection belongs to an earlier session.
struct ResumeToken {
    ClientId client{};
    std::array<std::uint32_t, 4> secret{};

    /// Compares in constant time, so that timing gives no secret away.
    [[nodiscard]] bool matches(const ResumeToken& other) const;
    auto fields() { return std::tie(client, secret); }
};

/// From a client, repeated until it is answered.
struct Join {
    std::uint64_t version = protocol_version;
    std::uint64_t schema_hash = 0;
    std::optional<ResumeToken> token;
    std::vector<std::byte> ticket;
    /// With a token: if its session is over, the client does not want a new one yet.
    bool resume_only = false;
    /// Of the schema that the client can read: its own, or a server's that it has adapted to.
    std::uint64_t signature = 0;
};

/// The most bytes that a `Join` takes beyond its ticket.
inline constexpr std::size_t join_overhead = 48;

/// From the server: the game has yet to admit or refuse the client.
struct Wait {};

/// From the server: the client is admitted, on these terms.
struct Welcome {
    std::uint64_t schema_hash = 0;
    ResumeToken token;
    bool resumed = false;
    Cadence cadence;
    std::uint32_t max_message_bytes = 0;
    std::uint32_t max_queued_bytes = 0;
    std::uint32_t max_datagrams_per_second = 1;
    std::uint32_t max_messages_per_second = 1;
    std::uint16_t max_rewind_ticks = 0;
    std::uint64_t signature = 0;
};

/// From either side: the session is over.
struct Farewell {
    Error reason;
};

/// From the server, to a client that cannot read its schema: a piece of that.
struct SchemaPiece {
    std::uint64_t signature = 0;
    /// If not, the schema only lets the client say what differs.
    bool may_adapt = false;
    std::uint32_t total_bytes = 0;
    /// Of each piece but the last.
    std::uint32_t piece_bytes = 0;
    std::uint32_t index = 0;
    std::vector<std::byte> bytes;

    /// The most bytes that a piece's datagram takes beyond `bytes`.
    static constexpr std::size_t overhead = 32;
    static constexpr std::uint32_t min_piece_bytes = 32;
};

/// From a client, repeated until it has all the pieces.
struct SchemaRequest {
    /// The first piece that is missing, and a bit for each that is, from that one on.
    std::uint32_t first = 0;
    std::uint32_t wanted = 0;
};

using Control = std::variant<Join, Wait, Welcome, Farewell, SchemaPiece, SchemaRequest>;

/// The first byte of an interim packet: a server's packet that belongs to no snapshot. An envelope
/// and an `InterimHeader` follow. It takes the next number after the kinds of `Control`.
inline constexpr std::uint8_t interim_tag = std::variant_size_v<Control> << 1U | 1U;

[[nodiscard]] inline bool is_interim(Bytes datagram) {
    return !datagram.empty() && datagram[0] == std::byte{interim_tag};
}

/// Returns the size of the datagram.
std::size_t send_control(Transport& transport, PeerId peer, const Control& control);
/// Sends a farewell several times, since nothing will acknowledge it.
void send_farewell(Transport& transport, PeerId peer, const Error& reason);
[[nodiscard]] std::optional<Control> read_control(Bytes datagram);

} // namespace entangle::protocol
