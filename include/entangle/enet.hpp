#pragma once

// A transport for games that already use ENet. Link `entangle::enet`.

#include <entangle/transport.hpp>

#include <memory>
#include <string>

namespace entangle {

struct EnetServerSettings {
    /// The IPv4 address or name to listen on; "0.0.0.0" is all of them.
    std::string host = "127.0.0.1";
    /// 0 picks a free port.
    std::uint16_t port = 0;
    /// At most 4,000. A client beyond this fails with `server_full`.
    std::size_t max_connections = 1024;
    /// The same for one address, loopback too.
    std::size_t max_connections_per_address = 64;
    /// Events that one poll reports, and datagrams that it reads, together. The rest wait.
    std::size_t max_events_per_poll = 32'768;
};

struct EnetClientSettings {
    /// An IPv4 address or a name.
    std::string host = "127.0.0.1";
    std::uint16_t port = 0;
    Duration connect_timeout = std::chrono::seconds{10};
    /// Events that one poll reports, and datagrams that it reads, together. The rest wait.
    std::size_t max_events_per_poll = 1024;
};

/// The server's end of ENet. Traffic is neither encrypted nor authenticated: anyone on the path
/// can read it, alter it or pose as a peer. On a public network, use `UdpServer`.
class EnetServer : public Transport {
public:
    static Result<std::unique_ptr<EnetServer>> listen(EnetServerSettings settings);

    [[nodiscard]] virtual std::uint16_t port() const = 0;

protected:
    /// Only the library derives from this, so that later releases can add functions.
    struct Seal;
    explicit EnetServer(const Seal& /*seal*/) {}
};

/// A client's end of ENet, as unprotected as `EnetServer`.
class EnetClient : public Transport {
public:
    /// Resolves `host`, which may block if it is a name. Nothing is sent before `connect`.
    static Result<std::unique_ptr<EnetClient>> create(EnetClientSettings settings);

protected:
    /// Only the library derives from this, so that later releases can add functions.
    struct Seal;
    explicit EnetClient(const Seal& /*seal*/) {}
};

} // namespace entangle
