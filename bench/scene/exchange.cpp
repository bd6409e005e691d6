#include "scene/exchange.hpp"

#include "scene/model.hpp"

#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace bench {

using entangle::Bytes;
using entangle::PeerId;

Link Link::draw(Random& random) {
    const auto milliseconds = [&](double low, double high) {
        return std::chrono::duration_cast<Duration>(1ms * random.between(low, high));
    };
    return {milliseconds(20, 200), milliseconds(0, 10), random.between(0, 0.02)};
}

/// What both kinds of a client's end do alike.
class Exchange::ClientEnd : public Transport {
public:
    explicit ClientEnd(Exchange& owner) : exchange{owner} {}

    void connect() override {
        if (peer_) {
            throw std::runtime_error{"a client lost its connection"};
        }
        peer_ = PeerId{exchange.first_packets_.size()};
        exchange.first_packets_.push_back(no_packet);
        exchange.arrivals_.push_back(*peer_);
    }

    void close(PeerId peer) override { exchange.close(peer); }
    [[nodiscard]] std::size_t max_datagram() const override { return exchange.max_datagram(); }

protected:
    /// Calls `take(peer, datagram)` once for each that the server has just sent to this client.
    void take_sent(entangle::TransportListener& listener, const auto& take) {
        if (!peer_) {
            return;
        }
        if (!std::exchange(announced_, true)) {
            listener.connected(*peer_);
        }
        const PacketBuffer& outbox = exchange.outbox_;
        std::uint32_t& first = exchange.first_packets_[static_cast<std::size_t>(*peer_)];
        for (auto at = std::exchange(first, no_packet); at != no_packet;
             at = outbox.packets[at].next) {
            take(*peer_, outbox.read(outbox.packets[at]));
        }
    }

    Exchange& exchange;

private:
    std::optional<PeerId> peer_;
    bool announced_ = false;
};

class Exchange::LaggingEnd final : public ClientEnd {
public:
    LaggingEnd(Exchange& owner, std::size_t ack_lag) : ClientEnd{owner}, ack_lag_{ack_lag} {}

    void poll(Time /*now*/, entangle::TransportListener& listener) override {
        take_sent(listener, [&](PeerId peer, Bytes datagram) {
            if (!exchange.is_lost()) {
                listener.received(peer, datagram);
            }
        });
    }

    void send(PeerId peer, Bytes datagram) override {
        if (!exchange.is_lost()) {
            exchange.inbox_in(ack_lag_).put(peer, datagram);
        }
    }

private:
    std::size_t ack_lag_;
};

class Exchange::DistantEnd final : public ClientEnd {
public:
    DistantEnd(Exchange& owner, const Link& link) : ClientEnd{owner}, link_{link} {}

    void poll(Time now, entangle::TransportListener& listener) override {
        now_ = now;
        take_sent(listener, [&](PeerId peer, Bytes datagram) {
            if (const std::optional<Duration> delay = draw_delay()) {
                const Time arrival = exchange.now_ + *delay;
                on_the_way_.insert(
                    std::ranges::upper_bound(on_the_way_, arrival, {}, &Delayed::arrival),
                    {arrival, peer, {datagram.begin(), datagram.end()}});
            }
        });
        for (; !on_the_way_.empty() && on_the_way_[0].arrival <= now;
             on_the_way_.erase(on_the_way_.begin())) {
            listener.received(on_the_way_[0].peer, on_the_way_[0].bytes);
        }
    }

    void send(PeerId peer, Bytes datagram) override {
        if (const std::optional<Duration> delay = draw_delay()) {
            const auto ticks =
                static_cast<std::size_t>((now_ + *delay - exchange.now_) / scene_tick);
            exchange.inbox_in(ticks + 1).put(peer, datagram, now_ + *delay);
        }
    }

private:
    struct Delayed {
        Time arrival{};
        PeerId peer{};
        std::vector<std::byte> bytes;
    };

    /// Nothing for a datagram that is lost.
    std::optional<Duration> draw_delay() {
        if (exchange.random_.chance(link_.loss)) {
            return std::nullopt;
        }
        return link_.round_trip / 2 +
               std::chrono::duration_cast<Duration>(link_.jitter * exchange.random_.between(0, 2));
    }

    Link link_;
    Time now_{};
    std::vector<Delayed> on_the_way_;
};

void Exchange::PacketBuffer::put(PeerId peer, Bytes datagram, Time arrival) {
    packets.push_back({static_cast<std::uint32_t>(peer), static_cast<std::uint32_t>(bytes.size()),
                       static_cast<std::uint32_t>(datagram.size()), no_packet, arrival});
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
    return std::make_unique<LaggingEnd>(*this, ack_lag);
}

std::unique_ptr<entangle::Transport> Exchange::add_client(const Link& link) {
    if (link.round_trip / 2 + 2 * link.jitter >= scene_tick * (int{max_ack_lag} - 1)) {
        throw std::invalid_argument{"a link is slower than the exchange can play"};
    }
    return std::make_unique<DistantEnd>(*this, link);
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
    std::ranges::sort(inbox_in(0).packets, {}, [](const Packet& packet) {
        return std::pair{packet.arrival, packet.offset};
    });
}

void Exchange::reset_counts() {
    bytes_sent_ = 0;
    hash_ = 0;
}

void Exchange::poll(Time now, entangle::TransportListener& listener) {
    now_ = now;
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
