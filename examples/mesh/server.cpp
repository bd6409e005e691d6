#include "server.hpp"

#include "game.hpp"

#include <entangle/inspector.hpp>
#include <entangle/mesh.hpp>
#include <entangle/udp.hpp>

#include <nlohmann/json.hpp>

#include <csignal>
#include <iostream>
#include <thread>

namespace coins {
namespace {

using namespace entangle;
using namespace std::chrono_literals;

volatile std::sig_atomic_t is_draining = 0;
volatile std::sig_atomic_t is_resting = 0;

nlohmann::json describe(const Server& server, const Mesh& mesh) {
    const MeshStatus status = mesh.status();
    const auto own = std::ranges::find(status.members, status.name, &MeshStatus::Member::name);
    const MeshStatus::Member member = own != status.members.end() ? *own : MeshStatus::Member{};
    nlohmann::json report{{"state", to_string(status.state)},
                          {"cells", member.cells},
                          {"load", member.load},
                          {"clients", server.clients().size()},
                          {"entities", status.entities},
                          {"ghosts", status.ghosts},
                          {"handoffs", status.handoffs_in},
                          {"unconfirmed", status.unconfirmed}};
    if (is_resting != 0) {
        nlohmann::json& world = report["world"] = nlohmann::json::array();
        for (const auto [entity, identity, position, purse] :
             server.registry()
                 .view<const Identity, const Position, const Purse, const Active>()
                 .each()) {
            world.push_back({identity.ref.id, identity.archetype.value, position.value.x,
                             position.value.y, purse.coins});
        }
    }
    return report;
}

} // namespace

int serve(const ServerOptions& options) {
    std::signal(SIGTERM, [](int) { is_draining = 1; });
    std::signal(SIGUSR1, [](int) { is_resting = 1; });
    const char* secret =
        std::getenv("MESH_SECRET"); // NOLINT(concurrency-mt-unsafe): no thread yet.
    auto nats = Coordinator::connect({.urls = {options.nats_url}});
    const auto clients = UdpServer::listen({.port = options.port, .key_file = options.key_file});
    const auto peers = UdpServer::listen(
        {.max_peer_datagrams_per_second = 100'000, .max_peer_bytes_per_second = 100'000'000});
    if (!nats || !clients || !peers) {
        std::cerr << (!nats      ? nats.error()
                      : !clients ? clients.error()
                                 : peers.error())
                         .message
                  << '\n';
        return EXIT_FAILURE;
    }

    entt::registry registry;
    Economy economy;
    Server server{registry, make_schema(), **clients};
    Mesh mesh{server,
              *std::move(nats),
              **peers,
              {.name = options.name,
               .secret = secret != nullptr ? secret : "",
               .address = (*clients)->address("127.0.0.1"),
               .peer_address = (*peers)->address("127.0.0.1"),
               .grid = {.cell_size = side / 8, .columns = 8, .rows = 8},
               .ghost_distance = 55,
               .populate = [&](Server& first) { economy.populate(first); },
               .catch_up = [&](Step& step) { economy.move(step); }}};
    const auto inspector =
        options.inspector ? Inspector::open(server, {.port = *options.inspector}) : Error{};

    std::vector<ClientId> arrived;
    for (Time next_report{}; mesh.state() != MeshState::ended;) {
        const Time now = std::chrono::steady_clock::now();
        economy.is_resting = is_resting != 0;
        server.update(now, [&](Step& step) { economy.run(step); });
        economy.take_events(server);
        if (is_draining != 0) {
            mesh.drain();
        }
        for (const Event& event : server.events()) {
            arrived.insert(arrived.end(), event.kind == Event::Kind::arrived ? 1 : 0, event.client);
        }
        if (now >= next_report) {
            next_report = now + 200ms;
            nlohmann::json report = describe(server, mesh);
            report.update({{"port", (*clients)->port()},
                           {"inspector", inspector ? inspector->port() : 0},
                           {"arrived", std::exchange(arrived, {})}});
            std::cout << report << std::endl; // NOLINT(performance-avoid-endl): it is read at once.
        }
        std::this_thread::sleep_until(server.next_tick_time());
    }
    return mesh.error().message.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace coins
