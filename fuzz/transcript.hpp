#pragma once

// All that a peer does to one end of a session, as bytes: a `Setup`, then moves. A mark stands
// between moves, so that a mutation which changes the length of one leaves the others whole.

#include "ends.hpp"
#include "session/handshake.hpp"
#include "target.hpp"

namespace fuzz {

struct Move {
    /// Other values do nothing.
    enum class Action : std::uint8_t { datagram, close, reconnect, resume, idle };

    Action action{};
    /// Which of four peers acts.
    unsigned seat = 0;
    /// The time that passes afterwards, in one update. With none there is no update.
    Duration wait{};
    Bytes datagram;
};

/// Takes the next move from what follows the setup.
[[nodiscard]] Move take_move(Bytes& transcript);

enum class Side : std::uint8_t { server, client };

/// What this side was sent in real sessions: clean, lossy, resumed, and with another schema.
[[nodiscard]] std::vector<Input> record_sessions(Side fed);

/// A peer that makes the moves it is given.
class Puppet final : entangle::TransportListener {
public:
    explicit Puppet(entangle::Transport& end) : end_{&end} {}

    void make(const Move& move);

private:
    void connected(entangle::PeerId peer) override { peer_ = peer; }
    void received(entangle::PeerId peer, Bytes datagram) override;
    void disconnected(entangle::PeerId /*peer*/, const entangle::Error& /*reason*/) override {}

    entangle::Transport* end_;
    std::optional<entangle::PeerId> peer_;
    /// Its secret is random, so no transcript can hold it.
    std::optional<entangle::session::Welcome> welcome_;
};

} // namespace fuzz
