#include "support/pair.hpp"

namespace entangle::test {

void Tap::deliver(const Datagrams& datagrams) {
    inserted_.insert(inserted_.end(), datagrams.begin(), datagrams.end());
}

void Tap::send_to_server(const Datagrams& datagrams) {
    for (const Datagram& datagram : datagrams) {
        end_->send(peer_, datagram);
    }
}

void Tap::listen() {
    end_->poll({}, *this);
}

void Tap::poll(Time now, TransportListener& listener) {
    if (std::exchange(cut_, false)) {
        listener.disconnected(peer_, {Cause::io_failure, "the network has changed"});
        return;
    }
    for (const Datagram& datagram : std::exchange(inserted_, {})) {
        listener.received(peer_, datagram);
    }
    listener_ = &listener;
    end_->poll(now, *this);
    listener_ = nullptr;
}

void Tap::send(PeerId peer, Bytes datagram) {
    outgoing.emplace_back(datagram.begin(), datagram.end());
    if (!block_outgoing) {
        end_->send(peer, datagram);
    }
}

void Tap::connected(PeerId peer) {
    peer_ = peer;
    if (listener_ != nullptr) {
        listener_->connected(peer);
    }
}

void Tap::received(PeerId peer, Bytes datagram) {
    incoming.emplace_back(datagram.begin(), datagram.end());
    if (listener_ != nullptr && !block_incoming) {
        listener_->received(peer, datagram);
    }
}

void Tap::disconnected(PeerId peer, const Error& reason) {
    closed = true;
    if (listener_ != nullptr) {
        listener_->disconnected(peer, reason);
    }
}

Pair::Pair(ServerSettings server_settings, ClientSettings client_settings, Schema types)
    : schema{std::move(types)},
      server{registry, schema, network.server(), std::move(server_settings)},
      client{client_registry, schema, tap, std::move(client_settings)} {}

void Pair::join() {
    run(30);
    if (client.state() != ClientState::playing) {
        throw std::logic_error{"no join: " + client.disconnect_reason().message};
    }
    guest.events.clear();
}

void Pair::run(int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
        update_server();
        update_client();
    }
}

void Pair::update_server() {
    now = std::max(now, server.next_tick_time());
    server.update(now, play);
    events.record(server.events());
}

void Pair::update_client() {
    client.update(now, play);
    guest.events.record(client.events());
    client.present(now);
}

Datagrams Pair::intercept() {
    tap.incoming.clear();
    const bool blocked = std::exchange(tap.block_incoming, true);
    run();
    tap.block_incoming = blocked;
    return tap.incoming;
}

void Pair::deliver(const Datagrams& datagrams) {
    tap.deliver(datagrams);
    update_client();
}

std::unique_ptr<Tap> Pair::stranger() {
    auto end = std::make_unique<Tap>(network);
    end->connect();
    end->listen();
    return end;
}

AssertionResult Pair::in_sync() const {
    const testing::Comparison comparison = testing::compare(server, client);
    return AssertionResult{comparison && client.state() == ClientState::playing}
           << comparison.first_mismatch << client.disconnect_reason().message;
}

} // namespace entangle::test
