#include "server/messages/message_sender.hpp"

#include "server/sessions/outcomes.hpp"

namespace entangle::server {
namespace {

/// The game's own messages to a client stop at the limit. Those to several clients may take one
/// further, so that filling a client's queue on purpose does not get it dropped.
constexpr std::size_t overfull_factor = 2;

} // namespace

void MessageSender::begin() {
    ENTANGLE_ASSERT(scopes_->is_up_to_date(), "messages are routed after the scopes are updated");
    for (const ClientId client : waiting_) {
        if (Session* session = sessions_->find(client)) {
            take_outcomes(*session, *scopes_);
            session->deferred.release(
                [&](const EncodedMessage& message) { return has_entities(*session, message); },
                [&](const EncodedMessage& message) { send_with_awaited(*session, message); });
        }
    }
}

void MessageSender::send(Session* session, const EncodedMessage& message) {
    if (session == nullptr || !session->has_joined()) {
        return;
    }
    ENTANGLE_ASSERT((*scopes_)[session->viewer].slots().last_snapshot() <
                        scopes_->history().newest(),
                    "messages are routed before packets are written");
    const std::size_t queued = session->queued_bytes() + message.weight();
    if (message.type->behaviour.reliable) {
        if (queued > overfull_factor * max_queued_.value) {
            overfull_.push_back(session->id());
            return;
        }
    } else if (session->state == Session::State::interrupted ||
               queued + session->connection.outbox().queued(connection::Channel::unreliable) >
                   max_queued_.value) {
        return;
    }

    const bool was_waiting = !session->deferred.empty() || !session->awaited.empty();
    if (has_entities(*session, message) && !session->deferred.blocks(message)) {
        send_with_awaited(*session, message);
    } else {
        session->deferred.add(message);
    }
    if (!was_waiting && (!session->deferred.empty() || !session->awaited.empty())) {
        waiting_.push_back(session->id());
    }
}

void MessageSender::end() {
    for (const ClientId client : overfull_) {
        if (Session* session = sessions_->find(client)) {
            sessions_->expel(*session, max_queued_.exceeded());
        }
    }
    overfull_.clear();

    // A client whose wait ended and began again in this snapshot is listed twice.
    std::ranges::sort(waiting_);
    waiting_.erase(std::unique(waiting_.begin(), waiting_.end()), waiting_.end());
    std::erase_if(waiting_, [&](ClientId client) {
        Session* session = sessions_->find(client);
        if (session != nullptr) {
            hurry_awaited(*session);
            follow(*session);
        }
        return session == nullptr || (session->deferred.empty() && session->awaited.empty());
    });
    last_watchers_.forget_others();
}

/// An entity that a deferred message names may be despawned before the message goes.
void MessageSender::follow(const Session& session) {
    for (const EncodedMessage& message : session.deferred.all()) {
        if (message.type->behaviour.on_timeline) {
            for (const NetRef ref : message.value.refs) {
                last_watchers_.keep(ref);
            }
        }
    }
}

void MessageSender::hurry_awaited(Session& session) {
    // Only the newest state that is awaited of each entity is kept.
    auto& awaited = session.awaited;
    std::ranges::sort(awaited, std::greater{}, [](const Session::AwaitedState& state) {
        return std::pair{state.ref.id, state.snapshot};
    });
    awaited.erase(std::ranges::unique(awaited, {}, &Session::AwaitedState::ref).begin(),
                  awaited.end());

    ClientScope& scope = (*scopes_)[session.viewer];
    std::erase_if(awaited, [&](const Session::AwaitedState& state) {
        const interest::Watcher* watcher = scopes_->find_watcher(session.viewer, state.ref);
        if (watcher == nullptr ||
            scope.has_state_of(watcher->slot, state.snapshot, scopes_->history())) {
            return true;
        }
        scope.hurry(watcher->slot);
        return false;
    });
}

bool MessageSender::has_entities(const Session& session, const EncodedMessage& message) {
    ClientScope& scope = (*scopes_)[session.viewer];
    bool has_all = true;
    for (const NetRef ref : message.value.refs) {
        if (const EntityIndex entity = scopes_->index_of(ref); entity != none) {
            scopes_->interest().let_in(session.viewer, entity);
        }
        const interest::Watcher* watcher = scopes_->find_watcher(session.viewer, ref);
        if (watcher != nullptr && scope.slots()[watcher->slot].status != Slot::Status::spawned) {
            scope.hurry(watcher->slot);
            has_all = false;
        }
    }
    return has_all;
}

void MessageSender::write(const Session& session, const EncodedMessage& message) {
    message.write(out_, [&](NetRef ref) {
        return message.type->behaviour.on_timeline && last_watchers_.includes(ref, session.id())
                   ? ref
                   : scopes_->if_seen(session.viewer, ref);
    });
}

/// What the client waits for must be sure to come. A record is, for the last change that concerned
/// the client, but not for any later snapshot.
void MessageSender::write_awaited(Session& session, const EncodedMessage& message) {
    const SnapshotHistory& history = scopes_->history();
    ClientScope& scope = (*scopes_)[session.viewer];
    const std::size_t before = session.awaited.size();
    awaited_.clear();
    for (const NetRef ref : message.value.refs) {
        SnapshotNumber& snapshot = awaited_.emplace_back();
        const interest::Watcher* watcher = scopes_->find_watcher(session.viewer, ref);
        if (watcher == nullptr || scope.has_state_of(watcher->slot, history.newest(), history)) {
            continue;
        }
        const Slot& slot = scope.slots()[watcher->slot];
        const Row& row = history.row(scope.entities()[watcher->slot]);
        snapshot = std::max(row.concerned[slot.owned ? 1 : 0], slot.relinked);
        if (scope.slots().is(&Block::has_hidden_ref, watcher->slot)) {
            // Whether a target has come into view is not known until the slot is written.
            scope.set_must_send(watcher->slot);
            snapshot = history.newest();
        }
        session.awaited.push_back({ref, snapshot});
    }
    if (session.awaited.size() > before) {
        EncodedMessage::put_awaited(out_, awaited_);
    }
}

void MessageSender::push(Session& session, const EncodedMessage& message) {
    // Messages get at least half of a budget, and share a packet with up to 40 bytes of headers.
    const std::size_t room =
        session.budget == 0 ? max_datagram_ : std::min(max_datagram_, session.budget / 2);
    const std::size_t size = message.head_bytes() + out_.bytes().size();
    session.connection.outbox().push(message.channel(size, room - 40), out_.bytes(),
                                     sessions_->now(), message.head);
}

void MessageSender::send_with_awaited(Session& session, const EncodedMessage& message) {
    write(session, message);
    write_awaited(session, message);
    push(session, message);
}

void MessageSender::send_deferred_now(Session& session) {
    session.awaited.clear();
    session.deferred.release([](const EncodedMessage&) { return true; },
                             [&](const EncodedMessage& message) { send_now(session, message); });
}

void MessageSender::send_now(Session& session, const EncodedMessage& message) {
    write(session, message);
    push(session, message);
}

} // namespace entangle::server
