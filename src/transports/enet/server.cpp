#include "transports/checks.hpp"
#include "transports/enet/host.hpp"

#include <entangle/enet.hpp>

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace entangle {

struct EnetServer::Seal {};

namespace enet {
namespace {

constexpr std::size_t most_connections = 4000;
/// Extra ENet peers, through which a full server can still tell a client that there is no room.
constexpr std::size_t spare_slots = 32;

/// A server's ENet transport.
class ServerEnd final : public EnetServer {
public:
    ServerEnd(EnetServerSettings settings, Host host)
        : EnetServer{Seal{}},
          settings_{std::move(settings)},
          host_{std::move(host)},
          ids_(host_->peerCount) {
        // ENet's own limit also counts peers that are still connecting, which `admit` never sees.
        host_->duplicatePeers =
            std::min(settings_.max_connections_per_address, most_connections) + spare_slots / 4;
    }

    void connect() override {}

    void poll(Time /*now*/, TransportListener& listener) override {
        for (std::size_t allowance = settings_.max_events_per_poll;;) {
            Event event;
            if (!next_event(host_.get(), event, allowance)) {
                return;
            }
            report(event, listener);
        }
    }

    void send(PeerId peer, Bytes datagram) override {
        if (const auto found = peers_.find(peer); found != peers_.end()) {
            send_datagram(found->second, datagram);
        }
    }

    void flush() override { enet::flush(host_.get()); }

    void close(PeerId peer) override {
        if (const auto found = peers_.extract(peer)) {
            drop_peer(found.mapped(), Signal::goodbye);
        }
    }

    [[nodiscard]] std::size_t max_datagram() const override { return largest_payload; }
    void disable_timeout() override { times_out_ = false; }
    [[nodiscard]] std::uint16_t port() const override { return host_->address.port; }

private:
    void report(const Event& event, TransportListener& listener) {
        const PeerId id = ids_[event.peer->incomingPeerID];
        if (event.type == ENET_EVENT_TYPE_CONNECT) {
            admit(event.peer, listener);
        } else if (const std::optional<Bytes> datagram = event.datagram()) {
            listener.received(id, *datagram);
        } else if (const std::optional<Error> reason = disconnect_reason(event);
                   reason && peers_.erase(id)) {
            enet_peer_reset(event.peer);
            listener.disconnected(id, *reason);
        }
    }

    [[nodiscard]] std::optional<Signal> refusal(const ENetPeer& peer) const {
        const auto shares_address = [&](const auto& other) {
            return other.second->address.host == peer.address.host;
        };
        if (peers_.size() >= settings_.max_connections) {
            return Signal::full;
        }
        if (std::cmp_greater_equal(std::ranges::count_if(peers_, shares_address),
                                   settings_.max_connections_per_address)) {
            return Signal::address_full;
        }
        // With a smaller MTU, ENet would split datagrams and queue the pieces until acknowledged.
        return peer.mtu < path_mtu ? std::optional{Signal::goodbye} : std::nullopt;
    }

    void admit(ENetPeer* peer, TransportListener& listener) {
        if (const std::optional<Signal> signal = refusal(*peer)) {
            drop_peer(peer, *signal);
            return;
        }
        const PeerId id{++last_id_};
        ids_[peer->incomingPeerID] = id;
        peers_.emplace(id, peer);
        if (!times_out_) {
            lift_timeout(peer);
        }
        welcome(peer);
        listener.connected(id);
    }

    Library library_;
    EnetServerSettings settings_;
    Host host_;
    bool times_out_ = true;
    /// The id in each ENet peer slot. ENet reuses its slots, but an id is never reused.
    std::vector<PeerId> ids_;
    std::unordered_map<PeerId, ENetPeer*> peers_;
    std::uint64_t last_id_ = 0;
};

} // namespace
} // namespace enet

Result<std::unique_ptr<EnetServer>> EnetServer::listen(EnetServerSettings settings) {
    if (auto checked = transports::require(
            {{"max_connections", settings.max_connections},
             {"max_connections_per_address", settings.max_connections_per_address},
             {"max_events_per_poll", settings.max_events_per_poll}});
        !checked) {
        return checked.error();
    }
    if (settings.max_connections > enet::most_connections) {
        return Error{Cause::invalid_argument, "max_connections must be at most 4000"};
    }
    const auto address = enet::resolve(settings.host, settings.port);
    if (!address) {
        return address.error();
    }
    // The socket must not outlive ENet's setup, so hold that until the server has its own.
    const enet::Library library;
    auto host = enet::open_host(settings.max_connections + enet::spare_slots, &*address);
    if (!host) {
        return host.error();
    }
    return {std::make_unique<enet::ServerEnd>(std::move(settings), *std::move(host))};
}

} // namespace entangle
