// A server spawns a beacon and then moves it. Succeeds once a client has seen both states.

#include <entangle/entangle.hpp>

#ifdef OVER_UDP
#include <entangle/udp.hpp>
#else
#include <entangle/link.hpp>
#endif

#include <glm/vec3.hpp>

#include <cstdio>
#include <thread>

namespace {

using namespace std::chrono_literals;

struct Beacon {
    glm::vec3 position{};
    std::string name;

    bool operator==(const Beacon&) const = default;
};

constexpr entangle::ArchetypeId beacon_kind{1};

int replicate(entangle::Transport& server_end, entangle::Transport& client_end) {
    entangle::SchemaBuilder types;
    types.component<Beacon>(1, "Beacon")
        .field("position", &Beacon::position, entangle::precision(0.25F))
        .field("name", &Beacon::name, entangle::max_length(16));
    types.archetype(beacon_kind, "Beacon").updates<Beacon>();
    const auto schema = types.build().value();

    entt::registry server_world;
    entt::registry client_world;
    entangle::Server server{server_world, schema, server_end};
    entangle::Client client{client_world, schema, client_end};

    const Beacon first{{1, 2, 3}, "north"};
    const Beacon second{{-4.5F, 0.25F, 900}, "south"};
    server.spawn(beacon_kind, first).value();

    bool saw_first = false;
    for (entangle::Time now{}; now < entangle::Time{10s}; now += 5ms) {
        std::this_thread::sleep_for(5ms);
        server.update(now, [&](entangle::Step& step) {
            for (auto [entity, beacon] : step.view<Beacon>().each()) {
                beacon = saw_first ? second : first;
            }
        });
        client.update(now);
        // The library adds `Identity`, so its compiler and ours must agree on type ids.
        for (auto [entity, beacon, identity] :
             client_world.view<Beacon, entangle::Identity>().each()) {
            saw_first = saw_first || beacon == first;
            if (saw_first && beacon == second) {
                return EXIT_SUCCESS;
            }
        }
    }
    std::fprintf(stderr, "The client never saw the %s state. %s\n", saw_first ? "second" : "first",
                 client.disconnect_reason().message.c_str());
    return EXIT_FAILURE;
}

} // namespace

int main() {
#ifdef OVER_UDP
    const auto server = entangle::UdpServer::listen({.host = "127.0.0.1"}).value();
    const auto client =
        entangle::UdpClient::create(
            {.host = "127.0.0.1", .port = server->port(), .fingerprint = server->fingerprint()})
            .value();
    return replicate(*server, *client);
#else
    entangle::MemoryNetwork network;
    return replicate(network.server(), *network.client());
#endif
}
