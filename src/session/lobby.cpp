#include "session/lobby.hpp"

#include "schema/description.hpp"
#include "world/tick_rate.hpp"

namespace entangle::session {
namespace {

using namespace std::chrono_literals;

/// A client needs acknowledgements only to measure the link, unless it sends reliable messages.
constexpr Duration server_ack_interval = 400ms;

} // namespace

void Lobby::update(Time now) {
    now_ = now;
    parts_.transport->poll(now, *this);
    for (std::size_t index = sessions_.size(); index-- > 0;) {
        check_timeouts(*sessions_[index]);
    }
    guests_.close_overdue(now);
    while (!dismissals_.empty() && (dismissals_.front().expiry < now ||
                                    dismissals_.size() > parts_.settings->limits.max_clients)) {
        dismissals_.pop();
    }
}

void Lobby::check_timeouts(Session& session) {
    const ServerSettings& settings = *parts_.settings;
    if (session.state == Session::State::playing && now_ - session.heard > settings.timeout) {
        interrupt(session,
                  {Cause::timed_out, "the client has been silent for ServerSettings::timeout"});
    } else if (session.connection.exhausted()) {
        dismiss(session,
                {Cause::timed_out, "the client has stopped acknowledging what it is sent"});
    } else if (session.state == Session::State::interrupted &&
               now_ - session.since >= settings.resume_grace) {
        // No farewell: if the client is still there, it should join afresh.
        remove(session, {Cause::timed_out, "the client fell silent and did not resume in time"});
    } else if (!session.has_joined() && now_ - session.since > settings.join_timeout) {
        dismiss(
            session,
            session.state == Session::State::asking
                ? Error{Cause::timed_out,
                        "the join was not answered within ServerSettings::join_timeout"}
                : Error{Cause::schema_mismatch, "the client's schema differs from the server's"});
    }
}

void Lobby::connected(PeerId peer) {
    if (guests_.size() + sessions_.size() - clients_.size() >=
        parts_.settings->limits.max_pending_joins) {
        send_farewell(
            *parts_.transport, peer,
            {Cause::server_full, "too many are joining at once (ServerLimits::max_pending_joins)"});
        parts_.transport->close(peer);
        return;
    }
    guests_.add(peer, now_ + parts_.settings->join_timeout);
}

void Lobby::disconnected(PeerId peer, const Error& reason) {
    guests_.remove(peer);
    if (const auto found = by_peer_.find(peer); found != by_peer_.end()) {
        Session& session = *found->second;
        by_peer_.erase(found);
        session.peer.reset();
        if (!session.has_joined() || reason.cause == Cause::closed ||
            reason.cause == Cause::limit_exceeded) {
            remove(session, reason);
        } else if (session.state == Session::State::playing) {
            interrupt(session, reason);
        }
    }
}

void Lobby::received(PeerId peer, Bytes datagram) {
    if (const auto found = by_peer_.find(peer); found != by_peer_.end()) [[likely]] {
        from_session(*found->second, datagram);
    } else if (guests_.contains(peer)) {
        from_guest(peer, datagram);
    } else {
        ++foreign_datagrams_;
    }
}

void Lobby::from_guest(PeerId peer, Bytes datagram) {
    if (guests_.remind(peer, now_)) {
        return;
    }
    const std::optional<Control> control = read_control(datagram);
    if (const Join* join = control ? std::get_if<Join>(&*control) : nullptr) {
        take_join(peer, *join);
    } else {
        ++foreign_datagrams_;
    }
}

void Lobby::from_session(Session& session, Bytes datagram) {
    const std::size_t limit = parts_.settings->limits.max_datagrams_per_second;
    if (!session.datagrams.take(1, limit, now_)) {
        dismiss(session,
                connection::Limit{limit, "ServerLimits::max_datagrams_per_second"}.exceeded());
        return;
    }
    if (!connection::is_control(datagram) && session.state != Session::State::asking) [[likely]] {
        parts_.listener->packet(session, datagram);
        return;
    }
    const std::optional<Control> control = read_control(datagram);
    if (const Farewell* farewell = control ? std::get_if<Farewell>(&*control) : nullptr) {
        remove(session, farewell->reason);
    } else if (!control || !std::holds_alternative<Join>(*control)) {
        session.connection.count_malformed();
    } else if (session.confirmed) {
        session.connection.count_stale();
    } else {
        answer(session);
    }
}

void Lobby::heard(Session& session) {
    session.heard = now_;
    session.confirmed = true;
    session.resuming.reset();
    if (session.state == Session::State::interrupted) {
        session.state = Session::State::playing;
        parts_.events->add(Event::Kind::resumed, session.id());
    }
}

Error Lobby::full() const {
    return {Cause::server_full, "the server is full (ServerLimits::max_clients is " +
                                    std::to_string(parts_.settings->limits.max_clients) + ")"};
}

void Lobby::take_join(PeerId peer, const Join& join) {
    if (join.version != protocol_version) {
        guests_.turn_away(peer,
                          {Cause::version_mismatch, "the server speaks protocol version " +
                                                        std::to_string(protocol_version) +
                                                        ", and the client " +
                                                        std::to_string(join.version)},
                          now_);
        return;
    }
    if (join.claim && join.schema_hash == parts_.catalog->hash && resume(peer, *join.claim)) {
        return;
    }
    if (stopped_ || clients_.size() >= parts_.settings->limits.max_clients ||
        last_client_ == ~std::uint32_t{0}) {
        guests_.turn_away(peer, stopped_.value_or(full()), now_);
        return;
    }
    const ServerLimits& limits = parts_.settings->limits;
    const ClientId id{++last_client_};
    Session& session = *(
        by_id_[id] = std::make_unique<Session>(
            id,
            connection::Connection::Settings{
                world::TickRate{parts_.catalog->tick_rate}.span_of(parts_.cadence.ticks_per_frame),
                server_ack_interval,
                {{limits.max_message_bytes, "ServerLimits::max_message_bytes"},
                 {limits.max_queued_bytes, "ServerLimits::max_queued_bytes"}}}));
    sessions_.push_back(&session);
    session.same_schema = join.schema_hash == parts_.catalog->hash;
    session.budget = parts_.settings->budget;
    session.since = now_;
    session.ticket = join.ticket;
    attach(session, peer);
    if (parts_.settings->manual_admission) {
        parts_.events->add_join(Event::Kind::join_requested, id, join.ticket);
        answer(session);
    } else {
        static_cast<void>(admit(id));
    }
}

bool Lobby::resume(PeerId peer, const Claim& claim) {
    for (std::size_t index = 0; index < dismissals_.size(); ++index) {
        if (dismissals_[index].claim.matches(claim)) {
            guests_.turn_away(peer, dismissals_[index].reason, now_);
            return true;
        }
    }
    Session* session = find(claim.client);
    if (session == nullptr || !session->has_joined() ||
        !(session->claim.matches(claim) ||
          (session->resuming && session->resuming->matches(claim)))) {
        return false;
    }
    if (session->state == Session::State::playing) {
        interrupt(*session, {Cause::timed_out, "the client has made a new connection"});
    }
    detach(*session);
    attach(*session, peer);
    session->resuming = claim;
    answer(*session);
    return true;
}

void Lobby::attach(Session& session, PeerId peer) {
    guests_.remove(peer);
    by_peer_[peer] = &session;
    session.peer = peer;
    session.confirmed = false;
    std::ranges::generate(session.claim.secret, std::ref(entropy_));
}

void Lobby::detach(Session& session) {
    if (const std::optional<PeerId> peer = std::exchange(session.peer, std::nullopt)) {
        by_peer_.erase(*peer);
        parts_.transport->close(*peer);
    }
}

void Lobby::answer(Session& session) {
    const ServerLimits& limits = parts_.settings->limits;
    const Welcome welcome{parts_.catalog->hash,
                          session.claim,
                          session.resuming.has_value(),
                          parts_.cadence,
                          static_cast<std::uint32_t>(limits.max_message_bytes),
                          static_cast<std::uint32_t>(limits.max_queued_bytes)};
    session.meters.count_handshake(
        send_control(*parts_.transport, *session.peer,
                     session.state == Session::State::asking ? Control{Wait{}} : Control{welcome}));
}

Result<> Lobby::admit(ClientId client) {
    const Result<Session*> found = find_asking(client);
    if (!found) {
        return found.error();
    }
    Session* session = *found;
    if (clients_.size() >= parts_.settings->limits.max_clients) {
        dismiss(*session, full());
        return full();
    }
    session->heard = session->since = now_;
    if (session->same_schema) {
        session->state = Session::State::playing;
        clients_.push_back(client);
        parts_.listener->joined(*session);
        parts_.events->add_join(Event::Kind::joined, client, std::exchange(session->ticket, {}));
    } else {
        session->state = Session::State::mismatched;
        wire::BitWriter out;
        schema::write(out, schema::describe(*parts_.catalog));
        session->connection.outbox().push(connection::Channel::bulk, out.bytes(), now_);
    }
    answer(*session);
    return {};
}

Result<> Lobby::refuse(ClientId client, std::string reason) {
    const Result<Session*> session = find_asking(client);
    if (!session) {
        return session.error();
    }
    dismiss(**session, {Cause::refused, std::move(reason)});
    return {};
}

Result<Session*> Lobby::find_asking(ClientId client) const {
    Session* session = find(client);
    if (session == nullptr || session->state != Session::State::asking) {
        return Error{Cause::unknown_client, "that client is not waiting to be admitted"};
    }
    return session;
}

void Lobby::interrupt(Session& session, const Error& reason) {
    session.state = Session::State::interrupted;
    session.since = now_;
    parts_.events->add_error(Event::Kind::interrupted, session.id(), reason);
}

void Lobby::dismiss(Session& session, const Error& reason) {
    if (const std::optional<PeerId> peer = std::exchange(session.peer, std::nullopt)) {
        by_peer_.erase(*peer);
        guests_.turn_away(*peer, reason, now_);
    }
    if (session.has_joined()) {
        dismissals_.push() = {session.resuming.value_or(session.claim), reason,
                              now_ + parts_.settings->timeout + parts_.settings->resume_grace};
    }
    remove(session, reason);
}

void Lobby::remove(Session& session, const Error& reason) {
    const ClientId id = session.id();
    parts_.events->add_error(Event::Kind::disconnected, id, reason);
    detach(session);
    if (session.has_joined()) {
        std::erase(clients_, id);
        parts_.listener->left(session);
    }
    std::erase(sessions_, &session);
    by_id_.erase(id);
}

void Lobby::stop(const Error& reason) {
    stopped_ = stopped_.value_or(reason);
    while (!sessions_.empty()) {
        dismiss(*sessions_.back(), reason);
    }
    parts_.transport->flush();
}

Session* Lobby::find(ClientId client) const {
    const auto found = by_id_.find(client);
    return found == by_id_.end() ? nullptr : found->second.get();
}

} // namespace entangle::session
