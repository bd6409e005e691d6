#pragma once

#include <entangle/transport.hpp>

#include <enet/enet.h>

#include <memory>
#include <optional>

namespace entangle::enet {

inline constexpr enet_uint32 path_mtu = 1200;
/// ENet would split a larger datagram, and send the pieces reliably.
inline constexpr std::size_t largest_payload =
    path_mtu - sizeof(ENetProtocolHeader) - sizeof(ENetProtocolSendFragment);

enum Channel : enet_uint8 { datagram_channel, signal_channel, channel_count };

/// One-byte notices for what ENet cannot say by itself. A full ENet host ignores new clients, and
/// ENet's own disconnection makes the receiver discard datagrams that are still unread.
enum class Signal : std::uint8_t { welcome = 1, full, goodbye, address_full };

/// Keeps ENet initialised. ENet counts its users on Windows, and needs no setup elsewhere.
class Library {
public:
    Library() = default;
    Library(const Library&) = delete;
    Library& operator=(const Library&) = delete;
    ~Library() {
        if (started_) {
            enet_deinitialize();
        }
    }

private:
    bool started_ = enet_initialize() == 0;
};

struct HostDestroyer {
    void operator()(ENetHost* host) const { enet_host_destroy(host); }
};

using Host = std::unique_ptr<ENetHost, HostDestroyer>;

/// An ENet event that owns its packet.
struct Event : ENetEvent {
    Event() : ENetEvent{} {}
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;
    ~Event() { enet_packet_destroy(packet); }

    [[nodiscard]] std::optional<Bytes> datagram() const;
    [[nodiscard]] std::optional<Signal> signal() const;
};

Result<ENetAddress> resolve(const std::string& host, std::uint16_t port);
/// Opens a socket with room for `peers`. Given an address, the host listens there.
Result<Host> open_host(std::size_t peers, const ENetAddress* address);

/// Gets the next event, if there is one. Each event and each datagram read lowers `allowance`,
/// which bounds the work of one poll.
bool next_event(ENetHost* host, Event& event, std::size_t& allowance);

void send_datagram(ENetPeer* peer, Bytes datagram);
/// Sends all that is queued, even if the system refuses some.
void flush(ENetHost* host);
/// ENet would drop a silent peer after about 7 seconds, whatever timeout the game has set.
void lift_timeout(ENetPeer* peer);
/// Tells a client that the server has admitted it.
void welcome(ENetPeer* peer);
/// Sends what is queued, then the signal, and frees the peer's slot.
void drop_peer(ENetPeer* peer, Signal signal);
/// Why the event ends its connection; nothing if the connection goes on.
std::optional<Error> disconnect_reason(const Event& event);

} // namespace entangle::enet
