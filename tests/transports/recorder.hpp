#pragma once

#include <entangle/transport.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace entangle::test {

inline Bytes bytes_of(std::string_view text) {
    return std::as_bytes(std::span{text});
}

/// macOS delivers on loopback from a thread of its kernel, and not within the call that sends.
inline void await_loopback() {
#ifdef __APPLE__
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
#endif
}

/// Keeps all that a transport reports.
struct Recorder final : TransportListener {
    void connected(PeerId peer) override { peers.push_back(peer); }

    void received(PeerId peer, Bytes datagram) override {
        senders.push_back(peer);
        datagrams.emplace_back(reinterpret_cast<const char*>(datagram.data()), datagram.size());
        if (on_received) {
            on_received(peer, datagram);
        }
    }

    void disconnected(PeerId peer, const Error& reason) override {
        gone.push_back(peer);
        reasons.push_back(reason);
    }

    std::vector<PeerId> peers;
    std::vector<PeerId> senders;
    std::vector<std::string> datagrams;
    std::vector<PeerId> gone;
    std::vector<Error> reasons;
    std::function<void(PeerId, Bytes)> on_received;
};

} // namespace entangle::test
