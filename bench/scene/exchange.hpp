#pragma once

#include "common.hpp"

#include <array>

namespace bench {

/// One client's way to the server, which is the same in both directions.
struct Link {
    /// A round trip of 20 to 200 ms, a jitter of up to 10 ms, and a loss of up to 2%.
    static Link draw(Random& random);

    Duration round_trip{};
    /// A datagram takes half the round trip, and up to twice this more.
    Duration jitter{};
    double loss = 0;
};

/// The server's transport in a scene. To keep its own cost out of the server's time, `poll` only
/// walks one flat buffer, and `send` only appends to another.
class Exchange final : public entangle::Transport {
public:
    static constexpr std::size_t max_ack_lag = 6;

    /// `loss` is that of the clients that have no `Link`.
    explicit Exchange(double loss, std::uint32_t seed = 0) : loss_{loss}, random_{1 + seed} {}

    /// Adds a client's end. The client gets each tick's data at once, and its answer reaches the
    /// server `ack_lag` ticks later.
    std::unique_ptr<Transport> add_client(std::size_t ack_lag);
    std::unique_ptr<Transport> add_client(const Link& link);

    /// Hands the server's datagrams to the clients' ends. Call it after the server's update.
    void dispatch();
    /// Call it after the clients' updates.
    void end_tick();

    /// Starts the two figures below afresh.
    void reset_counts();
    [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }
    /// A hash of each client's datagrams in order. The order of sends among clients does not count.
    [[nodiscard]] std::uint64_t hash() const { return hash_; }

    void connect() override {}
    void poll(Time now, entangle::TransportListener& listener) override;
    void send(entangle::PeerId peer, entangle::Bytes datagram) override;
    void close(entangle::PeerId peer) override;
    [[nodiscard]] std::size_t max_datagram() const override { return 1200; }

private:
    class ClientEnd;
    class LaggingEnd;
    class DistantEnd;
    static constexpr std::uint32_t no_packet = 0xFFFF'FFFF;

    /// Where one datagram lies in a `PacketBuffer`.
    struct Packet {
        std::uint32_t peer = 0;
        std::uint32_t offset = 0;
        std::uint32_t size = 0;
        /// The next packet to the same client.
        std::uint32_t next = no_packet;
        /// Set only on the way from a client with a `Link`.
        Time arrival{};
    };

    /// Datagrams stored end to end.
    struct PacketBuffer {
        void put(entangle::PeerId peer, entangle::Bytes datagram, Time arrival = {});
        [[nodiscard]] entangle::Bytes read(const Packet& packet) const;
        void clear();

        std::vector<Packet> packets;
        std::vector<std::byte> bytes;
    };

    PacketBuffer& inbox_in(std::size_t ticks) {
        return inboxes_[(tick_ + ticks) % inboxes_.size()];
    }
    bool is_lost() { return loss_ > 0 && random_.chance(loss_); }

    double loss_;
    Random random_;
    /// The time of the server's last update.
    Time now_{};
    std::size_t tick_ = 0;
    std::vector<entangle::PeerId> arrivals_;
    std::array<PacketBuffer, max_ack_lag + 1> inboxes_;
    PacketBuffer outbox_;
    /// The index of each peer's first packet in the outbox.
    std::vector<std::uint32_t> first_packets_;
    bool closed_ = false;
    std::uint64_t bytes_sent_ = 0;
    std::uint64_t hash_ = 0;
};

} // namespace bench
