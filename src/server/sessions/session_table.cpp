#include "server/sessions/session_table.hpp"

namespace entangle::server {
namespace {

using namespace std::chrono_literals;

/// A client needs acknowledgements only to measure the link, unless it sends reliable messages.
constexpr Duration server_ack_interval = 400ms;
/// Until its welcome tells a client the limit, it repeats its join ten times a second.
constexpr std::size_t min_joining_rate = 40;

} // namespace

void SessionTable::update(Time now, Tick tick) {
    now_ = now;
    listening_.advance(now);
    tick_ = tick;
    transport_->poll(now, *this);
    take_arrivals();
    for (std::size_t index = sessions_.size(); index-- > 0;) {
        check_timeouts(*sessions_[index]);
    }
    pending_.close_overdue(listening_.now());
    while (!expulsions_.empty() && (expulsions_.front().expiry < listening_.now() ||
                                    expulsions_.size() > settings_->limits.max_clients)) {
        expulsions_.pop();
    }
}

void SessionTable::check_timeouts(Session& session) {
    const ServerSettings& settings = *settings_;
    if (session.state == Session::State::playing && !session.can_read) {
        if (listening_.now() - session.heard > settings.join_timeout) {
            // No farewell, so that a client which is trying to get back goes on trying.
            remove(session, {Cause::timed_out, "the client did not get the schema within "
                                               "ServerSettings::join_timeout"});
        }
    } else if (session.state == Session::State::playing &&
               listening_.now() - session.heard > settings.timeout) {
        interrupt(session,
                  {Cause::timed_out, "the client has been silent for ServerSettings::timeout"});
    } else if (session.connection.exhausted()) {
        expel(session, {Cause::timed_out, "the client has stopped acknowledging what it is sent"});
    } else if (session.state == Session::State::interrupted &&
               listening_.now() - session.since >= settings.resume_grace) {
        // No farewell: if the client is still there, it should join afresh.
        remove(session, {Cause::timed_out, "the client fell silent and did not resume in time"});
    } else if (!session.has_joined() && listening_.now() - session.since > settings.join_timeout) {
        if (session.state == Session::State::asking) {
            expel(session, {Cause::timed_out,
                            "the join was not answered within ServerSettings::join_timeout"});
        } else {
            expel(session,
                  {Cause::schema_mismatch, "the client's schema differs from the server's"});
        }
    }
}

void SessionTable::connected(PeerId peer) {
    take_arrivals();
    if (pending_.size() + sessions_.size() - roll_.admitted() >=
        settings_->limits.max_pending_joins) {
        send_farewell(
            *transport_, peer,
            {Cause::server_full, "too many are joining at once (ServerLimits::max_pending_joins)"});
        transport_->close(peer);
        return;
    }
    pending_.add(peer, listening_.now() + settings_->join_timeout);
}

void SessionTable::disconnected(PeerId peer, const Error& reason) {
    take_arrivals();
    pending_.remove(peer);
    if (const auto found = by_peer_.find(peer); found != by_peer_.end()) {
        Session& session = *found->second;
        by_peer_.erase(found);
        session.peer.reset();
        // A client that has yet to get the schema has no token to resume with.
        if (!session.has_joined() || !session.can_read ||
            (reason.cause == Cause::closed && session.is_settled) ||
            reason.cause == Cause::limit_exceeded) {
            remove(session, reason);
        } else if (session.state == Session::State::playing) {
            interrupt(session, reason);
        }
    }
}

void SessionTable::received(PeerId peer, Bytes datagram) {
    // How many datagrams later a session has loaded, and then what it points to.
    constexpr std::size_t loading = 2;
    const auto found = by_peer_.find(peer);
    if (found == by_peer_.end()) [[unlikely]] {
        take_arrivals();
        take_datagram(peer, datagram);
        return;
    }
    arrivals_.push(peer, datagram, *found->second);
    if (const std::optional<PeerId> earlier = arrivals_.peer_before(loading)) {
        if (const auto loaded = by_peer_.find(*earlier); loaded != by_peer_.end()) {
            loaded->second->connection.prefetch_receiving();
        }
    }
    take_arrivals(2 * loading);
}

void SessionTable::take_arrivals(std::size_t kept) {
    arrivals_.drain(kept, [&](PeerId peer, Bytes datagram) { take_datagram(peer, datagram); });
}

void SessionTable::take_datagram(PeerId peer, Bytes datagram) {
    if (const auto found = by_peer_.find(peer); found != by_peer_.end()) [[likely]] {
        from_session(*found->second, datagram);
    } else if (pending_.contains(peer)) {
        from_pending(peer, datagram);
    } else {
        ++foreign_datagrams_;
    }
}

void SessionTable::from_pending(PeerId peer, Bytes datagram) {
    if (pending_.remind(peer, listening_.now())) {
        return;
    }
    const std::optional<Control> control = read_control(datagram);
    if (const Join* join = control ? std::get_if<Join>(&*control) : nullptr) {
        take_join(peer, *join);
    } else {
        ++foreign_datagrams_;
    }
}

bool SessionTable::charge(Session& session, base::Allowance& allowance, std::size_t amount,
                          const connection::Limit& limit) {
    for (; amount > 0; --amount) {
        if (!allowance.take(1, static_cast<double>(limit.value), now_, session.holdup.span())) {
            expel(session, limit.exceeded());
            return false;
        }
    }
    return true;
}

void SessionTable::from_session(Session& session, Bytes datagram) {
    // A queue on the path that empties bunches datagrams up by as much as it had delayed them.
    session.holdup.note(now_, std::min(session.connection.rate().round_trip(), settings_->timeout));
    const std::size_t limit = std::max(settings_->limits.max_datagrams_per_second,
                                       session.answered ? 0 : min_joining_rate);
    if (!charge(session, session.datagrams, 1, {limit, "ServerLimits::max_datagrams_per_second"})) {
        return;
    }
    if (!connection::is_control(datagram) && session.has_joined() && session.can_read) [[likely]] {
        take_packet(session, datagram);
    } else if (const std::optional<Control> control = read_control(datagram)) {
        take_control(session, *control);
    } else {
        session.connection.count_malformed();
    }
}

void SessionTable::take_control(Session& session, const Control& control) {
    const Join* join = std::get_if<Join>(&control);
    const SchemaRequest* request = std::get_if<SchemaRequest>(&control);
    if (const Farewell* farewell = std::get_if<Farewell>(&control)) {
        if (session.is_settled || farewell->reason.cause == Cause::closed) {
            remove(session, farewell->reason);
        }
    } else if (join == nullptr && request == nullptr) {
        session.connection.count_malformed();
    } else if (session.answered || (request != nullptr && !session.wants_schema())) {
        session.connection.count_stale();
    } else if (request != nullptr) {
        answers_.describe(session, *request);
    } else {
        if (session.wants_schema() && session.may_adapt && answers_.can_read(*join)) {
            session.can_read = true;
            session.heard = listening_.now();
        }
        answers_.answer(session);
    }
}

void SessionTable::take_packet(Session& session, Bytes datagram) {
    wire::BitReader in{datagram};
    const auto arrival = session.connection.open(in);
    if (!arrival) {
        return;
    }
    inputs_.parse(in, *catalog_, tick_, settings_->limits.max_driven_entities);
    if (!in.finished()) {
        session.connection.count_malformed();
        return;
    }

    session.heard = listening_.now();
    session.answered = true;
    session.resuming.reset();
    if (session.state == Session::State::interrupted) {
        session.state = Session::State::playing;
        roll_.report(session, Event::Kind::resumed);
    }
    if (inputs_.stamp) {
        const auto lead =
            static_cast<std::uint16_t>(stamp_of(static_cast<double>(tick_ + 1)) - *inputs_.stamp);
        if (!session.lead || static_cast<std::int16_t>(lead - *session.lead) > 0) {
            session.lead = lead;
        }
    }
    Result<> result = session.connection.accept(*arrival, datagram, 0, now_);
    if (result && !charge(session, session.messages, session.connection.inbox().take_begun(),
                          {settings_->limits.max_messages_per_second,
                           "ServerLimits::max_messages_per_second"})) {
        return;
    }
    result = result ? listener_->accepted(session, inputs_) : result;
    if (!result) {
        expel(session, result.error());
    }
}

Error SessionTable::full() const {
    return {Cause::server_full, "the server is full (ServerLimits::max_clients is " +
                                    std::to_string(settings_->limits.max_clients) + ")"};
}

void SessionTable::take_join(PeerId peer, const Join& join) {
    if (join.version != protocol_version) {
        pending_.turn_away(peer,
                           {Cause::version_mismatch, "the server speaks protocol version " +
                                                         std::to_string(protocol_version) +
                                                         ", and the client " +
                                                         std::to_string(join.version)},
                           listening_.now());
        return;
    }
    if (join.token && answers_.can_read(join) && (resume(peer, *join.token) || refer(peer, join))) {
        return;
    }
    if (join.resume_only && !has_stopped()) {
        // No farewell, so that the client tries again, perhaps with a new ticket.
        pending_.remove(peer);
        transport_->close(peer);
        return;
    }
    if (stopped_ || clients().size() >= settings_->limits.max_clients || ids_left() == 0) {
        pending_.turn_away(peer, stopped_.value_or(full()), listening_.now());
        return;
    }
    const ClientId id{++last_client_};
    Session& session = add(id);
    session.can_read = answers_.can_read(join);
    session.may_adapt = join.schema_hash == catalog_->hash ||
                        (settings_->allows_schema && settings_->allows_schema(join.schema_hash));
    session.ticket = join.ticket;
    attach(session, peer);
    if (settings_->manual_admission) {
        roll_.report(session, Event::Kind::join_requested);
        answers_.answer(session);
    } else {
        static_cast<void>(admit(id));
    }
}

Session& SessionTable::add(ClientId id) {
    const ServerLimits& limits = settings_->limits;
    Session& session =
        *(by_id_[id] = std::make_unique<Session>(
              id, connection::Connection::Settings{
                      world::TickRate{catalog_->tick_rate}.span_of(cadence_->ticks_per_snapshot),
                      server_ack_interval,
                      {{limits.max_message_bytes, "ServerLimits::max_message_bytes"},
                       {limits.max_queued_bytes, "ServerLimits::max_queued_bytes"}},
                      transport_->max_datagram(),
                      world::TickRate{catalog_->tick_rate}.span_of(1)}));
    sessions_.insert(std::ranges::upper_bound(sessions_, id, {}, &Session::id), &session);
    session.budget = settings_->budget;
    session.since = listening_.now();
    return session;
}

Session& SessionTable::expect(ClientId client) {
    if (Session* earlier = find(client)) {
        drop(*earlier);
    }
    Session& session = add(client);
    session.state = Session::State::interrupted;
    set_resident(session, false);
    session.can_read = session.may_adapt = true;
    session.viewer = listener_->joined(client);
    std::ranges::generate(session.token.secret, std::ref(entropy_));
    return session;
}

void SessionTable::drop(Session& session) {
    set_resident(session, false);
    remove(session, {});
}

bool SessionTable::refer(PeerId peer, const Join& join) {
    const std::optional<std::string> address = listener_->locate(join);
    if (address && address->empty()) {
        send_control(*transport_, peer, Wait{});
    } else if (address) {
        pending_.turn_away(peer, {Cause::moved, *address}, listening_.now());
    }
    return address || resume(peer, *join.token);
}

bool SessionTable::resume(PeerId peer, const ResumeToken& token) {
    for (std::size_t index = 0; index < expulsions_.size(); ++index) {
        if (expulsions_[index].token.matches(token)) {
            pending_.turn_away(peer, expulsions_[index].reason, listening_.now());
            return true;
        }
    }
    Session* session = find(token.client);
    // A redirect's token serves once. A client that misses the welcome is redirected anew.
    if (session == nullptr || !session->has_joined() ||
        !(session->token.matches(token) ||
          (session->is_resident && session->resuming && session->resuming->matches(token)))) {
        return false;
    }
    if (session->state == Session::State::playing) {
        interrupt(*session, {Cause::timed_out, "the client has made a new connection"});
    }
    detach(*session);
    attach(*session, peer);
    session->resuming = token;
    answers_.answer(*session);
    return true;
}

void SessionTable::attach(Session& session, PeerId peer) {
    pending_.remove(peer);
    by_peer_[peer] = &session;
    session.peer = peer;
    session.answered = false;
    session.last_sent = now_;
    session.holdup.note(now_);
    std::ranges::generate(session.token.secret, std::ref(entropy_));
}

void SessionTable::detach(Session& session) {
    if (const std::optional<PeerId> peer = std::exchange(session.peer, std::nullopt)) {
        by_peer_.erase(*peer);
        transport_->close(*peer);
    }
}

Result<> SessionTable::admit(ClientId client) {
    const Result<Session*> found = find_asking(client);
    if (!found) {
        return found.error();
    }
    Session& session = **found;
    if (clients().size() >= settings_->limits.max_clients) {
        expel(session, full());
        return full();
    }
    if (!session.may_adapt) {
        session.state = Session::State::mismatched;
        session.since = listening_.now();
        answers_.answer(session);
        return {};
    }
    session.heard = session.since = listening_.now();
    session.state = Session::State::playing;
    roll_.add(session);
    session.viewer = listener_->joined(session.id());
    roll_.report(session, Event::Kind::joined);
    session.ticket = std::vector<std::byte>{};
    answers_.answer(session);
    return {};
}

Result<> SessionTable::refuse(ClientId client, std::string reason) {
    const Result<Session*> session = find_asking(client);
    if (!session) {
        return session.error();
    }
    expel(**session, {Cause::refused, std::move(reason)});
    return {};
}

Result<Session*> SessionTable::find_asking(ClientId client) const {
    Session* session = find(client);
    if (session == nullptr || session->state != Session::State::asking) {
        return Error{Cause::unknown_client, "that client is not waiting to be admitted"};
    }
    return session;
}

void SessionTable::interrupt(Session& session, const Error& reason) {
    session.state = Session::State::interrupted;
    session.since = listening_.now();
    roll_.report(session, Event::Kind::interrupted, reason);
}

void SessionTable::expel(Session& session, const Error& reason) {
    if (const std::optional<PeerId> peer = std::exchange(session.peer, std::nullopt)) {
        by_peer_.erase(*peer);
        pending_.turn_away(*peer, reason, listening_.now());
    }
    if (session.has_joined()) {
        revoke(session.resuming.value_or(session.token), reason);
    }
    remove(session, reason);
}

void SessionTable::revoke(const ResumeToken& token, const Error& reason) {
    expulsions_.push(
        {token, reason, listening_.now() + settings_->timeout + settings_->resume_grace});
}

void SessionTable::remove(Session& session, const Error& reason) {
    const ClientId id = session.id();
    roll_.report(session, Event::Kind::disconnected, reason);
    detach(session);
    roll_.remove(session);
    if (session.has_joined()) {
        listener_->left(session);
    }
    std::erase(sessions_, &session);
    by_id_.erase(id);
}

void SessionTable::stop_admitting(const Error& reason) {
    stopped_ = stopped_.value_or(reason);
    for (std::size_t index = sessions_.size(); index-- > 0;) {
        if (!sessions_[index]->has_joined()) {
            expel(*sessions_[index], reason);
        }
    }
}

void SessionTable::stop(const Error& reason) {
    stop_admitting(reason);
    while (!sessions_.empty()) {
        expel(*sessions_.back(), reason);
    }
    transport_->flush();
}

Session* SessionTable::find(ClientId client) const {
    const auto found = by_id_.find(client);
    return found == by_id_.end() ? nullptr : found->second.get();
}

Session* SessionTable::find_resident(ClientId client) const {
    Session* session = find(client);
    return session != nullptr && session->is_resident ? session : nullptr;
}

Result<Session*> SessionTable::find_joined(ClientId client) const {
    Session* session = find(client);
    if (session == nullptr || !session->has_joined()) {
        return Error{Cause::unknown_client,
                     "client " + std::to_string(to_number(client)) + " has not joined"};
    }
    if (!session->is_resident) {
        return Error{Cause::unknown_client,
                     "client " + std::to_string(to_number(client)) + " is on another server"};
    }
    return session;
}

} // namespace entangle::server
