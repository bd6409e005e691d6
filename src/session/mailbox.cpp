#include "session/mailbox.hpp"

namespace entangle::session {

using connection::Channel;

Result<> Mailbox::send(detail::AnyValue message) {
    if (!uplink_->welcome() || uplink_->state() == Uplink::State::closed) {
        return Error{Cause::closed,
                     "a message can be sent only after joining, and before disconnecting"};
    }
    const world::Population& population = lifecycle_->population();
    const Welcome& terms = *uplink_->welcome();
    if (Result<> taken =
            letter_.take(message, population.catalog(), codec_, terms.max_message_bytes,
                         [&](entt::entity entity) { return population.shared_ref(entity); });
        !taken) {
        return taken;
    }
    letter_.tick = {};
    letter_.write(out_);
    connection::Outbox& outbox = uplink_->connection()->outbox();
    const Channel channel = letter_.channel(out_.bytes().size(), uplink_->max_datagram() / 3 - 16);
    const std::size_t queued =
        channel == Channel::unreliable ? outbox.queued(channel) : outbox.queued_reliable();
    if (queued + letter_.weight() > terms.max_queued_bytes) {
        return connection::Limit{terms.max_queued_bytes, "ServerLimits::max_queued_bytes"}
            .exceeded();
    }
    outbox.push(channel, out_.bytes(), uplink_->now());
    return {};
}

Result<> Mailbox::receive(Bytes message, const Taps& taps) {
    if (!letter_.read(message, lifecycle_->population().catalog(), codec_)) {
        uplink_->connection()->count_malformed();
        return {};
    }
    taps.letter(letter_);
    if (held_.empty() && !letter_.type->behaviour.on_timeline) {
        announce(letter_);
    } else if (held_.weight() + letter_.weight() <= max_held_.value) {
        held_.add(letter_);
    } else {
        return max_held_.exceeded();
    }
    return {};
}

void Mailbox::release(double timeline) {
    // Nothing more will move the timeline once the session is over.
    const bool closed = uplink_->state() == Uplink::State::closed;
    held_.release(
        [&](const Letter& letter) {
            return closed || !letter.type->behaviour.on_timeline ||
                   static_cast<double>(letter.tick) <= timeline;
        },
        [&](Letter& letter) { announce(letter); });
}

void Mailbox::announce(Letter& letter) {
    lifecycle_->events().add_message(*letter.type, ClientId::none, letter.value);
}

} // namespace entangle::session
