#pragma once

// All that a peer does to one end of a session, as bytes: a `Setup`, then moves. A mark stands
// between moves, so that a mutation which changes the length of one leaves the others whole.

#include "ends.hpp"
#include "protocol/handshake.hpp"
#include "target.hpp"

namespace fuzz {

/// One thing that a peer does.
struct Move {
    /// Other values do nothing.
    enum class Action : std::uint8_t { datagram, close, reconnect, resume, idle };

    Action action{};
    /// Which of four peers acts.
    unsigned peer_index = 0;
    /// The time that then passes, in one update. With a wait of zero there is no update.
    Duration wait{};
    Bytes datagram;
};

/// Takes the next move from what follows the setup.
[[nodiscard]] Move take_move(Bytes& transcript);

enum class Side : std::uint8_t { server, client };

/// Transcripts of what one side was sent in real sessions: clean, lossy, resumed, and with another
/// schema that is refused or adapted to.
[[nodiscard]] std::vector<Input> record_sessions(Side fed);

/// A peer that makes the moves of a transcript.
class ScriptedPeer final : entangle::TransportListener {
public:
    explicit ScriptedPeer(entangle::Transport& end) : end_{&end} {}

    void make(const Move& move);

private:
    void connected(entangle::PeerId peer) override { peer_ = peer; }
    void received(entangle::PeerId peer, Bytes datagram) override;
    void disconnected(entangle::PeerId /*peer*/, const entangle::Error& /*reason*/) override {}

    entangle::Transport* end_;
    std::optional<entangle::PeerId> peer_;
    /// Kept for resuming. The token in a welcome is random, so no transcript can hold it.
    std::optional<entangle::protocol::Welcome> welcome_;
};

} // namespace fuzz
