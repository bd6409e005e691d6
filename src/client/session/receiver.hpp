#pragma once

#include "client/replica/decoder.hpp"
#include "client/session/client_session.hpp"
#include "client/session/list_assembler.hpp"

namespace entangle::client {

/// Takes a server's packet apart, into its header, its records and transfers, and its messages.
class Receiver {
public:
    /// Where the parts go.
    class Target {
    public:
        /// 0 before the first.
        [[nodiscard]] virtual SnapshotNumber newest_snapshot() const = 0;
        /// As `Decoder::max_lateness`.
        [[nodiscard]] virtual SnapshotNumber max_lateness() const = 0;
        // For each packet, in this order. `parse` and `apply` are as the replica's.
        virtual Decoder::Parsed parse(wire::BitReader& in, const Decoder::Source& source) = 0;
        virtual void packet_arrived(SnapshotNumber snapshot, const SnapshotHeader& header,
                                    Time now) = 0;
        virtual Result<> apply(Horizon oldest) = 0;
        virtual Result<> receive(Bytes message) = 0;

    protected:
        ~Target() = default;
    };

    Receiver(ClientSession& session, Target& target, const ClientLimits& limits)
        : session_{&session}, target_{&target}, assembler_{limits.max_buffered_bytes} {}

    /// Returns whether the packet was accepted. One that is malformed or too late changes nothing,
    /// and is not acknowledged. One that passes a limit closes the session.
    bool take_packet(Bytes datagram);
    /// Goes on with the pieces that the receiver of another connection holds.
    void take_over(Receiver& next) { assembler_ = std::move(next.assembler_); }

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
    Target* target_;
    ListAssembler assembler_;
};

} // namespace entangle::client
