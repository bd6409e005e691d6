#include "game.hpp"

#include <entangle/mesh_testing.hpp>
#include <entangle/udp.hpp>

#include <thread>

namespace manual {

struct Damage {
    int points = 0;
};

void spawn_the_world(entangle::Server& server);
void move_players(entangle::Step& step);
void all_systems(entangle::Step& step);
bool is_shutting_down();

void serve_in_a_mesh(entt::registry& registry, const entangle::Schema& schema,
                     const std::string& name, const std::string& secret,
                     const std::string& public_host, const std::string& private_host) {
    auto nats = entangle::Coordinator::connect({.urls = {"nats://127.0.0.1:4222"}}).value();
    auto clients = entangle::UdpServer::listen({.host = "0.0.0.0",
                                                .port = 7777,
                                                .key_file = "server.pem",
                                                .max_handshakes = 1024,
                                                .max_handshakes_per_poll = 32})
                       .value();
    auto peers = entangle::UdpServer::listen({.host = private_host,
                                              .max_peer_datagrams_per_second = 100'000,
                                              .max_peer_bytes_per_second = 100'000'000})
                     .value();
    entangle::MeshSettings settings{.name = name,
                                    .secret = secret,
                                    .address = clients->address(public_host),
                                    .peer_address = peers->address(private_host),
                                    .grid = {.cell_size = 250, .columns = 16, .rows = 16},
                                    .ghost_distance = 110,
                                    .populate = spawn_the_world,
                                    .catch_up = move_players};
    entangle::Server server{registry, schema, *clients};
    entangle::Mesh mesh{server, std::move(nats), *peers, settings};
    while (mesh.state() != entangle::MeshState::ended) {
        server.update(std::chrono::steady_clock::now(), all_systems);
        if (is_shutting_down()) {
            mesh.drain();
        }
        std::this_thread::sleep_until(server.next_tick_time());
    }
}

void deal_damage(entangle::Server& server, entt::entity victim) {
    server.send(entangle::Recipients::authority_of(victim), Damage{10}).value();
}

void take_damage(entangle::Step& step) {
    for (const entangle::Event& event : step.server()->events()) {
        const std::optional<Damage> damage = event.message<Damage>();
        if (damage && event.entity != entt::null) {
            step.registry().get<Health>(event.entity).points -= damage->points;
        }
    }
}

bool survives_a_crash(const entangle::Schema& schema) {
    entangle::testing::MeshHarness world{schema};
    auto& first = world.add_server({.name = "first", .populate = spawn_the_world});
    auto& second = world.add_server({.name = "second", .populate = spawn_the_world});
    first.systems = second.systems = all_systems;
    auto& player = world.add_player(first);
    world.run(300);
    world.kill(first);
    return world.run_until([&] { return world.server_of(player.client.id()) == &second; });
}

entangle::NatsSettings three_nodes(const std::string& password) {
    return {.urls = {"tls://10.0.0.1:4222", "tls://10.0.0.2:4222", "tls://10.0.0.3:4222"},
            .replicas = 3,
            .user = "game",
            .password = password,
            .ca_file = "authority.pem"};
}

} // namespace manual
