#pragma once

#include <entangle/link.hpp>

namespace entangle {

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

private:
    struct Route;

    Transport* remote_;
    MemoryNetwork local_;
};

} // namespace entangle
