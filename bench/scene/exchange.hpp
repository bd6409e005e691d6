#pragma once

#include "common.hpp"

#include <array>

namespace bench {

/// The server's transport in a scene. To keep its own cost out of the server's time, `poll` only
/// walks one flat buffer, and `send` only appends to another.
class Exchange final : public entangle::Transport {
public:
    static constexpr std::size_t max_ack_lag = 6;

    explicit Exchange(double loss) : loss_{loss} {}

    /// Adds a client's end. The client gets each tick's data at once, and its answer reaches the
    /// server `ack_lag` ticks later.
    std::unique_ptr<Transport> add_client(std::size_t ack_lag);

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
    static constexpr std::uint32_t no_packet = 0xFFFF'FFFF;

    /// Where one datagram lies in a `PacketBuffer`.
    struct Packet {
        std::uint32_t peer = 0;
        std::uint32_t offset = 0;
        std::uint32_t size = 0;
        /// The next packet to the same client.
        std::uint32_t next = no_packet;
    };

    /// Datagrams stored end to end.
    struct PacketBuffer {
        void put(entangle::PeerId peer, entangle::Bytes datagram);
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
    Random random_{1};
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
