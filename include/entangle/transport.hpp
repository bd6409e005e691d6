#pragma once

#include <entangle/result.hpp>
#include <entangle/time.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace entangle {

/// Bytes that belong to someone else.
using Bytes = std::span<const std::byte>;

/// One connection of a transport. A transport never gives two connections the same id.
enum class PeerId : std::uint64_t {};

/// Hears what a transport has to report. Its functions may call the transport's `send` and `close`.
class TransportListener {
public:
    /// Datagrams can now pass both ways.
    virtual void connected(PeerId peer) = 0;
    /// The bytes are valid only during the call.
    virtual void received(PeerId peer, Bytes datagram) = 0;
    /// The connection ended, or a client's attempt to make one failed. Never follows `close`.
    virtual void disconnected(PeerId peer, const Error& reason) = 0;

protected:
    ~TransportListener() = default;
};

/// Carries datagrams between a server and its clients; implement it to use a platform's sockets.
///
/// Datagrams may be lost, repeated or reordered, but those that arrive must be unaltered and from
/// the peer named. No function may block. One thread at a time uses a transport.
class Transport {
public:
    Transport() = default;
    Transport(const Transport&) = delete;
    Transport& operator=(const Transport&) = delete;
    virtual ~Transport() = default;

    /// On a client, starts a new connection to the server, dropping any earlier one. The outcome
    /// is reported by a later `poll`. Never called on a server.
    virtual void connect() = 0;
    /// Reports what has happened since the last call, doing a bounded amount of work.
    virtual void poll(Time now, TransportListener& listener) = 0;
    /// Sends at most `max_datagram()` bytes. An unknown peer is ignored.
    virtual void send(PeerId peer, Bytes datagram) = 0;
    /// Called after the sends of an update, for transports that batch them.
    virtual void flush() {}
    /// Forgets the peer, after sending what `send` was given. An unknown peer is ignored.
    virtual void close(PeerId peer) = 0;
    /// The most bytes that `send` takes: constant, and at least 128.
    [[nodiscard]] virtual std::size_t max_datagram() const = 0;
    /// A `Server` or `Client` calls this before it polls, since it decides itself when to give up
    /// on a silent peer. For transports that have a timeout of their own, and those that wrap
    /// another.
    virtual void disable_timeout() {}

    /// A new client's end of this kind, for the server at `address`. Only a mesh calls it, on the
    /// transports of its clients and on those between its servers. The end must not outlive this.
    virtual Result<std::unique_ptr<Transport>> transport_to(const std::string& /*address*/) {
        return Error{Cause::not_permitted, "the transport does not override transport_to"};
    }
};

} // namespace entangle
