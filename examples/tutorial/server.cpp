#include "game.hpp"

#include <entangle/udp.hpp>

#include <thread>

int main() {
    entt::registry registry;
    const auto socket = entangle::UdpServer::listen({.port = port}).value();
    entangle::Server server{registry, make_schema(), *socket};
    for (;;) {
        server.update(std::chrono::steady_clock::now(), play);
        greet_and_dismiss(server);
        std::this_thread::sleep_until(server.next_tick_time());
    }
}
