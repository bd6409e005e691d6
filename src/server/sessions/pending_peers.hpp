#pragma once

#include "protocol/handshake.hpp"
#include "server/types.hpp"

namespace entangle::server {

/// A server's peers that have no session: those yet to ask to join, and those turned away.
class PendingPeers {
public:
    explicit PendingPeers(Transport& transport) : transport_{&transport} {}

    /// The peer has until `deadline` to ask to join.
    void add(PeerId peer, Time deadline) { peers_[peer] = {deadline}; }
    void remove(PeerId peer) { peers_.erase(peer); }
    /// Sends a farewell, and keeps the peer a little longer in case it misses that.
    void turn_away(PeerId peer, const Error& reason, Time now);
    /// For a peer that has sent something: repeats the farewell and returns true if it was turned
    /// away.
    bool remind(PeerId peer, Time now);
    void close_overdue(Time now);
    void close_all();

    [[nodiscard]] bool contains(PeerId peer) const { return peers_.contains(peer); }
    [[nodiscard]] std::size_t size() const { return peers_.size(); }

private:
    struct Peer {
        Time deadline{};
        std::optional<Error> farewell;
        Time next_farewell{};
    };

    Transport* transport_;
    entt::dense_map<PeerId, Peer> peers_;
};

} // namespace entangle::server
