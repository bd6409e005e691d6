#include "server/messages/server_messages.hpp"

namespace entangle::server {

using detail::Addressees;

Result<> ServerMessages::queue(const Addressees& recipients, detail::AnyValue message) {
    if (recipients.kind == Addressees::Kind::one && !sessions_->find_joined(recipients.client)) {
        return Error{Cause::unknown_client, "the recipient of the message has not joined"};
    }
    const std::scoped_lock lock{mutex_};
    Pending& pending = pending_.push_recycled();
    pending.recipients = recipients;
    pending.watchers_known = false;
    pending.named.clear();
    pending.message.tick = entities_->tick();

    pending.watched = entities_->ref(recipients.entity);
    Result<> taken = pending.message.encode(message, entities_->catalog(), codec_,
                                            limits_->max_message_bytes, [&](entt::entity entity) {
                                                return pending.named.push_back(entity),
                                                       entities_->shared_ref(entity);
                                            });
    if (!taken) {
        pending_.pop_back();
    }
    return taken;
}

void ServerMessages::list_watchers(Pending& pending) const {
    pending.watchers_known = true;
    pending.watchers.clear();
    if (const auto index = scopes_->history().index_of(pending.recipients.entity); index != none) {
        for (const interest::Watcher watcher : scopes_->interest().watchers(index)) {
            pending.watchers.push_back(scopes_->client_of(watcher.viewer));
        }
    }
}

void ServerMessages::note_last_watchers() {
    noted_ = scopes_->history().newest();

    for (std::size_t index = 0; index < pending_.size(); ++index) {
        const Addressees& recipients = pending_[index].recipients;
        const NetRef present = entities_->ref(recipients.entity);
        const bool is_new_life = pending_[index].watched && pending_[index].watched != present;
        if (recipients.kind == Addressees::Kind::observers &&
            (!present || is_new_life ||
             entities_->registry().all_of<Despawning>(recipients.entity))) {
            list_watchers(pending_[index]);
        }
    }
}

void ServerMessages::route() {
    ENTANGLE_ASSERT(noted_ + 1 == scopes_->history().newest(),
                    "the watchers of ending entities are noted before capture");
    sender_.begin();
    for (; !pending_.empty(); pending_.pop()) {
        Pending& pending = pending_.front();
        // An entity that was marked just before the call has its reference only now.
        auto& refs = pending.message.value.refs;
        std::ranges::transform(pending.named, refs, refs.begin(),
                               [&](entt::entity entity, NetRef ref) {
                                   return ref ? ref : entities_->shared_ref(entity);
                               });
        const Addressees& recipients = pending.recipients;
        const bool to_one = recipients.kind == Addressees::Kind::one;
        observers_->notify(&world::Observer::message, pending.message,
                           to_one ? recipients.client : ClientId::none);
        distribute(pending);
        pending.message.value.trim();
        wire::trim(pending.named);
    }
    sender_.end();
}

void ServerMessages::distribute(Pending& pending) {
    const Addressees& recipients = pending.recipients;
    if (recipients.kind == Addressees::Kind::one) {
        sender_.send(sessions_->find(recipients.client), pending.message);
    } else if (recipients.kind == Addressees::Kind::all_but) {
        for (Session* session : sessions_->all()) {
            sender_.send(session->id() == recipients.client ? nullptr : session, pending.message);
        }
    } else if (recipients.kind == Addressees::Kind::room) {
        for (const auto viewer : scopes_->interest().viewers_in(recipients.room)) {
            sender_.send(sessions_->find(scopes_->client_of(viewer)), pending.message);
        }
    } else {
        if (!pending.watchers_known) {
            list_watchers(pending);
        }
        for (const ClientId client : pending.watchers) {
            sender_.send(sessions_->find(client), pending.message);
        }
    }
}

Result<> ServerMessages::receive(Session& session) {
    for (auto& inbox = session.connection.inbox(); !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        const connection::Inbox::Delivery& delivery = inbox.deliveries().front();
        if (!session.messages.take(1, limits_->max_messages_per_second, sessions_->now())) {
            return connection::Limit{limits_->max_messages_per_second,
                                     "ServerLimits::max_messages_per_second"}
                .exceeded();
        }
        if (!session.has_joined() || delivery.channel == connection::Channel::bulk ||
            !received_.read(delivery.bytes, entities_->catalog(), codec_)) {
            session.connection.count_malformed();
            continue;
        }
        scopes_->hide_unseen(session.viewer, received_.value);
        events_->add_message(*received_.type, session.id(), received_.value);
    }
    return {};
}

} // namespace entangle::server
