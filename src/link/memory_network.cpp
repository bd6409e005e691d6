#include "link/usage.hpp"

#include <entangle/link.hpp>

#include <list>
#include <unordered_map>
#include <vector>

namespace entangle {

namespace {

struct Letter {
    enum class Kind : std::uint8_t { opened, datagram, closed };
    Kind kind{};
    PeerId peer{};
    std::vector<std::byte> bytes;
};

using Inbox = std::list<Letter>;

/// Lends letters to every inbox, so that memory follows what is in flight, not the number of ends.
class Post {
public:
    explicit Post(std::size_t max_datagram) : max_datagram_{max_datagram} {}

    void put(Inbox& inbox, Letter::Kind kind, PeerId peer, Bytes bytes = {}) {
        if (bytes.size() > max_datagram_) {
            return;
        }
        if (spare_.empty()) {
            spare_.emplace_back().bytes.reserve(max_datagram_);
        }
        usage_.lend();
        Letter& letter = spare_.front();
        letter.kind = kind;
        letter.peer = peer;
        letter.bytes.assign(bytes.begin(), bytes.end());
        inbox.splice(inbox.end(), spare_, spare_.begin());
    }

    /// Reads only what is there now, because reading may cause more to be put.
    template <typename Reader>
    void drain(Inbox& inbox, Reader read) {
        Inbox batch;
        batch.swap(inbox);
        for (const Letter& letter : batch) {
            read(letter);
        }
        recycle(batch);
    }

    void recycle(Inbox& inbox) {
        usage_.take_back(inbox.size());
        spare_.splice(spare_.begin(), inbox);
    }

    void trim(Time now) { usage_.trim(spare_, now); }
    [[nodiscard]] std::size_t max_datagram() const { return max_datagram_; }

private:
    std::size_t max_datagram_;
    Inbox spare_;
    link::Usage usage_;
};

Error closed_by_peer() {
    return {Cause::closed, "the peer closed the connection"};
}

class ServerEnd final : public Transport {
public:
    explicit ServerEnd(Post& post) : post_{post} {}

    PeerId accept(Inbox& client) {
        const PeerId peer{++last_peer_};
        clients_.emplace(peer, &client);
        deliver(Letter::Kind::opened, peer);
        return peer;
    }

    void deliver(Letter::Kind kind, PeerId peer, Bytes bytes = {}) {
        post_.put(inbox_, kind, peer, bytes);
    }

    /// The connection stays open on this side, but leads nowhere.
    void unplug(PeerId peer) {
        if (const auto found = clients_.find(peer); found != clients_.end()) {
            found->second = nullptr;
        }
    }

    void connect() override {}

    void poll(Time now, TransportListener& listener) override {
        post_.trim(now);
        post_.drain(inbox_, [&](const Letter& letter) {
            if (!clients_.contains(letter.peer)) {
                return;
            }
            if (letter.kind == Letter::Kind::datagram) {
                listener.received(letter.peer, letter.bytes);
            } else if (letter.kind == Letter::Kind::opened) {
                listener.connected(letter.peer);
            } else {
                clients_.erase(letter.peer);
                listener.disconnected(letter.peer, closed_by_peer());
            }
        });
    }

    void send(PeerId peer, Bytes datagram) override { put(Letter::Kind::datagram, peer, datagram); }

    void close(PeerId peer) override {
        put(Letter::Kind::closed, peer, {});
        clients_.erase(peer);
    }

    [[nodiscard]] std::size_t max_datagram() const override { return post_.max_datagram(); }

private:
    void put(Letter::Kind kind, PeerId peer, Bytes bytes) {
        if (const auto found = clients_.find(peer); found != clients_.end() && found->second) {
            post_.put(*found->second, kind, peer, bytes);
        }
    }

    Post& post_;
    Inbox inbox_;
    std::unordered_map<PeerId, Inbox*> clients_;
    std::uint64_t last_peer_ = 0;
};

class ClientEnd final : public Transport {
public:
    ClientEnd(Post& post, ServerEnd& server) : post_{post}, server_{server} {}
    ~ClientEnd() override { unplug(); }

    void connect() override {
        unplug();
        peer_ = server_.accept(inbox_);
        post_.put(inbox_, Letter::Kind::opened, *peer_);
    }

    void poll(Time /*now*/, TransportListener& listener) override {
        post_.drain(inbox_, [&](const Letter& letter) {
            if (letter.peer != peer_) {
                return;
            }
            if (letter.kind == Letter::Kind::datagram) {
                listener.received(letter.peer, letter.bytes);
            } else if (letter.kind == Letter::Kind::opened) {
                listener.connected(letter.peer);
            } else {
                unplug();
                listener.disconnected(letter.peer, closed_by_peer());
            }
        });
    }

    void send(PeerId peer, Bytes datagram) override {
        if (peer == peer_) {
            server_.deliver(Letter::Kind::datagram, peer, datagram);
        }
    }

    void close(PeerId peer) override {
        if (peer == peer_) {
            server_.deliver(Letter::Kind::closed, peer);
            unplug();
        }
    }

    [[nodiscard]] std::size_t max_datagram() const override { return post_.max_datagram(); }

private:
    void unplug() {
        if (peer_) {
            server_.unplug(*peer_);
        }
        peer_.reset();
        post_.recycle(inbox_);
    }

    Post& post_;
    ServerEnd& server_;
    Inbox inbox_;
    std::optional<PeerId> peer_;
};

} // namespace

struct MemoryNetwork::State {
    explicit State(std::size_t max_datagram) : post{max_datagram} {}

    Post post;
    ServerEnd server{post};
};

MemoryNetwork::MemoryNetwork(std::size_t max_datagram)
    : state_{std::make_unique<State>(max_datagram)} {}

MemoryNetwork::~MemoryNetwork() = default;

Transport& MemoryNetwork::server() {
    return state_->server;
}

std::unique_ptr<Transport> MemoryNetwork::client() {
    return std::make_unique<ClientEnd>(state_->post, state_->server);
}

} // namespace entangle
