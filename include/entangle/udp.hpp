#pragma once

// The transport for real games: UDP under DTLS 1.2. Link `entangle::udp`.

#include <entangle/transport.hpp>

#include <filesystem>
#include <memory>
#include <string>

namespace entangle {

struct UdpServerSettings {
    /// The address or name to listen on: "0.0.0.0" is all of IPv4, "::" all of IPv4 and IPv6.
    std::string host = "127.0.0.1";
    /// 0 picks a free port.
    std::uint16_t port = 0;

    /// A PEM file with the certificate, then any intermediates. If empty, the server makes one.
    std::filesystem::path certificate_file{};
    /// A PEM file with the private key. Without `certificate_file`, a missing key file is created,
    /// for its owner's eyes only, so that the fingerprint lasts from run to run. If empty, the
    /// key lives as long as the server.
    std::filesystem::path key_file{};

    /// The largest UDP payload to send, from 512 to 16,384. Encryption takes 37 bytes of it.
    /// The default fits every IPv6 path, with room for a tunnel.
    std::size_t datagram_size = 1200;
    /// The size to ask for each socket buffer. The system may grant less.
    std::size_t socket_buffer_bytes = std::size_t{8} << 20;

    /// Connections, handshakes included. A client beyond this fails with `server_full`.
    std::size_t max_connections = 16'384;
    /// The same for one IPv4 address or IPv6 /64 network.
    std::size_t max_connections_per_address = 64;
    /// Frees loopback from the limit per address, for load tests and local proxies.
    bool exempt_loopback = true;
    /// Handshakes in progress. Further clients wait their turn.
    std::size_t max_handshakes = 256;
    /// Clients waiting for a handshake. Further ones are ignored, and try again by themselves.
    std::size_t max_waiting = 4096;
    /// Requests to connect whose cookie one poll checks. The rest are ignored, and sent again.
    std::size_t max_hellos_per_poll = 512;
    /// Handshakes that one poll starts, so that a rush of joins cannot stall a tick.
    std::size_t max_handshakes_per_poll = 8;
    Duration handshake_timeout = std::chrono::seconds{5};
    /// What one peer may send in a second, or in one burst. The excess is dropped. What piles
    /// up while the server does not poll counts as spread over that time.
    std::size_t max_peer_datagrams_per_second = 2000;
    std::size_t max_peer_bytes_per_second = std::size_t{1} << 20;
    /// Datagrams that one poll reads. The rest wait in the socket buffer.
    std::size_t max_datagrams_per_poll = 32'768;

    /// Threads that encrypt, send and receive, each for a share of the clients; up to 64. With 0
    /// the caller's thread does. Only Linux shares a port among threads, so elsewhere any number
    /// starts one. They go by the steady clock, whatever time `poll` is given. Each has a share of
    /// the limits on handshakes, and polls its socket at least once a millisecond.
    std::size_t threads = 0;
};

struct UdpClientSettings {
    /// An address or a name. Each address of a name is tried in turn, a silent one for 2 s at most.
    std::string host = "127.0.0.1";
    std::uint16_t port = 0;

    /// Trusts the server whose `UdpServer::fingerprint()` this is. Give at most one of
    /// `fingerprint`, `ca_file` and `insecure_skip_verification`; only loopback may have none.
    std::string fingerprint{};
    /// Trusts a certificate for `host` that leads to an authority in this PEM file.
    std::filesystem::path ca_file{};
    /// Trusts whoever answers, so anyone on the path can read and alter the traffic.
    bool insecure_skip_verification = false;

    /// The largest UDP payload to send, from 512 to 16,384. Encryption takes 37 bytes of it.
    /// The default fits every IPv6 path, with room for a tunnel.
    std::size_t datagram_size = 1200;
    /// The size to ask for each socket buffer. The system may grant less.
    std::size_t socket_buffer_bytes = std::size_t{1} << 20;
    /// How long an attempt may take, over all addresses.
    Duration connect_timeout = std::chrono::seconds{10};
    /// Datagrams that one poll reads. The rest wait in the socket buffer.
    std::size_t max_datagrams_per_poll = 1024;
};

/// Totals since the transport was made. Sizes are of UDP payloads, handshakes included.
struct UdpStatistics {
    /// Datagrams dropped, by cause.
    struct Dropped {
        /// Not whole DTLS records, or a request to connect that makes no sense.
        std::uint64_t malformed = 0;
        /// From an address with no connection.
        std::uint64_t foreign = 0;
        /// Replayed, altered, or left over from a handshake.
        std::uint64_t rejected = 0;
        /// Beyond what one peer may send.
        std::uint64_t rate_limited = 0;
        /// Requests to connect, beyond `max_waiting` or `max_hellos_per_poll`.
        std::uint64_t busy = 0;
        /// Requests to connect, beyond a limit on connections.
        std::uint64_t full = 0;
        /// Outgoing, and too large, refused by the system, or more than the threads keep up with.
        std::uint64_t unsent = 0;
    };

    std::uint64_t datagrams_sent = 0;
    std::uint64_t datagrams_received = 0;
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
    std::uint64_t failed_handshakes = 0;
    Dropped dropped;
    /// What is held right now.
    std::size_t connections = 0;
    std::size_t handshakes = 0;
    std::size_t waiting = 0;
};

/// The server's end of UDP under DTLS 1.2. It starts no thread, unless `threads` says so.
class UdpServer : public Transport {
public:
    static Result<std::unique_ptr<UdpServer>> listen(UdpServerSettings settings);

    [[nodiscard]] virtual std::uint16_t port() const = 0;
    /// What clients need to recognise this server: the SHA-256 of its public key, in hexadecimal.
    [[nodiscard]] virtual const std::string& fingerprint() const = 0;
    [[nodiscard]] virtual UdpStatistics statistics() const = 0;

    /// How a mesh reaches this server at `host`, such as "10.0.0.5:7777#" and the fingerprint. Give
    /// a numeric host, since looking a name up would block a tick or a frame.
    [[nodiscard]] std::string address(const std::string& host) const;
    /// Takes such an address.
    Result<std::unique_ptr<Transport>> transport_to(const std::string& address) final;

protected:
    /// Only the library derives from this, so that later releases can add functions.
    struct Seal;
    explicit UdpServer(const Seal& /*seal*/) {}
};

/// A client's end of UDP under DTLS 1.2. It starts no thread.
class UdpClient : public Transport {
public:
    /// Resolves `host`, which may block if it is a name. Nothing is sent before `connect`, and
    /// each `connect` uses a new socket.
    static Result<std::unique_ptr<UdpClient>> create(UdpClientSettings settings);

    [[nodiscard]] virtual UdpStatistics statistics() const = 0;

protected:
    /// Only the library derives from this, so that later releases can add functions.
    struct Seal;
    explicit UdpClient(const Seal& /*seal*/) {}
};

} // namespace entangle
