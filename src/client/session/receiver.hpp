#pragma once

#include "client/messages/client_messages.hpp"
#include "client/replica/replica.hpp"
#include "client/timeline/client_timeline.hpp"

namespace entangle::client {

/// Takes a server's packet apart: its header goes to the timeline, its records and transfers to the
/// replica, and the game's messages to `ClientMessages`.
class Receiver {
public:
    Receiver(ClientSession& session, ClientTimeline& timeline, Replica& replica,
             ClientMessages& messages, const world::Observers& observers)
        : session_{&session},
          timeline_{&timeline},
          replica_{&replica},
          messages_{&messages},
          observers_{&observers} {}

    /// Returns whether the packet was accepted. One that is malformed or too late changes nothing,
    /// and is not acknowledged. One that passes a limit closes the session.
    bool take_packet(Bytes datagram);

private:
    Result<> take_deliveries();
    Result<> take_transfer(Bytes bytes);

    ClientSession* session_;
    ClientTimeline* timeline_;
    Replica* replica_;
    ClientMessages* messages_;
    const world::Observers* observers_;
};

} // namespace entangle::client
