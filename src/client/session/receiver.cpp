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
    Decoder::Parsed parsed = Decoder::Parsed::stale;
    if (in.failed() || snapshot <= arrival->echo.user_data) {
        parsed = Decoder::Parsed::malformed;
    } else if (std::uint64_t{snapshot} + max_lateness >= timeline_->newest_snapshot()) {
        parsed = replica_->parse(in, {snapshot, static_cast<std::uint32_t>(arrival->sequence),
                                      Horizon::of(arrival->echo)});
    }
    if (parsed != Decoder::Parsed::sound) {
        parsed == Decoder::Parsed::stale ? connection.count_stale() : connection.count_malformed();
        return false;
    }

    // Accepting acknowledges the packet, after which the server may use its rows as baselines.
    Result<> result = connection.accept(*arrival, datagram, snapshot, session_->now());
    if (result) {
        if (snapshot > timeline_->newest_snapshot()) {
            observers_->notify(&world::Observer::snapshot_ended);
        }
        timeline_->packet_arrived(snapshot, header, session_->now());
        result = replica_->apply(Horizon::of(connection.receipts().oldest_echo()));
    }
    if (result) {
        result = take_deliveries();
    }
    if (result) {
        session_->take_progress(header);
    } else {
        session_->close(result.error());
    }
    return true;
}

/// Takes the messages and transfers that the packet has completed.
Result<> Receiver::take_deliveries() {
    Result<> taken;
    for (auto& inbox = session_->connection()->inbox(); taken && !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        const connection::Inbox::Delivery& delivery = inbox.deliveries().front();
        taken = delivery.channel == connection::Channel::bulk ? take_transfer(delivery.bytes)
                                                              : messages_->receive(delivery.bytes);
    }
    return taken;
}

Result<> Receiver::take_transfer(Bytes bytes) {
    wire::BitReader in{bytes};
    const SnapshotNumber snapshot = get_transfer_header(in);
    if (snapshot == 0 || snapshot > timeline_->newest_snapshot() ||
        replica_->parse(in, {.snapshot = snapshot, .transfer = true}) != Decoder::Parsed::sound) {
        return Error{Cause::bad_data, "the server sent a large value that makes no sense"};
    }
    return replica_->apply({});
}

} // namespace entangle::client
