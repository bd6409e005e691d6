#pragma once

// Helpers for using a transport with no server or client.

#include "check.hpp"

#include <entangle/time.hpp>
#include <entangle/transport.hpp>

#include <chrono>
#include <functional>
#include <vector>

namespace released {

using namespace std::chrono_literals;

using Buffer = std::vector<std::byte>;

/// Bytes that no encoder can shrink.
Buffer noise(std::size_t size, std::uint32_t seed = 1);

/// Keeps all that a transport reports.
struct Inbox final : TransportListener {
    void connected(PeerId peer) override { peers.push_back(peer); }
    void received(PeerId /*peer*/, Bytes datagram) override {
        datagrams.emplace_back(datagram.begin(), datagram.end());
    }
    void disconnected(PeerId /*peer*/, const Error& reason) override { ends.push_back(reason); }

    std::vector<PeerId> peers;
    std::vector<Buffer> datagrams;
    std::vector<Error> ends;
};

/// Calls `frame` with the real time until it returns true. Gives up after 20 seconds.
bool in_real_time(const std::function<bool(Time)>& frame);

/// Connects a client to a real server. Gives why that failed, or `Cause::none`.
Cause try_to_connect(Transport& server, Inbox& at_server, Transport& client, Inbox& at_client);

/// Whether a client that joins through these real transports gets an entity from the server.
bool replicates_between(Transport& server_end, Transport& client_end);

} // namespace released
