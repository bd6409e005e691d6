#pragma once

#include "udp/census.hpp"
#include "udp/session.hpp"

#include <list>

namespace entangle::udp {

/// The counter to raise for a dropped datagram; null if it was not dropped.
using Drop = std::uint64_t UdpStatistics::Dropped::*;

/// A server's clients that are not connected yet. A client costs nothing until it returns a
/// cookie, then a copy of its hello while it waits its turn, and only then a DTLS session.
class Lobby {
public:
    struct Guest {
        Address address;
        ClientRandom random{};
        /// When its handshake started, or before that when it last asked.
        Time since{};
        /// Held while waiting.
        std::vector<std::byte> hello;
        /// Held from the start of the handshake.
        std::unique_ptr<Session> session;
    };

    Lobby(const UdpServerSettings& settings, const Context& context, Socket& socket, Census& census,
          UdpStatistics& statistics, const Digest& cookie_key);

    /// A client that `replaces` a connection from its own address and port needs no further room.
    Drop greet(const Address& from, const Record& hello, bool replaces, Time now);
    /// The guest at this address, if its handshake has started.
    Guest* find_started(const Address& address);
    Guest remove(const Address& address);
    /// Forgets the guests that are overdue, and starts the handshakes whose turn has come.
    void serve(Time now);

    [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }
    [[nodiscard]] std::size_t started() const { return started_.size(); }

private:
    using Guests = std::list<Guest>;

    Session::Greeting verify(const Address& from, const Record& hello, Time now);
    Drop enqueue(const Address& from, const Record& hello, bool replaces, Time now);
    void start(Guests::iterator guest, Time now);

    const UdpServerSettings& settings_;
    const Context& context_;
    Socket& socket_;
    Census& census_;
    UdpStatistics& statistics_;
    Digest cookie_key_;
    /// Checks cookies, until a guest takes it for its own.
    std::unique_ptr<Session> doorman_;
    /// New hellos since the last `serve`.
    std::size_t hellos_ = 0;
    Guests waiting_;
    Guests started_;
    std::unordered_map<Address, Guests::iterator, AddressHash> by_address_;
};

} // namespace entangle::udp
