#include "scene/exchange.hpp"

#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace bench {

using entangle::Bytes;
using entangle::PeerId;

class Exchange::ClientEnd final : public Transport {
public:
    ClientEnd(Exchange& exchange, std::size_t ack_lag) : exchange_{exchange}, ack_lag_{ack_lag} {}

    void connect() override {
        if (peer_) {
            throw std::runtime_error{"a client lost its connection"};
        }
        peer_ = PeerId{exchange_.first_packets_.size()};
        exchange_.first_packets_.push_back(no_packet);
        exchange_.arrivals_.push_back(*peer_);
    }

    void poll(Time /*now*/, entangle::TransportListener& listener) override {
        if (!peer_) {
            return;
        }
        if (!std::exchange(announced_, true)) {
            listener.connected(*peer_);
        }
        const PacketBuffer& outbox = exchange_.outbox_;
        std::uint32_t& first = exchange_.first_packets_[static_cast<std::size_t>(*peer_)];
        for (auto at = std::exchange(first, no_packet); at != no_packet;
             at = outbox.packets[at].next) {
            if (!exchange_.is_lost()) {
                listener.received(*peer_, outbox.read(outbox.packets[at]));
            }
        }
    }

    void send(PeerId peer, Bytes datagram) override {
        if (!exchange_.is_lost()) {
            exchange_.inbox_in(ack_lag_).put(peer, datagram);
        }
    }

    void close(PeerId peer) override { exchange_.close(peer); }
    [[nodiscard]] std::size_t max_datagram() const override { return exchange_.max_datagram(); }

private:
    Exchange& exchange_;
    std::size_t ack_lag_;
    std::optional<PeerId> peer_;
    bool announced_ = false;
};

void Exchange::PacketBuffer::put(PeerId peer, Bytes datagram) {
    packets.push_back({static_cast<std::uint32_t>(peer), static_cast<std::uint32_t>(bytes.size()),
                       static_cast<std::uint32_t>(datagram.size())});
    bytes.insert(bytes.end(), datagram.begin(), datagram.end());
}

Bytes Exchange::PacketBuffer::read(const Packet& packet) const {
    return Bytes{bytes}.subspan(packet.offset, packet.size);
}

void Exchange::PacketBuffer::clear() {
    // With room to spare, a busier tick does not allocate on the server's account.
    const auto clear_with_room = [](auto& items) {
        const std::size_t used = items.size();
        items.clear();
        if (items.capacity() < 2 * used) {
            items.reserve(3 * used);
        }
    };
    clear_with_room(packets);
    clear_with_room(bytes);
}

std::unique_ptr<entangle::Transport> Exchange::add_client(std::size_t ack_lag) {
    return std::make_unique<ClientEnd>(*this, ack_lag);
}

void Exchange::dispatch() {
    for (auto at = static_cast<std::uint32_t>(outbox_.packets.size()); at-- > 0;) {
        Packet& packet = outbox_.packets[at];
        packet.next = std::exchange(first_packets_[packet.peer], at);
    }
    for (const std::uint32_t first : first_packets_) {
        for (auto at = first; at != no_packet; at = outbox_.packets[at].next) {
            const Packet& packet = outbox_.packets[at];
            hash_ =
                XXH3_64bits_withSeed(outbox_.read(packet).data(), packet.size, hash_ + packet.peer);
        }
    }
    bytes_sent_ += outbox_.bytes.size();
}

void Exchange::end_tick() {
    if (closed_) {
        throw std::runtime_error{"a connection was closed during the scene"};
    }
    std::ranges::fill(first_packets_, no_packet);
    outbox_.clear();
    inbox_in(0).clear();
    ++tick_;
}

void Exchange::reset_counts() {
    bytes_sent_ = 0;
    hash_ = 0;
}

void Exchange::poll(Time /*now*/, entangle::TransportListener& listener) {
    for (const PeerId peer : arrivals_) {
        listener.connected(peer);
    }
    arrivals_.clear();
    PacketBuffer& inbox = inbox_in(0);
    for (const Packet& packet : inbox.packets) {
        listener.received(PeerId{packet.peer}, inbox.read(packet));
    }
    inbox.packets.clear();
}

void Exchange::send(PeerId peer, Bytes datagram) {
    outbox_.put(peer, datagram);
}

void Exchange::close(PeerId /*peer*/) {
    closed_ = true;
}

} // namespace bench
