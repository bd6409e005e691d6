#include "transports/faulty/delay_line.hpp"
#include "transports/faulty/fault_model.hpp"

#include <unordered_map>

namespace entangle {

LinkFaults LinkFaults::symmetric(Duration round_trip, double loss, Duration jitter) {
    const Faults each_way{.delay = round_trip / 2, .jitter = jitter, .loss = loss};
    return {each_way, each_way};
}

/// Listens to the inner transport, and holds the delayed datagrams of both directions.
struct FaultyTransport::State final : TransportListener {
    struct Peer {
        transports::LinkState outgoing;
        transports::LinkState incoming;
        /// The owner has closed the connection, and the close waits behind outgoing datagrams.
        bool closing = false;
        /// Why the inner transport lost the peer. The report waits behind incoming datagrams.
        Error reason;
    };

    State(Transport& wrapped, LinkFaults initial, transports::Random seeds)
        : inner{wrapped},
          faults{std::make_shared<LinkFaults>(std::move(initial))},
          outgoing_random{seeds.next()},
          incoming_random{seeds.next()},
          next_seed{seeds.next()} {}

    Peer* find_open(PeerId id) {
        const auto found = peers.find(id);
        return found == peers.end() || found->second.closing ? nullptr : &found->second;
    }

    void connected(PeerId id) override {
        peers.try_emplace(id);
        listener->connected(id);
    }

    void received(PeerId id, Bytes datagram) override {
        Peer* peer = find_open(id);
        if (!peer) {
            return;
        }
        for (const Time arrival :
             apply_faults(faults->incoming, peer->incoming, incoming_random, now, datagram)) {
            if (arrival > now) {
                incoming.hold(arrival, id, datagram);
            } else if (find_open(id)) {
                listener->received(id, datagram);
            }
        }
    }

    void disconnected(PeerId id, const Error& reason) override {
        // A failed attempt to connect reports a peer that was never connected, so add the peer.
        Peer& peer = peers[id];
        peer.reason = reason;
        if (peer.incoming.last_arrival > now) {
            incoming.hold(peer.incoming.last_arrival, id, std::nullopt);
        } else {
            report_end(id);
        }
    }

    void report_end(PeerId id) {
        if (find_open(id)) {
            const auto gone = peers.extract(id);
            listener->disconnected(id, gone.mapped().reason);
        }
    }

    void finish_close(PeerId id) {
        peers.erase(id);
        inner.close(id);
    }

    void release_outgoing() {
        bool released = false;
        outgoing.release(now, [&](const transports::DelayLine::Entry& entry) {
            released = true;
            if (entry.is_end) {
                finish_close(entry.peer);
            } else {
                inner.send(entry.peer, entry.bytes);
            }
        });
        if (released) {
            inner.flush();
        }
    }

    void release_incoming() {
        incoming.release(now, [&](const transports::DelayLine::Entry& entry) {
            if (entry.is_end) {
                report_end(entry.peer);
            } else if (find_open(entry.peer)) {
                listener->received(entry.peer, entry.bytes);
            }
        });
    }

    /// Set if `transport_to` has made the inner transport.
    std::unique_ptr<Transport> owned;
    Transport& inner;
    std::shared_ptr<LinkFaults> faults;
    transports::Random outgoing_random;
    transports::Random incoming_random;
    std::uint64_t next_seed;
    transports::DelayLine outgoing;
    transports::DelayLine incoming;
    std::unordered_map<PeerId, Peer> peers;
    Time now{};
    TransportListener* listener = nullptr;
};

FaultyTransport::FaultyTransport(Transport& inner, LinkFaults faults, std::uint64_t seed)
    : state_{std::make_unique<State>(inner, std::move(faults), transports::Random{seed})} {}

FaultyTransport::~FaultyTransport() {
    state_->now = Time::max();
    state_->release_outgoing();
}

LinkFaults& FaultyTransport::faults() {
    return *state_->faults;
}

void FaultyTransport::connect() {
    state_->peers.clear();
    state_->outgoing.clear();
    state_->incoming.clear();
    state_->inner.connect();
}

void FaultyTransport::poll(Time now, TransportListener& listener) {
    state_->now = now;
    state_->listener = &listener;
    state_->release_outgoing();
    state_->release_incoming();
    state_->outgoing.trim(now);
    state_->incoming.trim(now);
    state_->inner.poll(now, *state_);
}

void FaultyTransport::send(PeerId peer, Bytes datagram) {
    State& state = *state_;
    State::Peer* open = state.find_open(peer);
    if (!open || datagram.size() > max_datagram()) {
        return;
    }
    for (const Time arrival : apply_faults(state.faults->outgoing, open->outgoing,
                                           state.outgoing_random, state.now, datagram)) {
        if (arrival > state.now) {
            state.outgoing.hold(arrival, peer, datagram);
        } else {
            state.inner.send(peer, datagram);
        }
    }
}

void FaultyTransport::flush() {
    state_->inner.flush();
}

void FaultyTransport::close(PeerId peer) {
    State::Peer* open = state_->find_open(peer);
    if (!open) {
        return;
    }
    if (open->outgoing.last_arrival > state_->now) {
        open->closing = true;
        state_->outgoing.hold(open->outgoing.last_arrival, peer, std::nullopt);
    } else {
        state_->finish_close(peer);
    }
}

std::size_t FaultyTransport::max_datagram() const {
    return state_->inner.max_datagram();
}

void FaultyTransport::disable_timeout() {
    state_->inner.disable_timeout();
}

Result<std::unique_ptr<Transport>> FaultyTransport::transport_to(const std::string& address) {
    Result<std::unique_ptr<Transport>> inner = state_->inner.transport_to(address);
    if (!inner) {
        return inner;
    }
    auto made = std::make_unique<FaultyTransport>(**inner, LinkFaults{}, state_->next_seed++);
    made->state_->owned = *std::move(inner);
    made->state_->faults = state_->faults;
    return {std::move(made)};
}

} // namespace entangle
