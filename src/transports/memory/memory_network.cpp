#include "base/usage.hpp"
#include "transports/disconnect_reasons.hpp"

#include <entangle/link.hpp>

#include <list>
#include <unordered_map>
#include <vector>

namespace entangle {

namespace {

/// A datagram, or the opening or closing of a connection, on its way to one end.
struct Delivery {
    enum class Kind : std::uint8_t { opened, datagram, closed };
    Kind kind{};
    PeerId peer{};
    std::vector<std::byte> bytes;
};

using Deliveries = std::list<Delivery>;

/// Lends buffers to every inbox, so that memory follows what is in flight, not the number of ends.
struct DeliveryPool {
    std::size_t max_datagram = 0;
    Deliveries spare;
    base::Usage usage;
};

/// What the two kinds of end share: an inbox, which `poll` reports to the listener.
class MemoryEnd : public Transport {
public:
    explicit MemoryEnd(DeliveryPool& pool) : pool_{pool} {}

    /// Queues a delivery for this end's next `poll`. A datagram that is too large is lost.
    void deliver(Delivery::Kind kind, PeerId peer, Bytes bytes = {}) {
        if (bytes.size() > pool_.max_datagram) {
            return;
        }
        if (pool_.spare.empty()) {
            pool_.spare.emplace_back().bytes.reserve(pool_.max_datagram);
        }
        pool_.usage.lend();
        Delivery& delivery = pool_.spare.front();
        delivery.kind = kind;
        delivery.peer = peer;
        delivery.bytes.assign(bytes.begin(), bytes.end());
        inbox_.splice(inbox_.end(), pool_.spare, pool_.spare.begin());
    }

    void poll(Time /*now*/, TransportListener& listener) override {
        // Only what is queued now is reported, because the listener may cause more deliveries.
        Deliveries batch;
        batch.swap(inbox_);
        for (const auto& [kind, peer, bytes] : batch) {
            if (!is_open(peer)) {
                continue;
            }
            if (kind == Delivery::Kind::datagram) {
                listener.received(peer, bytes);
            } else if (kind == Delivery::Kind::opened) {
                listener.connected(peer);
            } else {
                forget(peer);
                listener.disconnected(peer, transports::closed_by_peer());
            }
        }
        recycle(batch);
    }

    void send(PeerId peer, Bytes datagram) override {
        if (MemoryEnd* remote = remote_end(peer)) {
            remote->deliver(Delivery::Kind::datagram, peer, datagram);
        }
    }

    void close(PeerId peer) override {
        if (MemoryEnd* remote = remote_end(peer)) {
            remote->deliver(Delivery::Kind::closed, peer);
        }
        forget(peer);
    }

    [[nodiscard]] std::size_t max_datagram() const override { return pool_.max_datagram; }

protected:
    [[nodiscard]] virtual bool is_open(PeerId peer) const = 0;
    /// Null if the connection is closed, or its other end is gone.
    [[nodiscard]] virtual MemoryEnd* remote_end(PeerId peer) const = 0;
    /// Closes this side of the connection, if it is open, and tells the other side nothing.
    virtual void forget(PeerId peer) = 0;

    void recycle(Deliveries& deliveries) {
        pool_.usage.take_back(deliveries.size());
        pool_.spare.splice(pool_.spare.begin(), deliveries);
    }

    DeliveryPool& pool_;
    Deliveries inbox_;
};

/// The server's end, with a connection to each client.
class ServerEnd final : public MemoryEnd {
public:
    using MemoryEnd::MemoryEnd;

    PeerId accept(MemoryEnd& client) {
        const PeerId peer{++last_peer_};
        clients_.emplace(peer, &client);
        deliver(Delivery::Kind::opened, peer);
        client.deliver(Delivery::Kind::opened, peer);
        return peer;
    }

    /// Leaves the connection open on the server's side, but leading nowhere.
    void detach(PeerId peer) {
        if (is_open(peer)) {
            clients_[peer] = nullptr;
        }
    }

    void connect() override {}

    void poll(Time now, TransportListener& listener) override {
        pool_.usage.trim(pool_.spare, now);
        MemoryEnd::poll(now, listener);
    }

private:
    [[nodiscard]] bool is_open(PeerId peer) const override { return clients_.contains(peer); }
    [[nodiscard]] MemoryEnd* remote_end(PeerId peer) const override {
        const auto found = clients_.find(peer);
        return found == clients_.end() ? nullptr : found->second;
    }
    void forget(PeerId peer) override { clients_.erase(peer); }

    std::unordered_map<PeerId, MemoryEnd*> clients_;
    std::uint64_t last_peer_ = 0;
};

/// A client's end, with at most one connection.
class ClientEnd final : public MemoryEnd {
public:
    ClientEnd(DeliveryPool& pool, ServerEnd& server) : MemoryEnd{pool}, server_{server} {}
    ~ClientEnd() override { detach(); }

    void connect() override {
        detach();
        peer_ = server_.accept(*this);
    }

private:
    [[nodiscard]] bool is_open(PeerId peer) const override { return peer == peer_; }
    [[nodiscard]] MemoryEnd* remote_end(PeerId peer) const override {
        return is_open(peer) ? &server_ : nullptr;
    }
    void forget(PeerId peer) override {
        if (is_open(peer)) {
            detach();
        }
    }

    void detach() {
        if (peer_) {
            server_.detach(*peer_);
        }
        peer_.reset();
        recycle(inbox_);
    }

    ServerEnd& server_;
    std::optional<PeerId> peer_;
};

} // namespace

struct MemoryNetwork::State {
    explicit State(std::size_t max_datagram) : pool{max_datagram} {}

    DeliveryPool pool;
    ServerEnd server{pool};
};

MemoryNetwork::MemoryNetwork(std::size_t max_datagram)
    : state_{std::make_unique<State>(max_datagram)} {}

MemoryNetwork::~MemoryNetwork() = default;

Transport& MemoryNetwork::server() {
    return state_->server;
}

std::unique_ptr<Transport> MemoryNetwork::client() {
    return std::make_unique<ClientEnd>(state_->pool, state_->server);
}

} // namespace entangle
