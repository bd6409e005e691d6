#pragma once

#include "common.hpp"

#include <array>

namespace bench {

/// The server's transport in a scene. It does as little as it can while the server is timed:
/// `poll` walks one flat buffer, and `send` appends to another.
class Exchange final : public entangle::Transport {
public:
    static constexpr std::size_t max_ack_lag = 6;

    explicit Exchange(double loss) : loss_{loss} {}

    /// A client's end. It gets the data of a tick at once, and the server has its answer when it
    /// builds the tick `ack_lag` later.
    std::unique_ptr<Transport> add_client(std::size_t ack_lag);

    /// After the server's update: hands what it sent to the clients' ends.
    void dispatch();
    /// After the clients' updates.
    void end_tick();

    /// Starts the two figures below afresh.
    void reset_counts();
    [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }
    /// Covers each client's datagrams in order, but not the order among clients.
    [[nodiscard]] std::uint64_t hash() const { return hash_; }

    void connect() override {}
    void poll(Time now, entangle::TransportListener& listener) override;
    void send(entangle::PeerId peer, entangle::Bytes datagram) override;
    void close(entangle::PeerId peer) override;
    [[nodiscard]] std::size_t max_datagram() const override { return 1200; }

private:
    class ClientEnd;
    static constexpr std::uint32_t no_letter = 0xFFFF'FFFF;

    struct Letter {
        std::uint32_t peer = 0;
        std::uint32_t offset = 0;
        std::uint32_t size = 0;
        /// The next letter to the same client.
        std::uint32_t next = no_letter;
    };

    struct Bag {
        void put(entangle::PeerId peer, entangle::Bytes datagram);
        [[nodiscard]] entangle::Bytes read(const Letter& letter) const;
        void clear();

        std::vector<Letter> letters;
        std::vector<std::byte> bytes;
    };

    Bag& inbox_in(std::size_t ticks) { return inboxes_[(tick_ + ticks) % inboxes_.size()]; }
    bool is_lost() { return loss_ > 0 && random_.chance(loss_); }

    double loss_;
    Random random_{1};
    std::size_t tick_ = 0;
    std::vector<entangle::PeerId> arrivals_;
    std::array<Bag, max_ack_lag + 1> inboxes_;
    Bag outbox_;
    /// By peer: its first letter in the outbox.
    std::vector<std::uint32_t> first_letters_;
    bool closed_ = false;
    std::uint64_t bytes_sent_ = 0;
    std::uint64_t hash_ = 0;
};

} // namespace bench
