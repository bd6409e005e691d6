#include "client/session/receiver.hpp"

namespace entangle::client {

bool Receiver::take_packet(Bytes datagram) {
    connection::Connection& connection = *session_->connection();
    wire::BitReader in{datagram};
    const auto arrival = connection.open(in);
    if (!arrival) {
        return false;
    }
    const SnapshotHeader header = SnapshotHeader::read(in, arrival->in_flight);
    // The header counts from the snapshot of the packet that the server knew to have arrived.
    const SnapshotNumber snapshot = arrival->echo.user_data + header.age;
    Payload payload;
    if (in.failed() || snapshot <= arrival->echo.user_data) {
        payload.parsed = Decoder::Parsed::malformed;
    } else if (std::uint64_t{snapshot} + target_->max_lateness() >= target_->newest_snapshot()) {
        payload = parse(in, *arrival, snapshot);
    }
    if (payload.parsed == Decoder::Parsed::too_many_layouts) {
        session_->close(Decoder::layouts_exceeded());
        return false;
    }
    if (payload.parsed != Decoder::Parsed::sound) {
        payload.parsed == Decoder::Parsed::stale ? connection.count_stale()
                                                 : connection.count_malformed();
        return false;
    }

    // Accepting acknowledges the packet, after which the server may use its rows as baselines.
    Result<> result = connection.accept(*arrival, datagram, snapshot, session_->now());
    if (result) {
        target_->packet_arrived(snapshot, header, session_->now());
        assembler_.expire(snapshot, target_->max_lateness(), session_->now());
        if (payload.waiting) {
            assembler_.keep(*payload.waiting, in);
        } else {
            result = target_->apply(Horizon::of(connection.receipts().oldest_echo()));
        }
    }
    if (result) {
        result = take_deliveries();
    }
    if (result) {
        session_->take_progress(header, snapshot);
    } else {
        session_->close(result.error());
    }
    return true;
}

/// Leaves the reader at a piece's bits.
Receiver::Payload Receiver::parse(wire::BitReader& in,
                                  const connection::Connection::Arrival& arrival,
                                  SnapshotNumber snapshot) {
    if (target_->newest_snapshot() == 0) {
        assembler_.restart();
    }
    Decoder::Source source{snapshot, static_cast<std::uint32_t>(arrival.sequence),
                           Horizon::of(arrival.echo)};
    const std::optional<PieceHeader> header = PieceHeader::read(in);
    if (!header) {
        return {target_->parse(in, source)};
    }
    wire::BitReader after = in;
    after.skip(header->size);
    const ListAssembler::Piece piece{arrival.sequence - header->index, snapshot, *header};
    if (!after.finished() || piece.list <= arrival.echo.sequence) {
        return {Decoder::Parsed::malformed};
    }
    const ListAssembler::Status status = assembler_.try_to_join(piece, in);
    if (status != ListAssembler::Status::complete) {
        return status == ListAssembler::Status::dropped ? Payload{}
                                                        : Payload{Decoder::Parsed::sound, piece};
    }
    // The server counts the rows as baselines only from the outcome of the last piece on.
    source.sequence = static_cast<std::uint32_t>(assembler_.last_sequence());
    wire::BitReader list{assembler_.list()};
    return {target_->parse(list, source)};
}

/// Takes the messages and transfers that the packet has completed.
Result<> Receiver::take_deliveries() {
    Result<> taken;
    for (auto& inbox = session_->connection()->inbox(); taken && !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        const connection::Inbox::Delivery& delivery = inbox.deliveries().front();
        taken = delivery.channel == connection::Channel::bulk ? take_transfer(delivery.bytes)
                                                              : target_->receive(delivery.bytes);
    }
    return taken;
}

Result<> Receiver::take_transfer(Bytes bytes) {
    wire::BitReader in{bytes};
    const TransferHeader header = TransferHeader::read(in);
    const Horizon echo{header.horizon_snapshot, header.horizon_sequence};
    const Decoder::Parsed parsed =
        in.failed() || header.snapshot > target_->newest_snapshot()
            ? Decoder::Parsed::malformed
            : target_->parse(in, {header.snapshot, echo.sequence, echo, true});
    if (parsed == Decoder::Parsed::too_many_layouts) {
        return Decoder::layouts_exceeded();
    }
    if (parsed != Decoder::Parsed::sound) {
        return Error{Cause::bad_data, "the server sent a large value that makes no sense"};
    }
    return target_->apply({});
}

} // namespace entangle::client
