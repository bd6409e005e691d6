#pragma once

// What a client and the servers of a mesh tell each other about changing server, as
// docs/protocol.md describes it. Notices travel among the game's ordered messages.

#include "base/numbers.hpp"
#include "protocol/handshake.hpp"

namespace entangle::protocol {

/// From the client's server: how to find the one that takes its place, should it die.
struct Directions {
    /// Names this run of the server to the others.
    std::uint32_t home = 0;
    ResumeToken pass;
    /// For how long after losing its server the client may still be in the world.
    Duration patience{};
    std::vector<std::string> addresses;

    auto fields() { return std::tie(home, pass, patience, addresses); }
};

/// From the client's server: connect to the next one too. With no address, drop that connection.
struct Redirect {
    std::uint32_t number = 0;
    std::string address;
    ResumeToken token;

    auto fields() { return std::tie(number, address, token); }
};

/// To the client's server: the next one has shown it the world, and gets all that it sends.
struct Ready {
    /// That of the `Redirect`.
    std::uint32_t number = 0;
    /// The server is to step the client's entities at least up to this tick.
    Tick tick{};
    /// The number of the command that is the next server's first.
    std::uint64_t first_command = 0;

    auto fields() { return std::tie(number, tick, first_command); }
};

/// From the former server: the client has had its last message from there.
struct Released {};

/// From the next server: its snapshots from this tick on confirm the client's predictions.
struct Taken {
    Tick tick{};

    auto fields() { return std::tie(tick); }
};

/// To the next server: the client has changed over.
struct Settled {};

using Notice = std::variant<Directions, Redirect, Ready, Released, Taken, Settled>;

[[nodiscard]] base::Buffer write_notice(const Notice& notice);
/// Nothing for one of the game's messages, and for bytes that make no sense.
[[nodiscard]] std::optional<Notice> read_notice(Bytes message);

} // namespace entangle::protocol
