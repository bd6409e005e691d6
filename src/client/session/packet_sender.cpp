#include "client/session/packet_sender.hpp"

#include "protocol/inputs.hpp"
#include "world/tick_rate.hpp"

namespace entangle::client {
namespace {

/// The most further packets in one send that only go on with a long acknowledgement.
constexpr int max_further_acknowledgements = 16;
/// How often a client sends when it has nothing to say.
constexpr Duration sign_of_life_interval = std::chrono::milliseconds{100};

} // namespace

PacketSender::PacketSender(Transport& transport, connection::Connection& connection,
                           const protocol::Welcome& terms, std::uint32_t tick_rate)
    : transport_{&transport},
      connection_{&connection},
      tick_{world::TickRate{tick_rate}.span_of(1)},
      pace_{terms, tick_rate} {}

void PacketSender::take_outcomes() {
    connection_->take_outcomes([&](bool delivered) {
        if (delivered && marks_.front() != 0) {
            delivered_.push(marks_.front());
        }
        marks_.pop();
    });
}

/// A bare acknowledgement is not repeated, so a server that sends less often also has less to read.
bool PacketSender::is_worth_sending(const wire::BitWriter& payload, Time now) const {
    if (!last_sent_ || now - *last_sent_ >= sign_of_life_interval) {
        return true;
    }
    const connection::Outbox& outbox = connection_->outbox();
    return has_news_ || connection_->owes_acknowledgement() ||
           payload.size() > protocol::empty_payload_bits || outbox.has_unsent() ||
           outbox.queued_reliable() > 0;
}

void PacketSender::send(PeerId peer, const wire::BitWriter& payload, std::uint64_t mark, Time now) {
    take_outcomes();
    const std::chrono::duration<double> gap = now - std::exchange(last_call_, now).value_or(now);
    const double intervals = spacing_.next(gap / tick_);
    if (!is_worth_sending(payload, now) || !pace_.allows_datagram(now, SendPace::usual_burst)) {
        return;
    }
    last_sent_ = now;
    has_news_ = false;

    const connection::Outbox& outbox = connection_->outbox();
    const auto messages_left = [&] { return pace_.messages_left(now, SendPace::usual_burst); };
    std::size_t budget = connection_->stalled() ? 0 : connection_->begin_send(0, now, intervals);
    // One packet always goes. More follow while messages wait, and the budget and the pace allow.
    std::size_t size = send_packet(peer, {&payload, mark, budget, messages_left()}, now);
    while (size > 0 && outbox.has_unsent()) {
        budget -= std::min(budget, size);
        if (budget < connection::min_budget) {
            connection_->rate().limited();
            break;
        }
        if (!pace_.allows_datagram(now, SendPace::further_burst) || connection_->stalled()) {
            break;
        }
        size = send_packet(peer, {.budget = budget, .max_messages = messages_left()}, now);
    }
    const wire::BitWriter nothing;
    if (connection_->dither().wants_spacer() && !connection_->stalled() &&
        pace_.allows_datagram(now, SendPace::further_burst)) {
        send_packet(peer, {.payload = &nothing}, now);
    }
    for (int count = 0;
         count < max_further_acknowledgements && connection_->owes_acknowledgement() &&
         !connection_->stalled() && pace_.allows_datagram(now, SendPace::further_burst);
         ++count) {
        connection_->acknowledge_soon();
        send_packet(peer, {.payload = &nothing}, now);
    }
}

void PacketSender::send_last(PeerId peer, Time now) {
    connection_->dither().stop_holding();
    take_outcomes();
    for (std::size_t size = 1; size > 0 && connection_->outbox().has_unsent() &&
                               !connection_->stalled() &&
                               pace_.allows_datagram(now, SendPace::last_burst);) {
        size = send_packet(peer,
                           {.budget = transport_->max_datagram(),
                            .max_messages = pace_.messages_left(now, SendPace::last_burst)},
                           now);
    }
}

std::size_t PacketSender::send_packet(PeerId peer, const Packet& packet, Time now) {
    const std::size_t max_bits = transport_->max_datagram() * 8;
    out_.clear();
    connection_->begin_packet(out_, now);
    // A long acknowledgement may crowd out the inputs, which the next packet repeats.
    const std::size_t wanted = packet.payload != nullptr ? packet.payload->size() : 0;
    const std::size_t payload_bits = out_.size() + 1 + wanted <= max_bits ? wanted : 0;
    const std::size_t used = out_.size() + 1 + std::max(payload_bits, protocol::empty_payload_bits);
    // Inputs are never held back, so they must not use up what messages may take.
    const std::size_t room = std::min(packet.budget * 8 + payload_bits, max_bits);

    connection::Outbox& outbox = connection_->outbox();
    const std::uint64_t before = outbox.bytes_written();
    const std::size_t begun =
        outbox.write(out_, room - std::min(room, used), connection_->next_sequence(), now,
                     {packet.max_messages, true});
    if (packet.payload == nullptr && outbox.bytes_written() == before) {
        return 0;
    }
    if (payload_bits > 0) {
        out_.append(packet.payload->bytes(), 0, payload_bits);
    } else {
        protocol::put_empty_payload(out_);
    }
    connection_->end_packet(out_.bytes().size(), now);
    marks_.push(payload_bits > 0 ? packet.mark : 0);
    pace_.sent(begun, now);
    transport_->send(peer, out_.bytes());
    return out_.bytes().size();
}

} // namespace entangle::client
