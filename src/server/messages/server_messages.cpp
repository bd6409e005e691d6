#include "server/messages/server_messages.hpp"

namespace entangle::server {

using detail::Addressees;

Result<> ServerMessages::queue(const Addressees& recipients, detail::AnyValue message) {
    bool is_elsewhere = false;
    if (recipients.kind == Addressees::Kind::one) {
        const Session* session = sessions_->find(recipients.client);
        is_elsewhere =
            session == nullptr && relay_ != nullptr && recipients.client != ClientId::none;
        if (!is_elsewhere && (session == nullptr || !session->has_joined())) {
            return Error{Cause::unknown_client, "the recipient of the message has not joined"};
        }
        if (!is_elsewhere && session->departure) {
            return Error{Cause::closed, "the recipient of the message is being disconnected"};
        }
    }
    const std::scoped_lock lock{mutex_};
    Pending& pending = pending_.push_recycled();
    pending.recipients = recipients;
    pending.watchers_known = false;
    pending.stamp = {};
    pending.named.clear();
    pending.message.tick = entities_->tick();

    pending.watched = entities_->ref(recipients.entity);
    const entt::registry& registry = entities_->registry();
    pending.is_new = !pending.watched && registry.valid(recipients.entity) &&
                     registry.all_of<Replicated>(recipients.entity);
    Result<> taken =
        pending.message.encode(message, entities_->catalog(), codec_, limits_->max_message_bytes,
                               [&](entt::entity entity) { return entities_->shared_ref(entity); });
    for (const entt::entity* source :
         taken ? codec_.sources() : std::span<const entt::entity* const>{}) {
        pending.named.push_back(*source);
    }
    if (taken && !is_elsewhere && pending.message.type->behaviour.reliable) {
        taken = space_.reserve(recipients, pending.message.weight());
    }
    if (!taken) {
        pending_.pop_back();
        return taken;
    }
    any_names_an_entity_ |=
        std::ranges::any_of(pending.named, [](entt::entity named) { return named != entt::null; });
    return taken;
}

void ServerMessages::queue_relayed(const Addressees& recipients, const EncodedMessage& message,
                                   Relay::Stamp stamp) {
    Pending& pending = pending_.push_recycled();
    pending.recipients = recipients;
    pending.message = message;
    pending.named.clear();
    pending.watched = recipients.ref;
    pending.is_new = pending.watchers_known = false;
    pending.stamp = stamp;
}

void ServerMessages::list_watchers(Pending& pending) const {
    pending.watchers_known = true;
    pending.watchers.clear();
    // A life that has ended before any snapshot has no watchers, whoever saw the one before.
    if (const auto index = scopes_->history().index_of(pending.recipients.entity);
        index != none &&
        (!pending.watched || pending.watched == scopes_->history().info(index).ref)) {
        for (const interest::Watcher watcher : scopes_->interest().watchers(index)) {
            pending.watchers.push_back(scopes_->client_of(watcher.viewer));
        }
    }
}

void ServerMessages::complete_references(Pending& pending) {
    const SnapshotHistory& history = scopes_->history();
    for (std::size_t index = 0; index < pending.named.size(); ++index) {
        NetRef& ref = pending.message.value.refs[index];
        // An entity that was marked just before the call has its reference only now.
        ref = ref ? ref : entities_->shared_ref(pending.named[index]);
        if (!pending.message.type->behaviour.on_timeline) {
            continue;
        }
        // One that was destroyed just before the call has it only in the history.
        const EntityIndex entity = history.index_of(pending.named[index]);
        if (entity != none && (!ref || ref == history.info(entity).ref)) {
            ref = history.info(entity).ref;
            if (scopes_->index_of(ref) == none) {
                sender_.last_watchers().note(entity);
            }
        }
    }
}

void ServerMessages::note_last_watchers() {
    noted_ = scopes_->history().newest();
    sender_.last_watchers().note_kept();
    for (std::size_t index = 0; index < pending_.size(); ++index) {
        complete_references(pending_[index]);
        const Addressees& recipients = pending_[index].recipients;
        const NetRef present = entities_->ref(recipients.entity);
        const bool is_new_life = pending_[index].watched && pending_[index].watched != present;
        if (recipients.kind == Addressees::Kind::observers &&
            (!present || is_new_life ||
             entities_->registry().all_of<Despawning>(recipients.entity))) {
            list_watchers(pending_[index]);
            if (pending_[index].is_new) {
                pending_[index].watchers.clear();
            }
        }
    }
}

void ServerMessages::route() {
    ENTANGLE_ASSERT(noted_ + 1 == scopes_->history().newest(),
                    "the watchers of ending entities are noted before capture");
    sender_.begin();
    if (relay_ != nullptr) {
        relay_->begin_routing(sender_);
    }
    usage_.note(pending_);
    for (; !pending_.empty(); pending_.pop(), ++routed_) {
        Pending& pending = pending_.front();
        const Addressees& recipients = pending.recipients;
        const bool to_one = recipients.kind == Addressees::Kind::one;
        observers_->notify(&world::Observer::message, pending.message,
                           to_one ? recipients.client : ClientId::none);
        if (relay_ != nullptr) {
            pending.recipients.ref =
                pending.watched ? pending.watched : entities_->ref(recipients.entity);
            relay_->routing(recipients, pending.message, pending.stamp);
        }
        if (!to_one) {
            pending.message.share();
        }
        distribute(pending);
        pending.message.head.reset();
        pending.message.value.trim();
        wire::trim(pending.named);
    }
    any_names_an_entity_ = false;
    index_.reset();
    indexed_ = 0;
    usage_.trim(pending_, sessions_->now());
    space_.clear();
    sender_.end();
}

void ServerMessages::distribute(Pending& pending) {
    const auto send = [&](Session* session) {
        if (session != nullptr &&
            (!session->departure || routed_ < session->departure->messages_end) &&
            (!session->is_crossing || relay_->admits(*session, pending.message))) {
            sender_.send(session, pending.message);
        }
    };
    const Addressees& recipients = pending.recipients;
    if (recipients.kind == Addressees::Kind::one) {
        send(sessions_->find(recipients.client));
    } else if (recipients.kind == Addressees::Kind::all_but) {
        for (Session* session : sessions_->all()) {
            send(session->id() == recipients.client ? nullptr : session);
        }
    } else if (recipients.kind == Addressees::Kind::room) {
        for (const auto viewer : scopes_->interest().book().rooms().viewers_in(recipients.room)) {
            send(sessions_->find(scopes_->client_of(viewer)));
        }
    } else {
        if (!pending.watchers_known) {
            if (const auto index = scopes_->history().index_of(recipients.entity);
                index != none && pending.message.type->behaviour.reliable) {
                scopes_->interest().let_in(none, index);
            }
            list_watchers(pending);
        }
        for (const ClientId client : pending.watchers) {
            send(sessions_->find(client));
        }
    }
}

/// Who sees an entity does not change until the next snapshot, but who is in a room may.
void ServerMessages::index_pending(std::size_t count) {
    RecipientIndex& index = index_ ? *index_ : index_.emplace();
    for (; indexed_ < count; ++indexed_) {
        const Addressees& recipients = pending_[indexed_].recipients;
        if (recipients.kind == Addressees::Kind::one) {
            index.add(indexed_, recipients.client);
        } else if (recipients.kind == Addressees::Kind::room) {
            index.add(indexed_, recipients.room);
        } else if (recipients.kind == Addressees::Kind::all_but) {
            index.add_for_all(indexed_);
        } else if (const auto entity = scopes_->history().index_of(recipients.entity);
                   entity != none) {
            for (const interest::Watcher watcher : scopes_->interest().watchers(entity)) {
                index.add(indexed_, scopes_->client_of(watcher.viewer));
            }
        }
    }
}

/// Goes by what the client saw in the last snapshot.
bool ServerMessages::is_recipient(const Session& session, const Pending& pending) const {
    const Addressees& recipients = pending.recipients;
    const interest::Interest& interest = scopes_->interest();
    if (recipients.kind == Addressees::Kind::room) {
        return std::ranges::binary_search(interest.book().rooms().viewers_in(recipients.room),
                                          session.viewer);
    }
    if (recipients.kind == Addressees::Kind::observers) {
        const EntityIndex entity = scopes_->history().index_of(recipients.entity);
        // Only a snapshot can tell whether a rule has hidden the entity since.
        const entt::registry& registry = entities_->registry();
        const bool may_be_hidden =
            entities_->owner_of(recipients.entity) != session.id() &&
            (interest.predicate() ||
             (registry.valid(recipients.entity) &&
              registry.any_of<OwnerOnly, Rooms, Parent, Group, VisibleRange>(recipients.entity)));
        return !may_be_hidden && !pending.is_new && entity != none &&
               interest.find_watcher(session.viewer, entity) != nullptr &&
               (!pending.watched || pending.watched == scopes_->history().info(entity).ref);
    }
    return (session.id() == recipients.client) == (recipients.kind == Addressees::Kind::one);
}

void ServerMessages::hand_over(Session& session) {
    const std::scoped_lock lock{mutex_};
    sender_.send_deferred_now(session);
    const std::uint64_t end = std::exchange(session.departure->messages_end, 0);
    if (end <= routed_) {
        return;
    }
    index_pending(static_cast<std::size_t>(end - routed_));
    for (const std::size_t index :
         index_->find(session.id(), scopes_->interest().book().rooms().rooms_of(session.viewer))) {
        if (routed_ + index < end && is_recipient(session, pending_[index])) {
            sender_.send_now(session, pending_[index].message);
        }
    }
}

bool ServerMessages::any_names_an_entity() {
    const std::scoped_lock lock{mutex_};
    return any_names_an_entity_;
}

bool ServerMessages::is_drained(const Session& session) const {
    return routed_ >= session.departure->messages_end && session.queued_bytes() == 0 &&
           session.awaited.empty();
}

void ServerMessages::receive(Session& session) {
    for (auto& inbox = session.connection.inbox(); !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        receive(session, inbox.deliveries().front());
    }
}

void ServerMessages::receive(Session& session, const connection::Inbox::Delivery& delivery) {
    if (delivery.channel == connection::Channel::bulk ||
        !received_.read(delivery.bytes, entities_->catalog(), codec_) ||
        !received_.awaited.empty()) {
        session.connection.count_malformed();
        return;
    }
    scopes_->hide_unseen(session.viewer, received_.value);
    events_->add_message(*received_.type, session.id(), received_.value);
}

} // namespace entangle::server
