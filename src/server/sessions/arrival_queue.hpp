#pragma once

#include "base/ring.hpp"
#include "server/sessions/session.hpp"

namespace entangle::server {

/// Holds datagrams back for a few more, while their sessions load. With many clients a session has
/// left the cache by its next datagram, and to wait for it would cost more than the reading.
class ArrivalQueue {
public:
    struct Arrival {
        PeerId peer{};
        std::vector<std::byte> datagram;
    };

    void push(PeerId peer, Bytes datagram, const Session& session) {
        session.prefetch();
        Arrival& arrival = arrivals_.push_recycled();
        arrival.peer = peer;
        arrival.datagram.reserve(usual_bytes);
        arrival.datagram.assign(datagram.begin(), datagram.end());
    }

    /// Calls `take(peer, datagram)` for the oldest, until at most `kept` are left.
    void drain(std::size_t kept, const auto& take) {
        for (; arrivals_.size() > kept; arrivals_.pop()) {
            take(arrivals_.front().peer, Bytes{arrivals_.front().datagram});
        }
    }

    /// The peer whose datagram came so many before the last, if that is still here.
    [[nodiscard]] std::optional<PeerId> peer_before(std::size_t count) const {
        return count < arrivals_.size()
                   ? std::optional{arrivals_[arrivals_.size() - 1 - count].peer}
                   : std::nullopt;
    }

private:
    static constexpr std::size_t usual_bytes = 256;

    base::Ring<Arrival> arrivals_;
};

} // namespace entangle::server
