#include "client/messages/client_messages.hpp"

namespace entangle::client {

using connection::Channel;

Result<> ClientMessages::send(detail::AnyValue message) {
    if (!session_->welcome() || session_->state() == ClientSession::State::closed ||
        session_->is_draining()) {
        return Error{Cause::closed,
                     "a message can be sent only after joining, and before disconnecting"};
    }
    const Welcome& terms = *session_->welcome();
    if (Result<> result =
            encoded_.encode(message, entities_->catalog(), codec_, terms.max_message_bytes,
                            [&](entt::entity entity) { return entities_->shared_ref(entity); });
        !result) {
        return result;
    }
    encoded_.tick = {};
    encoded_.write(out_);
    connection::Outbox& outbox = session_->connection()->outbox();
    const Channel channel =
        encoded_.channel(out_.bytes().size(), session_->max_datagram() / 3 - 16);
    const std::size_t queued =
        channel == Channel::unreliable ? outbox.queued(channel) : outbox.queued_reliable();
    if (queued + encoded_.weight() > terms.max_queued_bytes) {
        return connection::Limit{terms.max_queued_bytes, "ServerLimits::max_queued_bytes"}
            .exceeded();
    }
    outbox.push(channel, out_.bytes(), session_->now());
    return {};
}

Result<> ClientMessages::receive(Bytes bytes) {
    if (!encoded_.read(bytes, entities_->catalog(), codec_)) {
        session_->connection()->count_malformed();
        return {};
    }
    observers_->notify(&world::Observer::message, encoded_, ClientId::none);
    if (deferred_.empty() && !encoded_.type->behaviour.on_timeline && has_named_states(encoded_)) {
        deliver(encoded_);
    } else if (deferred_.weight() + encoded_.weight() <= max_deferred_.value) {
        deferred_.add(encoded_);
    } else {
        return max_deferred_.exceeded();
    }
    return {};
}

/// An entity that is gone or out of view will get no newer state.
bool ClientMessages::has_named_states(const EncodedMessage& message) const {
    for (std::size_t index = 0; index < message.awaited.size(); ++index) {
        const entt::entity entity = entities_->directory().resolve(message.value.refs[index]);
        const Mirror* mirror = entity == entt::null ? nullptr : replica_->find(entity);
        if (mirror != nullptr && mirror->in_view() && mirror->snapshot < message.awaited[index]) {
            return false;
        }
    }
    return true;
}

void ClientMessages::deliver_until(double view_tick) {
    deferred_.release(
        [&](const EncodedMessage& message) {
            return (!message.type->behaviour.on_timeline ||
                    static_cast<double>(message.tick) <= view_tick) &&
                   has_named_states(message);
        },
        [&](EncodedMessage& message) { deliver(message); });
}

/// Once the session is over, nothing is worth waiting for.
void ClientMessages::deliver_all() {
    deferred_.release([](const EncodedMessage&) { return true; },
                      [&](EncodedMessage& message) { deliver(message); });
}

} // namespace entangle::client
