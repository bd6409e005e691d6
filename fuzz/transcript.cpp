#include "transcript.hpp"

namespace fuzz {
namespace {

namespace protocol = entangle::protocol;

constexpr std::array mark{std::byte{0xC3}, std::byte{0x5A}, std::byte{0xA5}};
/// A move's first byte has 3 bits of action, 2 of peer and 3 of wait.
constexpr unsigned one_tick = 1U << 5U;

template <typename Kind>
std::optional<Kind> read_as(Bytes datagram) {
    const auto control = protocol::read_control(datagram);
    const Kind* kind = control ? std::get_if<Kind>(&*control) : nullptr;
    return kind != nullptr ? std::optional{*kind} : std::nullopt;
}

class TranscriptWriter {
public:
    explicit TranscriptWriter(Setup setup) : transcript{static_cast<std::byte>(setup.bits)} {}

    void add(Bytes datagram) {
        if (const auto join = read_as<protocol::Join>(datagram); join && join->token) {
            add(Move::Action::resume, {});
        } else {
            add(Move::Action::datagram, datagram);
        }
    }

    void end_tick() {
        if (last_head_ == 0) {
            add(Move::Action::idle, {});
        }
        transcript[std::exchange(last_head_, 0)] |= std::byte{one_tick};
    }

    Input transcript;

private:
    void add(Move::Action action, Bytes datagram) {
        last_head_ = transcript.size();
        transcript.push_back(static_cast<std::byte>(action));
        std::ranges::copy(datagram, std::back_inserter(transcript));
        std::ranges::copy(mark, std::back_inserter(transcript));
    }

    std::size_t last_head_ = 0;
};

Input record_session(Side fed, Setup setup, int ticks, const entangle::Schema& servers_schema) {
    TranscriptWriter writer{setup};
    entangle::MemoryNetwork network{setup.max_datagram()};
    const auto client_end = network.client();
    entangle::FaultyTransport link{*client_end, {}, setup.bits};
    entangle::FaultyTransport at_server{network.server()};
    entangle::FaultyTransport at_client{link, {}};
    (fed == Side::server ? at_server : at_client).faults().incoming.script = [&](Time, Bytes sent) {
        writer.add(sent);
        return Duration{};
    };
    ServerEnd server{at_server, setup, servers_schema};
    ClientEnd client{at_client, setup};
    for (int tick = 0; tick < ticks; ++tick) {
        const bool rough = tick > 3 && tick % 32 < 16 && setup.bits % 3 == 1;
        const bool blackout = tick >= 12 && tick < 22 && setup.bits % 3 == 2;
        link.faults() =
            entangle::LinkFaults::symmetric(rough ? 3 * tick_length : Duration{}, rough ? 0.2 : 0,
                                            rough ? tick_length : Duration{});
        link.faults().incoming.loss = blackout ? 1 : link.faults().incoming.loss;
        server.update(Time{tick * tick_length});
        client.update(Time{tick * tick_length});
        writer.end_tick();
    }
    return writer.transcript;
}

} // namespace

Move take_move(Bytes& transcript) {
    const unsigned head = take_byte(transcript);
    const auto end = std::ranges::search(transcript, mark);
    const unsigned wait = head / one_tick;
    const Move move{static_cast<Move::Action>(head & 7U), head >> 3U & 3U,
                    wait * wait * wait * tick_length, Bytes{transcript.begin(), end.begin()}};
    transcript = {end.end(), transcript.end()};
    return move;
}

std::vector<Input> record_sessions(Side fed) {
    std::vector<Input> sessions;
    sessions.reserve(32);
    for (unsigned bits = 0; bits < 32; ++bits) {
        sessions.push_back(record_session(fed, {bits}, bits < 8 ? 12 : 20 + static_cast<int>(bits),
                                          game_schema()));
    }
    sessions.push_back(record_session(fed, {}, 16, sim::make_schema(tick_rate + 1)));
    for (const unsigned bits : {0U, 3U, 9U, 12U, 24U, 33U}) {
        const auto prediction = bits % 2 == 0 ? sim::Prediction::finer : sim::Prediction::as_sent;
        const auto patch = bits < 10 ? sim::Patch::current : sim::Patch::ahead;
        if (fed == Side::client) {
            sessions.push_back(
                record_session(fed, {bits}, 40,
                               sim::make_schema(tick_rate, prediction, sim::Intervals::on, patch)));
        }
    }
    return sessions;
}

void ScriptedPeer::make(const Move& move) {
    using Action = Move::Action;
    end_->poll({}, *this);
    if (!peer_ || move.action == Action::reconnect || move.action == Action::resume) {
        end_->connect();
        end_->poll({}, *this);
    }
    if (peer_ && move.action == Action::datagram) {
        end_->send(*peer_, move.datagram);
    } else if (peer_ && move.action == Action::close) {
        end_->close(*peer_);
    } else if (welcome_ && move.action == Action::resume) {
        protocol::send_control(
            *end_, *peer_,
            protocol::Join{.schema_hash = welcome_->schema_hash,
                           .token = welcome_->token,
                           .ticket = {move.datagram.begin(), move.datagram.end()},
                           .signature = welcome_->signature});
    }
}

void ScriptedPeer::received(entangle::PeerId /*peer*/, Bytes datagram) {
    if (const auto welcome = read_as<protocol::Welcome>(datagram)) {
        welcome_ = welcome;
    }
}

} // namespace fuzz
