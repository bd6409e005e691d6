#pragma once

#include "client/messages/client_messages.hpp"
#include "client/replica/replica.hpp"
#include "client/session/list_assembler.hpp"
#include "client/timeline/client_timeline.hpp"

namespace entangle::client {

/// Takes a server's packet apart: its header goes to the timeline, its records and transfers to the
/// replica, and the game's messages to `ClientMessages`.
class Receiver {
public:
    Receiver(ClientSession& session, ClientTimeline& timeline, Replica& replica,
             ClientMessages& messages, const world::Observers& observers,
             const ClientLimits& limits)
        : session_{&session},
          timeline_{&timeline},
          replica_{&replica},
          messages_{&messages},
          observers_{&observers},
          assembler_{limits.max_buffered_bytes} {}

    /// Returns whether the packet was accepted. One that is malformed or too late changes nothing,
    /// and is not acknowledged. One that passes a limit closes the session.
    bool take_packet(Bytes datagram);

private:
    /// What a packet holds after its header: a whole list, or a piece that may complete one.
    struct Payload {
        Decoder::Parsed parsed = Decoder::Parsed::stale;
        /// A piece whose list is still incomplete, so that nothing was parsed.
        std::optional<ListAssembler::Piece> waiting{};
    };

    Payload parse(wire::BitReader& in, const connection::Connection::Arrival& arrival,
                  SnapshotNumber snapshot);
    Result<> take_deliveries();
    Result<> take_transfer(Bytes bytes);

    ClientSession* session_;
    ClientTimeline* timeline_;
    Replica* replica_;
    ClientMessages* messages_;
    const world::Observers* observers_;
    ListAssembler assembler_;
};

} // namespace entangle::client
