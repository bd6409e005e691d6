#pragma once

#include "transports/udp/connection_counts.hpp"
#include "transports/udp/session.hpp"

#include <list>

namespace entangle::udp {

/// The counter to raise for a dropped datagram; null if the datagram was accepted.
using Drop = std::uint64_t UdpStatistics::Dropped::*;

/// Random, and new for each `listen`.
struct CookieKey {
    Digest secret{};
    /// Gives a server that has restarted other marks, so that its clients take its new cookies.
    std::uint32_t salt = 0;
};

/// A server's clients that are not connected yet. A client costs nothing until it returns a cookie,
/// then a copy of its hello while it waits its turn, and only then a DTLS session.
class HandshakeQueue {
public:
    /// A client that has returned its cookie.
    struct PendingClient {
        Address address;
        ClientRandom random{};
        /// When the handshake started or, until then, when the client last sent its hello.
        Time since{};
        /// The client's hello, kept only while the client waits.
        std::vector<std::byte> hello;
        /// Null until the handshake starts.
        std::unique_ptr<Session> session;
    };

    HandshakeQueue(const UdpServerSettings& settings, const Context& context, Socket& socket,
                   ConnectionCounts& counts, UdpStatistics& statistics,
                   const CookieKey& cookie_key);

    /// Answers a hello with a cookie, or queues a client that has returned one. A client that
    /// `replaces` a connection from its own address and port is exempt from the limits.
    Drop receive_hello(const Address& from, const Record& hello, bool replaces, Time now);
    /// The client at this address, if its handshake has started.
    PendingClient* find_started(const Address& address);
    PendingClient remove(const Address& address);
    /// Forgets the clients that timed out, and starts the handshakes whose turn has come.
    void serve(Time now);

    [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }
    [[nodiscard]] std::size_t started() const { return started_.size(); }

private:
    using PendingList = std::list<PendingClient>;

    Session::HelloResult verify(const Address& from, const Record& hello, Time now);
    Drop enqueue(const Address& from, const Record& hello, bool replaces, Time now);
    void start(PendingList::iterator client, Time now);

    const UdpServerSettings& settings_;
    const Context& context_;
    Socket& socket_;
    ConnectionCounts& counts_;
    UdpStatistics& statistics_;
    CookieKey cookie_key_;
    /// The session that checks cookies. A client whose handshake starts takes this session over.
    std::unique_ptr<Session> cookie_checker_;
    /// New hellos since the last `serve`.
    std::size_t hellos_ = 0;
    PendingList waiting_;
    PendingList started_;
    std::unordered_map<Address, PendingList::iterator, AddressHash> by_address_;
};

} // namespace entangle::udp
