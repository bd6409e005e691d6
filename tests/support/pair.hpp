#pragma once

#include "support/observer.hpp"

#include <entangle/testing.hpp>

namespace entangle::test {

using Datagram = std::vector<std::byte>;
using Datagrams = std::vector<Datagram>;

/// A client's end of a link, at which a test reads, withholds and inserts single datagrams.
class Tap final : public Transport, TransportListener {
public:
    explicit Tap(MemoryNetwork& network) : end_{network.client()} {}

    /// Hands these to the client in its next update.
    void deliver(const Datagrams& datagrams);
    /// Sends these to the server now.
    void send_to_server(const Datagrams& datagrams);
    /// Polls with no client behind the tap.
    void listen();
    /// Ends the connection as a change of address does: the server is told nothing.
    void cut() { cut_ = true; }

    void connect() override { end_->connect(); }
    void poll(Time now, TransportListener& listener) override;
    void send(PeerId peer, Bytes datagram) override;
    void close(PeerId peer) override { end_->close(peer); }
    [[nodiscard]] std::size_t max_datagram() const override { return end_->max_datagram(); }

    /// All that came to the tap in each direction, whether or not it passed.
    Datagrams incoming;
    Datagrams outgoing;
    bool block_incoming = false;
    bool block_outgoing = false;
    /// The server has closed the connection.
    bool closed = false;

private:
    void connected(PeerId peer) override;
    void received(PeerId peer, Bytes datagram) override;
    void disconnected(PeerId peer, const Error& reason) override;

    std::unique_ptr<Transport> end_;
    TransportListener* listener_ = nullptr;
    PeerId peer_{};
    Datagrams inserted_;
    bool cut_ = false;
};

/// A server and one tapped client, which can be updated apart.
struct Pair {
    explicit Pair(ServerSettings server_settings = {}, ClientSettings client_settings = {},
                  Schema types = game_schema());

    /// Runs until the client plays, and forgets its events.
    void join();
    void run(int ticks = 1);
    /// Moves time on by a tick and updates the server alone.
    void update_server();
    void update_client();
    /// Runs a tick, and returns what the server sent in it instead of delivering that.
    Datagrams intercept();
    /// Updates the client with these datagrams.
    void deliver(const Datagrams& datagrams);
    /// A connection with no client behind it.
    std::unique_ptr<Tap> stranger();
    [[nodiscard]] AssertionResult in_sync() const;

    Schema schema;
    MemoryNetwork network;
    Tap tap{network};
    entt::registry registry;
    entt::registry client_registry;
    Server server;
    Client client;
    Observer guest{server, client};
    Journal events;
    Time now{};
};

} // namespace entangle::test
