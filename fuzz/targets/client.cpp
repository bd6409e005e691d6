// A client that predicts and presents, fed by its server from before the join on.

#include "report.hpp"
#include "transcript.hpp"

namespace fuzz {
namespace {

void check_entities(const ClientEnd& end) {
    for (const auto [entity, link] : end.registry.view<const sim::Link>().each()) {
        if (link.target != entt::null && !end.registry.valid(link.target)) {
            sim::fail(sim::promise::hostile_peers,
                      "a component names an entity that does not exist");
        }
    }
    for (const entt::entity entity : end.registry.view<const entangle::Identity>()) {
        if (const entangle::NetRef ref = end.client.ref(entity);
            ref && end.client.resolve(ref) != entity) {
            sim::fail(sim::promise::hostile_peers, "entity {} does not resolve to itself",
                      sim::name(ref));
        }
    }
}

bool feed_client(Bytes input) {
    const Setup setup{take_byte(input)};
    entangle::MemoryNetwork network{setup.max_datagram()};
    const auto client_end = network.client();
    ScriptedPeer server{network.server()};
    ClientEnd end{*client_end, setup};
    const entt::entity local = end.registry.create();
    end.registry.emplace<sim::Origin>(local, 7U);

    for (Time now{}; !input.empty();) {
        const Move move = take_move(input);
        server.make(move);
        if (move.wait > Duration{}) {
            end.update(now);
            now += move.wait;
            check_entities(end);
        }
    }
    if (!end.registry.valid(local) || end.registry.get<sim::Origin>(local).value != 7) {
        sim::fail(sim::promise::hostile_peers, "the server has touched a local entity");
    }
    return end.client.statistics().connection.datagrams_malformed == 0 &&
           (end.client.state() == entangle::ClientState::playing ||
            end.client.disconnect_reason().message.starts_with("the schemas differ: "));
}

const bool client_added =
    add_target("client", {feed_client, [] { return record_sessions(Side::client); }});

} // namespace
} // namespace fuzz
