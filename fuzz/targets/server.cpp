// A server, fed by up to four peers from before their join on. An honest client may look on, and
// must not suffer.

#include "report.hpp"
#include "transcript.hpp"

namespace fuzz {
namespace {

/// Joins before the peers do, and must then get every send.
class Bystander {
public:
    explicit Bystander(entangle::MemoryNetwork& network) : plug_{network.client()} {}

    void update(Time now, const entangle::Server& server) {
        client_.update(now);
        if (client_.state() == entangle::ClientState::connecting) {
            return;
        }
        if (client_.statistics().connection.datagrams_malformed != 0 ||
            client_.disconnect_reason().cause != entangle::Cause{} ||
            server.tick() - client_.server_tick() > 2) {
            sim::fail(sim::promise::hostile_peers, "a peer has harmed another client: {}",
                      client_.disconnect_reason().message);
        }
    }

private:
    std::unique_ptr<entangle::Transport> plug_;
    entt::registry registry_;
    entangle::Client client_{registry_, game_schema(), *plug_, {.ticket = {std::byte{1}}}};
};

bool feed_server(Bytes input) {
    const Setup setup{take_byte(input)};
    entangle::MemoryNetwork network{setup.max_datagram()};
    const std::array client_ends{network.client(), network.client(), network.client(),
                                 network.client()};
    std::array peers{ScriptedPeer{*client_ends[0]}, ScriptedPeer{*client_ends[1]},
                     ScriptedPeer{*client_ends[2]}, ScriptedPeer{*client_ends[3]}};
    ServerEnd end{network.server(), setup};
    std::optional<Bystander> bystander;
    Time now{};
    const auto pass = [&](Duration span) {
        // An honest client is never silent for long.
        span = bystander ? tick_length : span;
        end.update(now += span);
        if (bystander) {
            bystander->update(now, end.server);
        }
    };
    if (setup.has_bystander()) {
        bystander.emplace(network);
        bystander->update(now, end.server);
        for (int tick = 0; tick < 4; ++tick) {
            pass(tick_length);
        }
    }

    bool understood = false;
    while (!input.empty()) {
        const Move move = take_move(input);
        peers.at(move.peer_index).make(move);
        if (move.wait > Duration{}) {
            pass(move.wait);
        }
        if (const auto first = end.server.statistics(entangle::ClientId{1})) {
            // A client that was refused has sent no packet, and only a needless request for the
            // schema.
            const entangle::ConnectionStatistics& seen = first->connection;
            understood =
                seen.datagrams_received + seen.datagrams_stale > 0 && seen.datagrams_malformed == 0;
        }
    }
    return understood;
}

const bool server_added =
    add_target("server", {feed_server, [] { return record_sessions(Side::server); }});

} // namespace
} // namespace fuzz
