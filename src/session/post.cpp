#include "session/post.hpp"

#include "wire/trim.hpp"

namespace entangle::session {

using connection::Channel;
using detail::Addressees;

Post::Post(Lobby& lobby, replication::Replicator& replicator, world::Lifecycle& lifecycle,
           const ServerLimits& limits, std::size_t max_datagram)
    : lobby_{&lobby},
      replicator_{&replicator},
      lifecycle_{&lifecycle},
      limits_{&limits},
      max_datagram_{max_datagram} {}

Result<> Post::queue(const Addressees& recipients, detail::AnyValue message) {
    const Session* session = lobby_->find(recipients.client);
    if (recipients.kind == Addressees::Kind::one &&
        (session == nullptr || !session->has_joined())) {
        return Error{Cause::unknown_client, "the recipient of the message has not joined"};
    }
    const std::scoped_lock lock{mutex_};
    Pending& pending = pending_.push();
    pending.recipients = recipients;
    pending.observers_known = false;
    pending.entities.clear();
    pending.letter.tick = lifecycle_->population().tick();
    const world::Population& population = lifecycle_->population();
    pending.observed = population.ref(recipients.entity);
    Result<> taken = pending.letter.take(message, lifecycle_->population().catalog(), codec_,
                                         limits_->max_message_bytes, [&](entt::entity entity) {
                                             return pending.entities.push_back(entity),
                                                    population.shared_ref(entity);
                                         });
    if (!taken) {
        pending_.pop_back();
    }
    return taken;
}

void Post::replay(Letter letter) {
    pending_.push() = {{Addressees::Kind::all_but}, std::move(letter)};
}

void Post::list_observers(Pending& pending) const {
    pending.observers_known = true;
    pending.observers.clear();
    if (const auto index = replicator_->store().index_of(pending.recipients.entity);
        index != replication::none) {
        for (const interest::Watcher watcher : replicator_->interest().watchers(index)) {
            pending.observers.push_back(replicator_->client_of(watcher.viewer));
        }
    }
}

void Post::note_last_observers() {
    const world::Population& population = lifecycle_->population();
    for (std::size_t index = 0; index < pending_.size(); ++index) {
        const Addressees& recipients = pending_[index].recipients;
        const NetRef present = population.ref(recipients.entity);
        const bool reborn = pending_[index].observed && pending_[index].observed != present;
        if (recipients.kind == Addressees::Kind::observers &&
            (!present || reborn || population.registry().all_of<Despawning>(recipients.entity))) {
            list_observers(pending_[index]);
        }
    }
}

void Post::route(const Taps& taps) {
    std::erase_if(holding_, [&](ClientId client) {
        Session* session = lobby_->find(client);
        if (session != nullptr) {
            session->held.release([&](const Letter& letter) { return is_ready(*session, letter); },
                                  [&](const Letter& letter) { push(*session, letter); });
        }
        return session == nullptr || session->held.empty();
    });
    for (; !pending_.empty(); pending_.pop()) {
        Pending& pending = pending_.front();
        // An entity that was marked just before the call has its reference only now.
        auto& refs = pending.letter.value.refs;
        std::ranges::transform(pending.entities, refs, refs.begin(),
                               [&](entt::entity entity, NetRef ref) {
                                   return ref ? ref : lifecycle_->population().shared_ref(entity);
                               });
        const Addressees& recipients = pending.recipients;
        const bool to_one = recipients.kind == Addressees::Kind::one;
        taps.letter(pending.letter, to_one ? recipients.client : ClientId::none);
        distribute(pending);
        wire::trim(pending.letter.value.bits);
        wire::trim(refs);
        wire::trim(pending.entities);
    }
    for (const ClientId client : overfull_) {
        if (Session* session = lobby_->find(client)) {
            lobby_->dismiss(*session, connection::Limit{limits_->max_queued_bytes,
                                                        "ServerLimits::max_queued_bytes"}
                                          .exceeded());
        }
    }
    overfull_.clear();
}

void Post::distribute(Pending& pending) {
    const Addressees& recipients = pending.recipients;
    if (recipients.kind == Addressees::Kind::one) {
        hand_over(lobby_->find(recipients.client), pending.letter);
    } else if (recipients.kind == Addressees::Kind::all_but) {
        for (Session* session : lobby_->sessions()) {
            hand_over(session->id() == recipients.client ? nullptr : session, pending.letter);
        }
    } else if (recipients.kind == Addressees::Kind::room) {
        for (const auto viewer : replicator_->interest().viewers_in(recipients.room)) {
            hand_over(lobby_->find(replicator_->client_of(viewer)), pending.letter);
        }
    } else {
        if (!pending.observers_known) {
            list_observers(pending);
        }
        for (const ClientId client : pending.observers) {
            hand_over(lobby_->find(client), pending.letter);
        }
    }
}

void Post::hand_over(Session* session, const Letter& letter) {
    if (session == nullptr || !session->has_joined()) {
        return;
    }
    const connection::Outbox& outbox = session->connection.outbox();
    const bool reliable = letter.type->behaviour.reliable;
    const std::size_t queued = session->held.weight() + outbox.queued_reliable() +
                               (reliable ? 0 : outbox.queued(Channel::unreliable));
    if (queued + letter.weight() > limits_->max_queued_bytes ||
        (!reliable && session->state == Session::State::interrupted)) {
        if (reliable) {
            overfull_.push_back(session->id());
        }
        return;
    }
    if (is_ready(*session, letter) && !session->held.blocks(letter)) {
        push(*session, letter);
        return;
    }
    if (session->held.empty()) {
        holding_.push_back(session->id());
    }
    session->held.add(letter);
}

bool Post::is_ready(const Session& session, const Letter& letter) const {
    return std::ranges::all_of(letter.value.refs, [&](NetRef ref) {
        const interest::Watcher* watcher = replicator_->scene().watcher(session.viewer, ref);
        return watcher == nullptr || replicator_->view(session.viewer).slot(watcher->slot).status ==
                                         replication::View::Status::spawned;
    });
}

void Post::push(Session& session, const Letter& letter) {
    letter.write(out_, [&](NetRef ref) {
        return replicator_->scene().watcher(session.viewer, ref) != nullptr ? ref : NetRef{};
    });
    // Messages get half of a budget at the least, and share a packet with headers.
    const std::size_t room =
        session.budget == 0 ? max_datagram_ : std::min(max_datagram_, session.budget / 2);
    session.connection.outbox().push(letter.channel(out_.bytes().size(), room - 40), out_.bytes(),
                                     lobby_->now());
}

void Post::hide_unseen(const Session& session, schema::Value& value) const {
    for (NetRef& ref : value.refs) {
        ref = replicator_->scene().watcher(session.viewer, ref) != nullptr ? ref : NetRef{};
    }
}

Result<> Post::receive(Session& session) {
    for (auto& inbox = session.connection.inbox(); !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        const connection::Inbox::Delivery& delivery = inbox.deliveries().front();
        if (!session.messages.take(1, limits_->max_messages_per_second, lobby_->now())) {
            return connection::Limit{limits_->max_messages_per_second,
                                     "ServerLimits::max_messages_per_second"}
                .exceeded();
        }
        if (!session.has_joined() || delivery.channel == Channel::bulk ||
            !letter_.read(delivery.bytes, lifecycle_->population().catalog(), codec_)) {
            session.connection.count_malformed();
            continue;
        }
        hide_unseen(session, letter_.value);
        lifecycle_->events().add_message(*letter_.type, session.id(), letter_.value);
    }
    return {};
}

} // namespace entangle::session
