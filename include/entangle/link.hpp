#pragma once

#include <entangle/transport.hpp>

#include <functional>
#include <memory>
#include <optional>

namespace entangle {

/// What happens to datagrams that travel one way. The default is a perfect, instant link.
struct Faults {
    Duration delay{};
    /// Each datagram's delay varies uniformly by up to this much either way, which can reorder.
    Duration jitter{};
    /// The chance that a datagram is lost; 1 is a blackout.
    double loss = 0;
    /// The chance that a datagram starts a burst of losses, and the mean datagrams in one.
    double burst = 0;
    double burst_length = 4;
    /// The chance that a datagram arrives twice.
    double duplication = 0;
    /// The chance that a datagram is held back, by up to `reorder_delay`.
    double reordering = 0;
    Duration reorder_delay = std::chrono::milliseconds{50};
    /// A bottleneck for each peer; 0 is none. What would queue longer than `max_queue` is lost.
    std::uint64_t bits_per_second = 0;
    Duration max_queue = std::chrono::seconds{1};
    /// Gives each datagram a further delay, or loses it by returning nothing. It serves to replay
    /// a recorded link, or to single out one datagram in a test.
    std::function<std::optional<Duration>(Time now, Bytes datagram)> script{};
};

/// The faults of both directions, as seen from the wrapped transport.
struct LinkFaults {
    Faults outgoing{};
    Faults incoming{};

    /// The same loss each way, and half of `round_trip` each way.
    [[nodiscard]] static LinkFaults symmetric(Duration round_trip, double loss = 0,
                                              Duration jitter = {});
};

/// Wraps any transport in a bad network. The same seed and calls give the same faults.
///
/// A delayed datagram moves on at the first `poll` at or after its time. One with no delay moves
/// at once. A close or a disconnection waits for the datagrams ahead of it, and is never lost.
class FaultyTransport final : public Transport {
public:
    /// `inner` must outlive this.
    explicit FaultyTransport(Transport& inner, LinkFaults faults = {}, std::uint64_t seed = 1);
    /// Sends at once what is still on its way out, such as a goodbye.
    ~FaultyTransport() override;

    /// May be changed at any time; datagrams already under way keep their fate.
    [[nodiscard]] LinkFaults& faults();

    void connect() override;
    void poll(Time now, TransportListener& listener) override;
    void send(PeerId peer, Bytes datagram) override;
    void flush() override;
    void close(PeerId peer) override;
    [[nodiscard]] std::size_t max_datagram() const override;
    void disable_timeout() override;
    /// The new end has these same `faults()`, also as they change.
    Result<std::unique_ptr<Transport>> transport_to(const std::string& address) override;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// A perfect network inside one process, with one server end and any number of client ends.
/// A datagram arrives at its receiver's next `poll`.
class MemoryNetwork {
public:
    explicit MemoryNetwork(std::size_t max_datagram = 1200);
    MemoryNetwork(const MemoryNetwork&) = delete;
    MemoryNetwork& operator=(const MemoryNetwork&) = delete;
    ~MemoryNetwork();

    /// The end to give to the server.
    [[nodiscard]] Transport& server();
    /// A new end to give to a client. It must not outlive the network. Destroying it tells the
    /// server nothing, like a pulled cable.
    [[nodiscard]] std::unique_ptr<Transport> client();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// The transport of a listen server: remote players, plus players in the server's own process.
/// The hosting player is an ordinary `Client` on `local_client()`, with no delay and no loss.
class ListenTransport final : public Transport {
public:
    /// `remote` is a server's transport, and must outlive this.
    explicit ListenTransport(Transport& remote);

    /// A new end for a client in this process. It must not outlive this.
    [[nodiscard]] std::unique_ptr<Transport> local_client() { return local_.client(); }

    void connect() override {}
    void poll(Time now, TransportListener& listener) override;
    void send(PeerId peer, Bytes datagram) override;
    void flush() override { remote_->flush(); }
    void close(PeerId peer) override;
    [[nodiscard]] std::size_t max_datagram() const override { return remote_->max_datagram(); }
    void disable_timeout() override { remote_->disable_timeout(); }

private:
    struct Route;

    Transport* remote_;
    MemoryNetwork local_;
};

} // namespace entangle
