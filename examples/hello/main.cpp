// A server and a client over encrypted UDP. The server throws a ball, and the client watches it.

#include <entangle/entangle.hpp>
#include <entangle/udp.hpp>

#include <glm/vec2.hpp>

#include <iostream>
#include <thread>

using namespace std::chrono_literals;

// Components are plain structs. Those that the schema does not list stay on their machine.
struct Position {
    glm::vec2 value{};
};
struct Velocity {
    glm::vec2 value{};
};

constexpr entangle::ArchetypeId ball{1};

entangle::Result<entangle::Schema> make_schema() {
    entangle::SchemaBuilder types;
    types.tick_rate(10);
    types.component<Position>(1, "Position")
        .field("value", &Position::value, entangle::precision(0.01F));
    types.archetype(ball, "Ball").updates<Position>();
    return types.build();
}

void fly(entangle::Step& step) {
    for (auto [entity, position, velocity] : step.view<Position, Velocity>().each()) {
        velocity.value.y -= 9.8F * step.dt();
        position.value += velocity.value * step.dt();
    }
}

int main() {
    const auto schema = make_schema().value();

    entt::registry server_world;
    const auto listener = entangle::UdpServer::listen({.host = "127.0.0.1"}).value();
    entangle::Server server{server_world, schema, *listener};

    entt::registry client_world;
    const auto socket = entangle::UdpClient::create({.port = listener->port()}).value();
    entangle::Client client{client_world, schema, *socket};

    while (client.state() != entangle::ClientState::disconnected) {
        std::this_thread::sleep_for(5ms);
        const auto now = std::chrono::steady_clock::now();

        server.update(now, fly);
        for (const entangle::Event& event : server.events()) {
            if (event.kind == entangle::Event::Kind::joined) {
                server.spawn(ball, Position{{0, 1}}, Velocity{{3, 4}}).value();
            }
        }

        client.update(now);
        for (const entangle::Event& event : client.events()) {
            if (event.kind == entangle::Event::Kind::component_changed && event.is<Position>()) {
                const glm::vec2 seen = client_world.get<Position>(event.entity).value;
                std::cout << "The client sees the ball at " << seen.x << ", " << seen.y << '\n';
                if (seen.y <= 0) {
                    return EXIT_SUCCESS;
                }
            }
        }
    }
    std::cerr << client.disconnect_reason().message << '\n';
    return EXIT_FAILURE;
}
