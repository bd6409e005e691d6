#include "server/messages/message_sender.hpp"

namespace entangle::server {

void MessageSender::begin() {
    ENTANGLE_ASSERT(scopes_->is_up_to_date(), "messages are routed after the scopes are updated");
    std::erase_if(deferring_, [&](ClientId client) {
        Session* session = sessions_->find(client);
        if (session != nullptr) {
            session->deferred.release(
                [&](const EncodedMessage& message) { return is_ready(*session, message); },
                [&](const EncodedMessage& message) { push(*session, message); });
        }
        return session == nullptr || session->deferred.empty();
    });
}

void MessageSender::send(Session* session, const EncodedMessage& message) {
    if (session == nullptr || !session->has_joined()) {
        return;
    }
    ENTANGLE_ASSERT((*scopes_)[session->viewer].slots().last_snapshot() <
                        scopes_->history().newest(),
                    "messages are routed before packets are written");
    const connection::Outbox& outbox = session->connection.outbox();
    const bool reliable = message.type->behaviour.reliable;
    const std::size_t queued = session->deferred.weight() + outbox.queued_reliable() +
                               (reliable ? 0 : outbox.queued(connection::Channel::unreliable));
    if (queued + message.weight() > max_queued_.value ||
        (!reliable && session->state == Session::State::interrupted)) {
        if (reliable) {
            overfull_.push_back(session->id());
        }
    } else if (is_ready(*session, message) && !session->deferred.blocks(message)) {
        push(*session, message);
    } else {
        if (session->deferred.empty()) {
            deferring_.push_back(session->id());
        }
        session->deferred.add(message);
    }
}

void MessageSender::end() {
    for (const ClientId client : overfull_) {
        if (Session* session = sessions_->find(client)) {
            sessions_->expel(*session, max_queued_.exceeded());
        }
    }
    overfull_.clear();
}

bool MessageSender::is_ready(const Session& session, const EncodedMessage& message) const {
    return std::ranges::all_of(message.value.refs, [&](NetRef ref) {
        const interest::Watcher* watcher = scopes_->find_watcher(session.viewer, ref);
        return watcher == nullptr ||
               (*scopes_)[session.viewer].slots()[watcher->slot].status == Slot::Status::spawned;
    });
}

void MessageSender::push(Session& session, const EncodedMessage& message) {
    message.write(out_, [&](NetRef ref) { return scopes_->if_seen(session.viewer, ref); });
    // Messages get at least half of a budget, and share a packet with up to 40 bytes of headers.
    const std::size_t room =
        session.budget == 0 ? max_datagram_ : std::min(max_datagram_, session.budget / 2);
    session.connection.outbox().push(message.channel(out_.bytes().size(), room - 40), out_.bytes(),
                                     sessions_->now());
}

} // namespace entangle::server
