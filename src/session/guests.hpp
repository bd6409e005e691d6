#pragma once

#include "session/handshake.hpp"

#include <entt/container/dense_map.hpp>

namespace entangle::session {

/// A server's peers that have no session: they have yet to ask, or are being told goodbye.
class Guests {
public:
    explicit Guests(Transport& transport) : transport_{&transport} {}

    /// The peer has until `deadline` to ask.
    void add(PeerId peer, Time deadline) { guests_[peer] = {deadline}; }
    void remove(PeerId peer) { guests_.erase(peer); }
    /// Says goodbye, and keeps the peer a little longer in case it misses that.
    void turn_away(PeerId peer, const Error& reason, Time now);
    /// For a guest that has sent something: if it was turned away, says so again and returns true.
    bool remind(PeerId peer, Time now);
    void close_overdue(Time now);
    void close_all();

    [[nodiscard]] bool contains(PeerId peer) const { return guests_.contains(peer); }
    [[nodiscard]] std::size_t size() const { return guests_.size(); }

private:
    struct Guest {
        Time deadline{};
        std::optional<Error> farewell;
        Time next_farewell{};
    };

    Transport* transport_;
    entt::dense_map<PeerId, Guest> guests_;
};

} // namespace entangle::session
