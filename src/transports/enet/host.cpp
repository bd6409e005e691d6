#include "transports/enet/host.hpp"

#include "base/native_socket.hpp"
#include "transports/disconnect_reasons.hpp"

#include <algorithm>

namespace entangle::enet {
namespace {

constexpr int buffer_bytes_per_peer = 16 * 1024;
constexpr std::size_t most_unread_bytes = std::size_t{1} << 20;

void send_packet(ENetPeer* peer, Channel channel, Bytes bytes, enet_uint32 flags) {
    ENetPacket* packet = enet_packet_create(bytes.data(), bytes.size(), flags);
    if (packet && enet_peer_send(peer, channel, packet) < 0) {
        enet_packet_destroy(packet);
    }
}

void send_signal(ENetPeer* peer, Signal signal, enet_uint32 flags) {
    send_packet(peer, signal_channel, std::as_bytes(std::span{&signal, 1}), flags);
}

/// The datagrams and signals that ENet has yet to hand to the system.
std::size_t count_unsent(ENetHost* host) {
    std::size_t count = 0;
    for (ENetPeer& peer : std::span{host->peers, host->peerCount}) {
        ENetList& queue = peer.outgoingCommands;
        for (ENetListNode* node = queue.sentinel.next; node != &queue.sentinel; node = node->next) {
            const auto* command = reinterpret_cast<const ENetOutgoingCommand*>(node);
            count +=
                (command->command.header.command & ENET_PROTOCOL_COMMAND_FLAG_UNSEQUENCED) != 0;
        }
    }
    return count;
}

} // namespace

std::optional<Bytes> Event::datagram() const {
    if (!packet || channelID != datagram_channel) {
        return std::nullopt;
    }
    return std::as_bytes(std::span{packet->data, packet->dataLength});
}

std::optional<Signal> Event::signal() const {
    if (!packet || channelID != signal_channel || packet->dataLength != 1) {
        return std::nullopt;
    }
    return Signal{packet->data[0]};
}

Result<ENetAddress> resolve(const std::string& host, std::uint16_t port) {
    if (host.empty()) {
        return Error{Cause::invalid_argument, "host is empty"};
    }
    const Library library;
    ENetAddress address{.port = port};
    if (enet_address_set_host(&address, host.c_str()) < 0) {
        return Error{Cause::unreachable, "cannot resolve '" + host + "' to an IPv4 address"};
    }
    return address;
}

Result<Host> open_host(std::size_t peers, const ENetAddress* address) {
    // Bind separately, because enet_host_create does not say why it failed.
    Host host{enet_host_create(nullptr, peers, channel_count, 0, 0)};
    if (!host) {
        return base::last_socket_error("cannot open a UDP socket");
    }
    base::keep_from_child_processes(host->socket);
    if (address && (enet_socket_bind(host->socket, address) < 0 ||
                    enet_socket_get_address(host->socket, &host->address) < 0)) {
        return base::last_socket_error("cannot listen on port " + std::to_string(address->port));
    }
    const int buffer_bytes =
        ENET_HOST_RECEIVE_BUFFER_SIZE + static_cast<int>(peers) * buffer_bytes_per_peer;
    enet_socket_set_option(host->socket, ENET_SOCKOPT_RCVBUF, buffer_bytes);
    enet_socket_set_option(host->socket, ENET_SOCKOPT_SNDBUF, buffer_bytes);
    // By default, each peer may make the host hold 32 MiB.
    host->maximumPacketSize = largest_payload;
    host->maximumWaitingData = most_unread_bytes;
    host->mtu = path_mtu;
    for (ENetPeer& peer : std::span{host->peers, host->peerCount}) {
        peer.mtu = path_mtu;
    }
    return host;
}

bool next_event(ENetHost* host, Event& event, std::size_t& allowance) {
    while (allowance > 0) {
        const enet_uint32 before = host->totalReceivedPackets;
        const int result = enet_host_service(host, &event, 0);
        allowance -= std::clamp<std::size_t>(host->totalReceivedPackets - before, 1, allowance);
        if (result > 0) {
            return true;
        }
        // ENet stops reading at an empty datagram, at an oversized one and after 256 of junk.
        enet_uint32 condition = ENET_SOCKET_WAIT_RECEIVE;
        if (result == 0 && (enet_socket_wait(host->socket, &condition, 0) != 0 || condition == 0)) {
            break;
        }
    }
    return false;
}

void send_datagram(ENetPeer* peer, Bytes datagram) {
    // A plain unreliable packet would be dropped whenever a later one overtakes it.
    send_packet(peer, datagram_channel, datagram, ENET_PACKET_FLAG_UNSEQUENCED);
}

void flush(ENetHost* host) {
    enet_host_flush(host);
    // ENet stops at the first datagram that the system refuses, and drops only that one.
    std::size_t unsent = count_unsent(host);
    for (std::size_t tries = unsent + host->connectedPeers; unsent > 0 && tries > 0; --tries) {
        enet_host_flush(host);
        unsent = count_unsent(host);
    }
}

void lift_timeout(ENetPeer* peer) {
    // ENet's clock compares times only up to a day apart.
    constexpr enet_uint32 half_a_day = 12 * 60 * 60 * 1000;
    enet_peer_timeout(peer, 0, half_a_day, half_a_day);
}

void welcome(ENetPeer* peer) {
    // Entangle controls the send rate itself, so ENet on both sides is told never to throttle.
    enet_peer_throttle_configure(peer, ENET_PEER_PACKET_THROTTLE_INTERVAL,
                                 ENET_PEER_PACKET_THROTTLE_SCALE, 0);
    send_signal(peer, Signal::welcome, ENET_PACKET_FLAG_RELIABLE);
}

void drop_peer(ENetPeer* peer, Signal signal) {
    send_signal(peer, signal, ENET_PACKET_FLAG_UNSEQUENCED);
    flush(peer->host);
    enet_peer_reset(peer);
}

std::optional<Error> disconnect_reason(const Event& event) {
    if (event.type == ENET_EVENT_TYPE_DISCONNECT) {
        return Error{Cause::timed_out, "the peer stopped answering"};
    }
    if (event.signal() == Signal::goodbye) {
        return transports::closed_by_peer();
    }
    return std::nullopt;
}

} // namespace entangle::enet
