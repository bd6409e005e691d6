#include <entangle/link.hpp>

namespace entangle {

/// Passes on the reports of the local or the remote transport. The lowest bit of each outer id is 1
/// for a local peer, so the two transports' ids never clash.
struct ListenTransport::Route final : TransportListener {
    Route(TransportListener& listener, bool local) : target{&listener}, bit{local ? 1U : 0U} {}

    [[nodiscard]] PeerId outer(PeerId peer) const {
        return PeerId{static_cast<std::uint64_t>(peer) << 1U | bit};
    }
    static PeerId inner(PeerId peer) { return PeerId{static_cast<std::uint64_t>(peer) >> 1U}; }
    static bool is_local(PeerId peer) { return (static_cast<std::uint64_t>(peer) & 1U) != 0; }

    void connected(PeerId peer) override { target->connected(outer(peer)); }
    void received(PeerId peer, Bytes datagram) override { target->received(outer(peer), datagram); }
    void disconnected(PeerId peer, const Error& reason) override {
        target->disconnected(outer(peer), reason);
    }

    TransportListener* target;
    std::uint64_t bit;
};

ListenTransport::ListenTransport(Transport& remote)
    : remote_{&remote}, local_{remote.max_datagram()} {}

void ListenTransport::poll(Time now, TransportListener& listener) {
    Route local{listener, true};
    local_.server().poll(now, local);
    Route remote{listener, false};
    remote_->poll(now, remote);
}

void ListenTransport::send(PeerId peer, Bytes datagram) {
    (Route::is_local(peer) ? local_.server() : *remote_).send(Route::inner(peer), datagram);
}

void ListenTransport::close(PeerId peer) {
    (Route::is_local(peer) ? local_.server() : *remote_).close(Route::inner(peer));
}

} // namespace entangle
