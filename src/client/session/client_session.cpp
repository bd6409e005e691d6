#include "client/session/client_session.hpp"

#include "schema/description.hpp"
#include "world/tick_rate.hpp"

namespace entangle::client {
namespace {

using namespace std::chrono_literals;

constexpr Duration join_interval = 100ms;
constexpr Duration retry_interval = 500ms;
/// Half of the rate that a server allows a client by default.
constexpr std::size_t max_packets_per_second = 1000;

} // namespace

void ClientSession::update(Time now) {
    now_ = now;
    if (is_handshaking() && next_attempt_ && now >= *next_attempt_) {
        start_attempt();
    }
    transport_->poll(now, *this);
    if (is_handshaking()) {
        continue_handshake();
    } else if (state_ == State::mismatched && now - last_heard_ > settings_->connect_timeout) {
        close({Cause::schema_mismatch, "the server's schema differs from this client's"});
    } else if (state_ == State::mismatched && now >= next_join_) {
        // Acknowledgements keep the server's schema coming.
        next_join_ = now + join_interval / 4;
        send({});
    } else if (state_ == State::connected && now - last_heard_ > settings_->timeout) {
        interrupt({Cause::timed_out, "the server has been silent for ClientSettings::timeout"});
    } else if (state_ == State::connected && connection_->exhausted()) {
        close({Cause::timed_out, "the server has stopped acknowledging what it is sent"});
    }
    transport_->flush();
}

void ClientSession::start_attempt() {
    if (settings_->ticket.size() + join_overhead > transport_->max_datagram()) {
        end({Cause::limit_exceeded, "ClientSettings::ticket is larger than the limit of " +
                                        std::to_string(transport_->max_datagram() - join_overhead) +
                                        " bytes"});
        return;
    }
    next_attempt_.reset();
    peer_.reset();
    last_heard_ = now_;
    transport_->connect();
}

/// Repeats the join until it is answered. When the transport's connection stays silent, a first
/// join gives up, and a resume makes another attempt.
void ClientSession::continue_handshake() {
    if (state_ == State::interrupted && now_ - interrupted_at_ > settings_->reconnect_for) {
        close({interruption_.cause,
               interruption_.message + ", and ClientSettings::reconnect_for has run out"});
    } else if (!next_attempt_ && now_ - last_heard_ > settings_->connect_timeout) {
        if (state_ == State::joining) {
            close({Cause::unreachable,
                   "the server did not answer within ClientSettings::connect_timeout"});
        }
        next_attempt_ = now_;
    } else if (peer_ && !next_attempt_ && now_ >= next_join_) {
        next_join_ = now_ + join_interval;
        const auto token = welcome_ ? std::optional{welcome_->token} : std::nullopt;
        send_control(
            *transport_, *peer_,
            Join{.schema_hash = catalog_->hash, .token = token, .ticket = settings_->ticket});
    }
}

void ClientSession::connected(PeerId peer) {
    if (state_ == State::closed) {
        transport_->close(peer);
        return;
    }
    peer_ = peer;
    last_heard_ = next_join_ = now_;
}

void ClientSession::disconnected(PeerId peer, const Error& reason) {
    if (state_ == State::closed || (peer_ && peer != *peer_)) {
        return;
    }
    peer_.reset();
    if (state_ == State::connected) {
        interrupt(reason);
    } else if (state_ == State::interrupted && reason.cause != Cause::bad_certificate) {
        next_attempt_ = now_ + retry_interval;
    } else {
        end(reason);
    }
}

void ClientSession::received(PeerId peer, Bytes datagram) {
    if (peer != peer_) {
        return;
    }
    if (connection::is_control(datagram)) {
        if (const std::optional<Control> control = read_control(datagram)) {
            take_control(*control);
        } else if (connection_) {
            connection_->count_malformed();
        }
    } else if (state_ == State::mismatched) {
        take_server_schema(datagram);
    } else if (state_ == State::connected && listener_->packet_received(datagram)) {
        last_heard_ = now_;
    }
}

void ClientSession::take_control(const Control& control) {
    if (const auto* farewell = std::get_if<Farewell>(&control)) {
        end(farewell->reason);
    } else if (!is_handshaking() || std::holds_alternative<Join>(control)) {
        if (connection_) {
            connection_->count_stale();
        }
    } else if (const auto* welcome = std::get_if<Welcome>(&control)) {
        take_welcome(*welcome);
    } else {
        // A `Wait`: the server's game has yet to decide.
        last_heard_ = now_;
    }
}

void ClientSession::take_welcome(const Welcome& welcome) {
    last_heard_ = now_;
    if (welcome.resumed && welcome_) {
        welcome_->token = welcome.token;
        state_ = State::connected;
        listener_->state_changed(Event::Kind::resumed, {});
        return;
    }
    const connection::Limit buffered{settings_->limits.max_buffered_bytes,
                                     "ClientLimits::max_buffered_bytes"};
    connection_.emplace(connection::Connection::Settings{
        world::TickRate{catalog_->tick_rate}.span_of(1), {}, {buffered, buffered}});
    marks_.clear();
    delivered_.clear();
    if (welcome.schema_hash != catalog_->hash) {
        state_ = State::mismatched;
        return;
    }
    state_ = State::connected;
    welcome_ = welcome;
    listener_->joined(welcome);
    synced_ = false;
    progress_ = 0;
}

/// The server's schema comes as one message. Once it is whole, the session closes with an error
/// that lists the differences.
void ClientSession::take_server_schema(Bytes datagram) {
    wire::BitReader in{datagram};
    const auto arrival = connection_->open(in);
    if (!arrival || !in.finished() || !connection_->accept(*arrival, datagram, 0, now_)) {
        return;
    }
    last_heard_ = now_;
    if (connection_->inbox().deliveries().empty()) {
        return;
    }
    wire::BitReader text{connection_->inbox().deliveries().front().bytes};
    const schema::Description theirs = schema::read_description(text);
    const schema::Description ours = schema::describe(*catalog_);
    const std::vector<std::string> found =
        schema::differences({&theirs, "on the server"}, {&ours, "on the client"});
    std::string message = "the schemas differ";
    message += found.empty() || text.failed() ? "" : ": " + schema::summarise(found);
    close({Cause::schema_mismatch, std::move(message)});
}

void ClientSession::take_progress(const SnapshotHeader& header) {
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

void ClientSession::take_outcomes() {
    connection_->take_outcomes([&](bool delivered) {
        if (delivered && marks_.front() != 0) {
            delivered_.push(marks_.front());
        }
        marks_.pop();
    });
}

void ClientSession::send(const wire::BitWriter& payload, std::uint64_t mark) {
    ENTANGLE_ASSERT(connection_, "a client sends packets only after a welcome");
    connection::Connection& connection = *connection_;
    take_outcomes();
    std::size_t budget = connection.stalled() ? 0 : connection.take_budget(0, now_);
    const std::size_t max_packets = max_packets_per_second / catalog_->tick_rate;
    // One packet always goes. More follow while messages wait and the budget allows.
    for (std::size_t count = 0;
         count == 0 || (count < max_packets && budget >= connection::min_budget &&
                        connection.outbox().has_unsent());
         ++count) {
        out_.clear();
        connection.begin_packet(out_, now_);
        // A long acknowledgement may crowd out the inputs, which the next packet repeats.
        const bool has_inputs = count == 0 && payload.size() > 0 &&
                                out_.size() + 1 + payload.size() <= max_datagram() * 8;
        const std::size_t used =
            out_.size() + 1 + (has_inputs ? payload.size() : empty_payload_bits);
        // Inputs are never held back, so they must not use up what messages may take.
        const std::size_t room =
            std::min(budget * 8 + (has_inputs ? payload.size() : 0), max_datagram() * 8);
        connection.outbox().write(out_, room - std::min(room, used), connection.next_sequence(),
                                  now_);
        if (has_inputs) {
            out_.append(payload.bytes(), 0, payload.size());
        } else {
            put_empty_payload(out_);
        }
        connection.end_packet(out_.bytes().size(), now_);
        marks_.push(has_inputs ? mark : 0);
        transport_->send(*peer_, out_.bytes());
        budget -= std::min(budget, out_.bytes().size());
    }
    if (connection.outbox().has_unsent()) {
        connection.rate().limited();
    }
    transport_->flush();
}

void ClientSession::interrupt(const Error& reason) {
    if (settings_->reconnect_for <= Duration{}) {
        close(reason);
        return;
    }
    state_ = State::interrupted;
    interruption_ = reason;
    interrupted_at_ = now_;
    next_attempt_ = now_;
    listener_->state_changed(Event::Kind::interrupted, reason);
}

void ClientSession::close(const Error& reason) {
    if (state_ != State::closed && peer_) {
        send_farewell(*transport_, *peer_, reason);
    }
    end(reason);
    transport_->flush();
}

void ClientSession::drain(const Error& reason, Duration /*patience*/) {
    close(reason);
}

void ClientSession::end(const Error& reason) {
    if (std::exchange(state_, State::closed) == State::closed) {
        return;
    }
    reason_ = reason;
    if (const std::optional<PeerId> peer = std::exchange(peer_, std::nullopt)) {
        transport_->close(*peer);
    }
    listener_->state_changed(Event::Kind::disconnected, reason_);
}

} // namespace entangle::client
