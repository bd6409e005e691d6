#include "session/receiver.hpp"

namespace entangle::session {

using replication::Decoder;
using replication::Frame;
using replication::Horizon;

void Receiver::joined(const Welcome& welcome) {
    parts_.taps->frame_ended();
    parts_.foresight->start(welcome.cadence, welcome.claim.client);
    decoder_.emplace(parts_.lifecycle->population().catalog(), welcome.cadence,
                     parts_.limits->max_entities);
    parts_.mailbox->clear();
    synced_ = false;
    progress_ = 0;
    parts_.lifecycle->events().add(Event::Kind::joined, welcome.claim.client);
}

void Receiver::changed(Event::Kind kind, const Error& reason) {
    parts_.lifecycle->events().add_error(kind, parts_.lifecycle->population().self(), reason);
}

bool Receiver::packet(Bytes datagram) {
    connection::Connection& connection = *parts_.uplink->connection();
    wire::BitReader in{datagram};
    const auto arrival = connection.open(in);
    if (!arrival) {
        return false;
    }
    const FrameHeader header = FrameHeader::read(
        in, static_cast<std::uint32_t>(arrival->sequence - 1 - arrival->echo.sequence));
    const Frame frame = arrival->echo.tag + header.age;
    Decoder::Outcome outcome = Decoder::Outcome::stale;
    if (in.failed() || frame <= arrival->echo.tag) {
        outcome = Decoder::Outcome::malformed;
    } else if (std::uint64_t{frame} + replication::max_lateness >=
               parts_.foresight->newest_frame()) {
        outcome = decoder_->parse(
            in, {frame, static_cast<std::uint32_t>(arrival->sequence), Horizon::of(arrival->echo)});
    }
    if (outcome != Decoder::Outcome::sound) {
        outcome == Decoder::Outcome::stale ? connection.count_stale()
                                           : connection.count_malformed();
        return false;
    }

    Result<> result = connection.accept(*arrival, datagram, frame, parts_.uplink->now());
    if (result) {
        if (frame > parts_.foresight->newest_frame()) {
            parts_.taps->frame_ended();
        }
        parts_.foresight->packet_arrived(frame, header.trimmed, header.lead, parts_.uplink->now());
        result = parts_.foresight->replica().apply(
            *decoder_, frame, Horizon::of(connection.receipts().oldest_echo()));
    }
    if (result) {
        result = take_deliveries();
    }
    if (result) {
        take_progress(header);
    } else {
        parts_.uplink->close(result.error());
    }
    return true;
}

void Receiver::take_progress(const FrameHeader& header) {
    const float missing = header.remaining == 0 ? 0
                                                : static_cast<float>(header.remaining) /
                                                      static_cast<float>(header.total);
    progress_ = std::max(progress_, 1 - missing);
    if (header.remaining == 0 && !std::exchange(synced_, true)) {
        parts_.lifecycle->events().add(Event::Kind::synced, parts_.lifecycle->population().self());
    }
}

Result<> Receiver::take_deliveries() {
    Result<> taken;
    for (auto& inbox = parts_.uplink->connection()->inbox(); taken && !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        const connection::Inbox::Delivery& delivery = inbox.deliveries().front();
        taken = delivery.channel == connection::Channel::bulk
                    ? take_transfer(delivery.bytes)
                    : parts_.mailbox->receive(delivery.bytes, *parts_.taps);
    }
    return taken;
}

Result<> Receiver::take_transfer(Bytes bytes) {
    wire::BitReader in{bytes};
    const auto frame = wire::get_sized<Frame>(in);
    if (frame == 0 || frame > parts_.foresight->newest_frame() ||
        decoder_->parse(in, {.frame = frame, .transfer = true}) != Decoder::Outcome::sound) {
        return Error{Cause::bad_data, "the server sent a large value that makes no sense"};
    }
    return parts_.foresight->replica().apply(*decoder_, frame, {});
}

} // namespace entangle::session
