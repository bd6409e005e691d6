#include "enet/host.hpp"
#include "link/checks.hpp"

#include <entangle/enet.hpp>

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace entangle {

struct EnetServer::Seal {};

namespace enet {
namespace {

constexpr std::size_t most_connections = 4000;
/// Slots in which a full server can still hear a client, to tell it so.
constexpr std::size_t spare_slots = 32;

class ServerEnd final : public EnetServer {
public:
    explicit ServerEnd(EnetServerSettings settings)
        : EnetServer{Seal{}}, settings_{std::move(settings)} {}

    Result<> open(const ENetAddress& address) {
        auto host = open_host(settings_.max_connections + spare_slots, &address);
        if (!host) {
            return host.error();
        }
        host_ = *std::move(host);
        // This counts the peers that have yet to finish connecting, which `admit` never sees.
        host_->duplicatePeers =
            std::min(settings_.max_connections_per_address, most_connections) + spare_slots / 4;
        ids_.resize(host_->peerCount);
        return {};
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

    void flush() override { enet_host_flush(host_.get()); }

    void close(PeerId peer) override {
        if (const auto found = peers_.extract(peer)) {
            part(found.mapped(), Signal::goodbye);
        }
    }

    [[nodiscard]] std::size_t max_datagram() const override { return largest_payload; }
    [[nodiscard]] std::uint16_t port() const override { return host_->address.port; }

private:
    void report(const Event& event, TransportListener& listener) {
        const PeerId id = ids_[event.peer->incomingPeerID];
        if (event.type == ENET_EVENT_TYPE_CONNECT) {
            admit(event.peer, listener);
        } else if (const std::optional<Bytes> datagram = event.datagram()) {
            listener.received(id, *datagram);
        } else if (const std::optional<Error> reason = ending(event); reason && peers_.erase(id)) {
            enet_peer_reset(event.peer);
            listener.disconnected(id, *reason);
        }
    }

    [[nodiscard]] std::optional<Signal> refusal(const ENetPeer& peer) const {
        const auto is_neighbour = [&](const auto& other) {
            return other.second->address.host == peer.address.host;
        };
        if (peers_.size() >= settings_.max_connections) {
            return Signal::full;
        }
        if (std::cmp_greater_equal(std::ranges::count_if(peers_, is_neighbour),
                                   settings_.max_connections_per_address)) {
            return Signal::address_full;
        }
        // ENet would split its datagrams, and queue the pieces until they are acknowledged.
        return peer.mtu < path_mtu ? std::optional{Signal::goodbye} : std::nullopt;
    }

    void admit(ENetPeer* peer, TransportListener& listener) {
        if (const std::optional<Signal> signal = refusal(*peer)) {
            part(peer, *signal);
            return;
        }
        const PeerId id{++last_id_};
        ids_[peer->incomingPeerID] = id;
        peers_.emplace(id, peer);
        welcome(peer);
        listener.connected(id);
    }

    Library library_;
    EnetServerSettings settings_;
    Host host_;
    /// By slot. ENet reuses its slots, and an id is never reused.
    std::vector<PeerId> ids_;
    std::unordered_map<PeerId, ENetPeer*> peers_;
    std::uint64_t last_id_ = 0;
};

} // namespace
} // namespace enet

Result<std::unique_ptr<EnetServer>> EnetServer::listen(EnetServerSettings settings) {
    if (auto checked =
            link::require({{"max_connections", settings.max_connections},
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
    auto server = std::make_unique<enet::ServerEnd>(std::move(settings));
    if (auto opened = server->open(*address); !opened) {
        return opened.error();
    }
    return {std::move(server)};
}

} // namespace entangle
