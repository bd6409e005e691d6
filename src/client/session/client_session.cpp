#include "client/session/client_session.hpp"

#include "world/tick_rate.hpp"

namespace entangle::client {
namespace {

using namespace std::chrono_literals;

constexpr Duration join_interval = 100ms;
constexpr Duration retry_interval = 500ms;

} // namespace

ClientSession::ClientSession(Transport& transport, const Schema& schema,
                             const ClientSettings& settings, Listener& listener)
    : transport_{&transport},
      settings_{&settings},
      schemas_{schema, settings.limits},
      listener_{&listener},
      listening_{world::TickRate{schema.tick_rate()}.span_of(1)} {}

ClientSession::ClientSession(Transport& transport, const ClientSession& present,
                             const ResumeToken& token, const ClientSettings& settings,
                             Listener& listener)
    : transport_{&transport},
      settings_{&settings},
      schemas_{present.schemas_},
      listener_{&listener},
      invitation_{token},
      listening_{world::TickRate{present.tick_rate()}.span_of(1)} {}

void ClientSession::take_over(ClientSession& next) {
    ENTANGLE_ASSERT(next.state_ == State::connected && next.synced_ && state_ != State::closed,
                    "a live session changes over only to one that has the world");
    if (peer_) {
        transport_->close(*peer_);
        transport_->flush();
    }
    transport_ = next.transport_;
    peer_ = std::exchange(next.peer_, std::nullopt);
    welcome_ = next.welcome_;
    connection_ = std::move(next.connection_);
    sender_ = std::move(next.sender_);
    sender_->rebind(*connection_);
    interim_after_ = next.interim_after_;
    level_ = next.level_;
    level_since_ = next.level_since_;
    progress_ = 1;
    last_heard_ = listening_.now();
    next.state_ = State::closed;
    if (std::exchange(state_, State::connected) == State::interrupted) {
        listener_->state_changed(Event::Kind::resumed, {});
    }
    if (!std::exchange(synced_, true)) {
        listener_->state_changed(Event::Kind::synced, {});
    }
}

void ClientSession::update(Time now) {
    now_ = now;
    listening_.advance(now);
    if (is_handshaking() && next_attempt_ && now >= *next_attempt_) {
        start_attempt();
    }
    transport_->poll(now, *this);
    continue_draining();
    if (is_handshaking()) {
        continue_handshake();
    } else if (state_ == State::connected && silence() > settings_->timeout) {
        interrupt({Cause::timed_out, "the server has been silent for ClientSettings::timeout"});
    } else if (state_ == State::connected && connection_->exhausted()) {
        close({Cause::timed_out, "the server has stopped acknowledging what it is sent"});
    }
    transport_->flush();
}

bool ClientSession::ticket_fits() {
    const std::size_t limit = transport_->max_datagram() - join_overhead;
    if (settings_->ticket.size() > limit) {
        close({Cause::limit_exceeded, "ClientSettings::ticket is larger than the limit of " +
                                          std::to_string(limit) + " bytes"});
    }
    return state_ != State::closed;
}

void ClientSession::start_attempt() {
    if (!ticket_fits()) {
        return;
    }
    next_attempt_.reset();
    peer_.reset();
    offered_.reset();
    schemas_.pause();
    last_heard_ = listening_.now();
    transport_->disable_timeout();
    transport_->connect();
}

/// Repeats the join until it is answered. When the transport's connection stays silent, a first
/// join gives up, and a resume makes another attempt.
void ClientSession::continue_handshake() {
    if (state_ == State::interrupted &&
        listening_.now() - interrupted_at_ > settings_->reconnect_for) {
        close({interruption_.cause,
               interruption_.message + ", and ClientSettings::reconnect_for has run out"});
    } else if (!next_attempt_ && listening_.now() - last_heard_ > settings_->connect_timeout) {
        if (state_ == State::joining) {
            close({Cause::unreachable,
                   "the server did not answer within ClientSettings::connect_timeout"});
        }
        next_attempt_ = now_;
    } else if (peer_ && !next_attempt_ && now_ >= next_join_ && ticket_fits()) {
        send_join();
    }
}

void ClientSession::send_join() {
    // At a fixed interval, every join could meet the same periodic loss.
    next_join_ = now_ + join_interval + joins_sent_++ % 8 * 7ms;
    if (schemas_.is_fetching()) {
        send_control(*transport_, *peer_, schemas_.next_request());
        next_join_ += join_interval * schemas_.patience();
        return;
    }
    if (!offered_) {
        offered_ = settings_->ticket;
    }
    // A game that has withdrawn its ticket, or is leaving, has no use for a new session.
    const bool withdrawn = settings_->ticket.empty() && !joined_with_.empty();
    send_control(*transport_, *peer_,
                 Join{.schema_hash = schemas_.own().hash,
                      .token = welcome_ ? std::optional{welcome_->token} : invitation_,
                      .ticket = settings_->ticket,
                      .resume_only = withdrawn || drain_ || invitation_ || insists(),
                      .signature = schemas_.signature()});
}

void ClientSession::connected(PeerId peer) {
    if (state_ == State::closed) {
        transport_->close(peer);
        return;
    }
    peer_ = peer;
    last_heard_ = listening_.now();
    next_join_ = now_;
}

void ClientSession::disconnected(PeerId peer, const Error& reason) {
    if (state_ == State::closed || (peer_ && peer != *peer_)) {
        return;
    }
    peer_.reset();
    if (state_ == State::connected) {
        interrupt(reason);
    } else if (state_ == State::interrupted &&
               (reason.cause != Cause::bad_certificate || insists())) {
        next_attempt_ = now_ + retry_interval;
    } else {
        end(reason);
    }
}

void ClientSession::received(PeerId peer, Bytes datagram) {
    if (peer != peer_) {
        return;
    }
    if (is_interim(datagram)) {
        if (state_ == State::connected && take_interim(datagram)) {
            last_heard_ = listening_.now();
            sender_->heard();
        }
    } else if (connection::is_control(datagram)) {
        if (const std::optional<Control> control = read_control(datagram)) {
            take_control(*control);
        } else if (connection_) {
            connection_->count_malformed();
        }
    } else if (state_ == State::connected && listener_->packet_received(datagram)) {
        last_heard_ = listening_.now();
        sender_->heard();
    }
}

/// Returns whether the packet was accepted.
bool ClientSession::take_interim(Bytes datagram) {
    wire::BitReader in{datagram};
    in.skip(8);
    const auto arrival = connection_->open(in);
    if (!arrival) {
        return false;
    }
    const InterimHeader header = InterimHeader::read(in);
    const SnapshotNumber snapshot = arrival->echo.user_data + header.age;
    if (!in.finished() || snapshot < arrival->echo.user_data) {
        connection_->count_malformed();
        return false;
    }
    interim_after_ = std::max(interim_after_, snapshot);
    Result<> result = connection_->accept(*arrival, datagram, snapshot, now_);
    for (auto& inbox = connection_->inbox(); result && !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        const connection::Inbox::Delivery& delivery = inbox.deliveries().front();
        if (delivery.channel == connection::Channel::bulk) {
            result = Error{Cause::bad_data, "the server sent a large value outside a snapshot"};
        } else if (messages_ != nullptr) {
            result = messages_->receive(delivery.bytes);
        }
    }
    if (!result) {
        close(result.error());
    } else if (header.lead) {
        listener_->lead_reported(*header.lead);
    }
    return true;
}

void ClientSession::take_farewell(Error reason) {
    if (state_ == State::interrupted && reason.cause == Cause::refused && offered_) {
        if (*offered_ != settings_->ticket) {
            // The server has judged a ticket that the game has replaced since.
            transport_->close(*std::exchange(peer_, std::nullopt));
            next_attempt_ = now_;
            return;
        }
        if (!joined_with_.empty() && joined_with_ == settings_->ticket) {
            reason.message += " (the session was over, and the client asked to join afresh with "
                              "its old ticket; see Client::set_ticket)";
        }
    }
    if (state_ == State::interrupted && reason.cause == Cause::moved) {
        // The client's search of the mesh will be told the same.
        transport_->close(*std::exchange(peer_, std::nullopt));
        next_attempt_ = now_ + retry_interval;
        return;
    }
    end(reason);
}

void ClientSession::take_control(const Control& control) {
    if (const auto* farewell = std::get_if<Farewell>(&control)) {
        take_farewell(farewell->reason);
    } else if (!is_handshaking() || std::holds_alternative<Join>(control) ||
               std::holds_alternative<SchemaRequest>(control)) {
        if (connection_) {
            connection_->count_stale();
        }
    } else if (const auto* welcome = std::get_if<Welcome>(&control)) {
        take_welcome(*welcome);
    } else if (const auto* piece = std::get_if<SchemaPiece>(&control)) {
        take_piece(*piece);
    } else {
        // A `Wait`: the server's game has yet to decide.
        last_heard_ = listening_.now();
    }
}

void ClientSession::take_welcome(const Welcome& welcome) {
    last_heard_ = listening_.now();
    if (welcome.resumed && welcome_) {
        welcome_->token = welcome.token;
        state_ = State::connected;
        sender_->heard();
        listener_->state_changed(Event::Kind::resumed, {});
        return;
    }
    const Result<std::shared_ptr<mapping::Adaptation>> adaptation =
        schemas_.adaptation_for(welcome);
    if (!adaptation) {
        close(adaptation.error());
        return;
    }
    adaptation_ = *adaptation;
    const connection::Limit buffered{settings_->limits.max_buffered_bytes,
                                     "ClientLimits::max_buffered_bytes"};
    interim_after_ = 0;
    const Duration tick = world::TickRate{tick_rate()}.span_of(1);
    connection_.emplace(
        connection::Connection::Settings{tick, {}, {buffered, buffered}, max_datagram(), tick});
    sender_.emplace(*transport_, *connection_, welcome, tick_rate());
    joined_with_ = offered_.value_or(settings_->ticket);
    state_ = State::connected;
    welcome_ = welcome;
    listener_->joined(welcome);
    synced_ = false;
    progress_ = 0;
    level_ = level_since_ = 0;
}

void ClientSession::take_piece(const SchemaPiece& piece) {
    last_heard_ = listening_.now();
    const Result<bool> may_go_on = schemas_.take(piece);
    if (!may_go_on) {
        close(may_go_on.error());
    } else if (*may_go_on) {
        next_join_ = now_;
    }
}

void ClientSession::take_progress(const SnapshotHeader& header, protocol::SnapshotNumber snapshot) {
    if (header.level > level_) {
        level_ = header.level;
        level_since_ = snapshot;
        progress_ = 0;
        synced_ = false;
        listener_->state_changed(Event::Kind::level_started, {});
    }
    // An overtaken packet may tell of the level before.
    if (snapshot < level_since_) {
        return;
    }
    const float missing = header.remaining == 0 ? 0
                                                : static_cast<float>(header.remaining) /
                                                      static_cast<float>(header.total);
    progress_ = std::max(progress_, 1 - missing);
    if (header.remaining == 0 && !std::exchange(synced_, true)) {
        listener_->state_changed(Event::Kind::synced, {});
    }
}

ClientState ClientSession::client_state() const {
    switch (state_) {
    case State::connected:
        return synced_ ? ClientState::playing : ClientState::syncing;
    case State::interrupted:
        return ClientState::interrupted;
    case State::closed:
        return ClientState::disconnected;
    default:
        return ClientState::connecting;
    }
}

void ClientSession::send(const wire::BitWriter& payload, std::uint64_t mark) {
    ENTANGLE_ASSERT(sender_, "a client sends packets only after a welcome");
    sender_->send(*peer_, payload, mark, now_);
    transport_->flush();
}

void ClientSession::interrupt(const Error& reason) {
    if (settings_->reconnect_for <= Duration{}) {
        close(reason);
        return;
    }
    state_ = State::interrupted;
    interruption_ = reason;
    interrupted_at_ = listening_.now();
    next_attempt_ = now_;
    listener_->state_changed(Event::Kind::interrupted, reason);
}

void ClientSession::close(const Error& reason) {
    if (state_ == State::connected && peer_ && reason.cause == Cause::closed) {
        sender_->send_last(*peer_, now_);
    }
    if (state_ != State::closed && peer_) {
        send_farewell(*transport_, *peer_, reason);
    }
    end(reason);
    transport_->flush();
}

void ClientSession::drain(const Error& reason, Duration patience) {
    drain_ = {reason, now_, patience};
    continue_draining();
}

void ClientSession::continue_draining() {
    if (!drain_ || state_ == State::closed) {
        return;
    }
    const bool has_session = state_ == State::connected || state_ == State::interrupted;
    if (has_session) {
        sender_->take_outcomes();
    }
    if (!has_session || connection_->outbox().queued_reliable() == 0 ||
        now_ - drain_->since >= drain_->patience) {
        close(drain_->reason);
    }
}

void ClientSession::end(const Error& reason) {
    if (std::exchange(state_, State::closed) == State::closed) {
        return;
    }
    reason_ = reason;
    if (const std::optional<PeerId> peer = std::exchange(peer_, std::nullopt)) {
        transport_->close(*peer);
    }
    if (messages_ != nullptr) {
        messages_->deliver_all();
    }
    listener_->state_changed(Event::Kind::disconnected, reason_);
}

} // namespace entangle::client
