#include "link/delay_line.hpp"
#include "link/fate.hpp"

#include <unordered_map>

namespace entangle {

LinkFaults LinkFaults::symmetric(Duration round_trip, double loss, Duration jitter) {
    const Faults each_way{.delay = round_trip / 2, .jitter = jitter, .loss = loss};
    return {each_way, each_way};
}

struct FaultyTransport::State final : TransportListener {
    struct Peer {
        link::Path outgoing;
        link::Path incoming;
        /// The owner has closed it, and the close waits behind outgoing datagrams.
        bool closing = false;
        /// The inner transport has lost it, and the news waits behind incoming datagrams.
        Error reason;
    };

    State(Transport& wrapped, LinkFaults initial, link::Dice seeds)
        : inner{wrapped},
          faults{std::move(initial)},
          outgoing_dice{seeds.next()},
          incoming_dice{seeds.next()} {}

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
        const link::Fate fate =
            decide_fate(faults.incoming, peer->incoming, incoming_dice, now, datagram);
        for (const Time arrival : std::span{fate.arrivals}.first(fate.copies)) {
            if (arrival > now) {
                incoming.hold(arrival, id, datagram);
            } else if (find_open(id)) {
                listener->received(id, datagram);
            }
        }
    }

    void disconnected(PeerId id, const Error& reason) override {
        // A failed attempt to connect is the first that is heard of its peer.
        Peer& peer = peers[id];
        peer.reason = reason;
        if (peer.incoming.last_arrival > now) {
            incoming.hold_end(peer.incoming.last_arrival, id);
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
        outgoing.release(now, [&](const link::DelayLine::Entry& entry) {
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
        incoming.release(now, [&](const link::DelayLine::Entry& entry) {
            if (entry.is_end) {
                report_end(entry.peer);
            } else if (find_open(entry.peer)) {
                listener->received(entry.peer, entry.bytes);
            }
        });
    }

    Transport& inner;
    LinkFaults faults;
    link::Dice outgoing_dice;
    link::Dice incoming_dice;
    link::DelayLine outgoing;
    link::DelayLine incoming;
    std::unordered_map<PeerId, Peer> peers;
    Time now{};
    TransportListener* listener = nullptr;
};

FaultyTransport::FaultyTransport(Transport& inner, LinkFaults faults, std::uint64_t seed)
    : state_{std::make_unique<State>(inner, std::move(faults), link::Dice{seed})} {}

FaultyTransport::~FaultyTransport() {
    state_->now = Time::max();
    state_->release_outgoing();
}

LinkFaults& FaultyTransport::faults() {
    return state_->faults;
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
    const link::Fate fate = decide_fate(state.faults.outgoing, open->outgoing, state.outgoing_dice,
                                        state.now, datagram);
    for (const Time arrival : std::span{fate.arrivals}.first(fate.copies)) {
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
        state_->outgoing.hold_end(open->outgoing.last_arrival, peer);
    } else {
        state_->finish_close(peer);
    }
}

std::size_t FaultyTransport::max_datagram() const {
    return state_->inner.max_datagram();
}

} // namespace entangle
