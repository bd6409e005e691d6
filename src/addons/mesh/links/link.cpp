#include "addons/mesh/links/link.hpp"

namespace entangle::mesh {
namespace {

constexpr connection::Limit max_link_bytes{std::size_t{1} << 28U, "the queue between two servers"};
/// Servers are on one network, so a fixed window stands in for congestion control.
constexpr std::size_t max_packets_in_flight = 512;
constexpr Duration greeting_interval = std::chrono::milliseconds{50};
constexpr Duration idle_interval = std::chrono::milliseconds{200};
/// The first byte of a greeting, which marks it as no packet.
constexpr std::byte greeting_tag{1};

} // namespace

Link::Link(const Signer& signer, Transport& transport, RunId self, RunId to, Duration tick,
           Time now)
    : signer_{&signer},
      transport_{&transport},
      is_sender_{to != RunId::none},
      tick_{tick},
      connection_{{tick, {}, {max_link_bytes, max_link_bytes}, transport.max_datagram(), tick}},
      last_heard_{now},
      last_pushed_{now} {
    greeting_ = is_sender_ ? Greeting{.from = self, .to = to, .senders_number = random_number()}
                           : Greeting{.to = self, .receivers_number = random_number()};
}

bool Link::is_overfull() const {
    return connection_.outbox().queued_reliable() > max_link_bytes.value;
}

bool Link::take_greeting(Bytes sealed) {
    using enum Greeting::Stage;
    const Result<Greeting> got = signer_->unseal<Greeting>(sealed);
    if (!got) {
        return false;
    }
    Greeting due = greeting_;
    due.stage = got->stage;
    if (is_sender_ && greeting_.stage == hello) {
        due.receivers_number = got->receivers_number;
    } else if (!is_sender_ && greeting_.stage == hello) {
        due.from = got->from;
        due.senders_number = got->senders_number;
    }
    Greeting heard = *got;
    heard.receivers_number = heard.stage == hello ? due.receivers_number : heard.receivers_number;
    if (heard != due || is_sender_ != (heard.stage == challenge) ||
        (heard.stage == proof && greeting_.stage == hello)) {
        return false;
    }
    greeting_ = due;
    greeting_.stage = is_sender_ ? proof : challenge;
    is_proven_ |= heard.stage == proof;
    owes_answer_ = true;
    return true;
}

bool Link::take(Bytes datagram, Time now) {
    if (connection::is_control(datagram)) {
        return take_greeting(datagram.subspan(1));
    }
    // The sender learns from the first packet that its proof has arrived.
    if (!is_proven_ && greeting_.stage != Greeting::Stage::proof) {
        return true;
    }
    wire::BitReader in{datagram};
    const auto arrival = connection_.open(in);
    if (!arrival) {
        return true;
    }
    is_proven_ = true;
    last_heard_ = now;
    owes_answer_ |= !is_sender_;
    return static_cast<bool>(connection_.accept(*arrival, datagram, 0, now));
}

std::size_t Link::send(Time now) {
    if (!peer_) {
        return 0;
    }
    const bool owes_answer = std::exchange(owes_answer_, false);
    const auto has_passed = [&](Duration span) { return now - span >= last_sent_; };
    if (!is_proven_) {
        const bool is_due = owes_answer || (is_sender_ && has_passed(greeting_interval));
        last_sent_ = is_due ? now : last_sent_;
        return is_due ? send_greeting() : 0;
    }
    connection_.dither().stop_holding();
    connection_.take_outcomes([](bool /*delivered*/) {});
    const connection::Outbox& outbox = connection_.outbox();
    std::size_t bytes = 0;
    while (outbox.has_unsent() && connection_.in_flight() < max_packets_in_flight) {
        bytes += send_packet(now);
    }
    // Only a later packet shows the receiver that the last one was lost.
    const Duration interval = outbox.queued_reliable() > 0 ? tick_ : idle_interval;
    if (bytes == 0 && (owes_answer || (is_sender_ && has_passed(interval)))) {
        bytes = send_packet(now);
    }
    last_sent_ = bytes > 0 ? now : last_sent_;
    return bytes;
}

std::size_t Link::send_greeting() {
    Buffer datagram = signer_->seal(greeting_);
    datagram.insert(datagram.begin(), greeting_tag);
    transport_->send(*peer_, datagram);
    return datagram.size();
}

std::size_t Link::send_packet(Time now) {
    out_.clear();
    connection_.begin_packet(out_, now);
    const std::size_t room = connection_.in_flight() < max_packets_in_flight
                                 ? transport_->max_datagram() * 8 - out_.size() - 1
                                 : 0;
    connection_.outbox().write(out_, room, connection_.next_sequence(), now);
    connection_.end_packet(out_.bytes().size(), now);
    transport_->send(*peer_, out_.bytes());
    return out_.bytes().size();
}

} // namespace entangle::mesh
