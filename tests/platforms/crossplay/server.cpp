#include "game.hpp"

#include <entangle/udp.hpp>

#include <cstdio>

namespace crossplay {

bool serve(std::size_t clients) {
    const auto transport = entangle::UdpServer::listen({.host = "127.0.0.1"}).value();
    std::printf("%u %s\n", unsigned{transport->port()}, transport->fingerprint().c_str());
    std::fflush(stdout);
    entt::registry registry;
    // Ids and ticks that need more than 32 bits.
    entangle::Server server{
        registry,
        make_schema(),
        *transport,
        {.first_id = entangle::NetId{5'000'000'000}, .start_tick = entangle::Tick{6'000'000'000}}};
    entt::entity last = entt::null;
    for (std::size_t count = 0; count < exhibits; ++count) {
        last = server.spawn_now(Kind::exhibit, Neighbour{last}).value();
    }

    std::size_t inputs = 0;
    std::size_t mismatches = 0;
    const auto systems = [&](entangle::Step& step) {
        play(step);
        auto seed = static_cast<std::uint32_t>(step.tick());
        step.view<Sample>().each([&](Sample& sample) { sample = sample_for(seed += 1000); });
        for (const auto [entity, echo] : step.view<const Echo>().each()) {
            inputs += echo.seed != 0 ? 1U : 0U;
            mismatches += echo.seed != 0 && !is_sound(echo) ? 1U : 0U;
        }
    };
    std::size_t letters = 0;
    std::size_t left = 0;
    const bool ended = run_until([&](entangle::Time now) {
        server.update(now, systems);
        for (const entangle::Event& event : server.events()) {
            left += event.kind == entangle::Event::Kind::disconnected ? 1U : 0U;
            if (const std::optional<Letter> letter = event.message<Letter>()) {
                ++letters;
                mismatches += is_sound(*letter) && server.send(event.client, *letter) ? 0U : 1U;
            }
        }
        // The clients start checking once they have a planet, so all play at the same time.
        if (server.clients().size() == clients && server.entities(Kind::planet).empty()) {
            for (const entangle::ClientId client : server.clients()) {
                server.spawn_now(Kind::planet, entangle::Owner{client}).value();
            }
        }
        return left == clients;
    });
    std::fprintf(stderr, "server: %zu clients, %zu inputs, %zu messages, %zu mismatches\n", left,
                 inputs, letters, mismatches);
    return ended && mismatches == 0 && inputs > 0 && letters == clients * wanted_letters;
}

} // namespace crossplay
