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
    if (const auto& adaptation = session_->adaptation()) [[unlikely]] {
        if (Result<> adapted = adapt_leaving(*adaptation, terms.max_message_bytes); !adapted) {
            return adapted;
        }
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
    const bool is_copied = copy_ != nullptr && channel != Channel::unreliable;
    outbox.push(is_copied ? Channel::ordered : channel, out_.bytes(), session_->now());
    if (is_copied) {
        copy_->push(Channel::ordered, out_.bytes(), session_->now());
    }
    return {};
}

Result<> ClientMessages::adapt_leaving(mapping::Adaptation& adaptation, std::size_t max_bytes) {
    const mapping::TypeMapping& mapping = adaptation.leaving(*encoded_.type);
    const std::string& name = encoded_.type->name;
    if (mapping.to == nullptr) {
        adaptation.losses().count(mapping.loss);
        return Error{Cause::schema_mismatch,
                     name + " is not on the server, or has another version there"};
    }
    const bool fits = adaptation.outbound().convert(mapping, encoded_.value, adapted_);
    std::swap(encoded_.value, adapted_);
    encoded_.type = mapping.to;
    if (!fits || encoded_.max_bytes() > max_bytes) {
        return Error{Cause::limit_exceeded,
                     name + " does not fit the server's patch; see Client::losses"};
    }
    return {};
}

bool ClientMessages::adapt_arriving(mapping::Adaptation& adaptation) {
    const mapping::TypeMapping& mapping = adaptation.arriving(*encoded_.type);
    if (mapping.to == nullptr) {
        adaptation.losses().count(mapping.loss);
        return false;
    }
    adaptation.inbound().convert(mapping, encoded_.value, adapted_);
    std::swap(encoded_.value, adapted_);
    encoded_.type = mapping.to;

    // The references may have moved, and what each awaits goes with it.
    awaited_.clear();
    for (std::size_t index = 0; index < encoded_.awaited.size(); ++index) {
        awaited_.emplace_back(adapted_.refs[index], encoded_.awaited[index]);
    }
    std::ranges::sort(awaited_);
    encoded_.awaited.resize(awaited_.empty() ? 0 : encoded_.value.refs.size());
    for (std::size_t index = 0; index < encoded_.awaited.size(); ++index) {
        const auto same = std::ranges::equal_range(awaited_, encoded_.value.refs[index], {},
                                                   &decltype(awaited_)::value_type::first);
        encoded_.awaited[index] = same.empty() ? 0 : same.back().second;
    }
    return true;
}

Result<> ClientMessages::receive(Bytes bytes) {
    if (const auto notice = protocol::read_notice(bytes); notice && notices_ != nullptr) {
        notices_->take_notice(*notice);
        return {};
    }
    const auto& adaptation = session_->adaptation();
    if (!encoded_.read(bytes, adaptation ? adaptation->server() : entities_->catalog(), codec_)) {
        session_->connection()->count_malformed();
        return {};
    }
    if (adaptation && !adapt_arriving(*adaptation)) {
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
