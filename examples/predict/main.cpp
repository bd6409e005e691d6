// Two players on a bad link. The runner sees itself move at once; the watcher sees it smoothly.

#include <entangle/testing.hpp>

#include <cmath>
#include <cstdio>

using namespace std::chrono_literals;

struct Position {
    float x = 0;
};
struct Stick {
    float tilt = 0;
};

constexpr entangle::ArchetypeId pawn{1};

entangle::Result<entangle::Schema> make_schema() {
    entangle::SchemaBuilder types;
    types.component<Position>(1, "Position")
        .field("x", &Position::x, entangle::precision(0.01F),
               entangle::predicted_at(entangle::precision(0.0001F)))
        .predicted()     // Its owner runs ahead of the server.
        .interpolated(); // Clients get a Presented<Position> to draw.
    types.input<Stick>(1, "Stick")
        .field("tilt", &Stick::tilt, entangle::precision(0.01F), entangle::range(-1, 1));
    types.archetype(pawn, "Pawn").updates<Position>();
    return types.build();
}

// Written once. The server runs it on all pawns, and a client on its own.
void run(entangle::Step& step) {
    for (auto [entity, stick, position] : step.view<const Stick, Position>().each()) {
        position.x += stick.tilt * 6 * step.dt();
    }
}

float drawn_x(const entangle::Client& client, entangle::NetRef ref) {
    return client.registry().get<entangle::Presented<Position>>(client.resolve(ref)).value.x;
}

int main() {
    const auto schema = make_schema();
    if (!schema) {
        std::puts(schema.error().message.c_str());
        return EXIT_FAILURE;
    }

    // The harness stands in for the main loops, in virtual time. It calls each side's `update`,
    // and each client's `present`, and puts a FaultyTransport between them.
    entangle::testing::Harness game{*schema};
    const auto link = entangle::LinkFaults::symmetric(150ms, 0.05, 20ms);
    auto& runner = game.add_player(link);
    auto& watcher = game.add_player(link);
    game.systems = runner.systems = run;
    game.run(120);

    const entangle::NetRef hero = *game.server.spawn(pawn, entangle::Owner{runner.client.id()});
    game.run(60);

    std::puts("  ms  runner  server  watcher");
    float on_server = 0;
    for (int ms = 0; ms <= 1200; ms += 50) {
        on_server = game.registry.get<Position>(game.server.resolve(hero)).x;
        std::printf("%4d  %6.2f  %6.2f  %7.2f\n", ms, drawn_x(runner.client, hero), on_server,
                    drawn_x(watcher.client, hero));

        const Stick stick{ms < 500 ? 1.0F : 0.0F};
        if (!runner.client.set_input(runner.client.resolve(hero), stick)) {
            return EXIT_FAILURE;
        }
        game.run(3);
    }

    const bool agreed = std::abs(drawn_x(runner.client, hero) - on_server) < 0.01F &&
                        std::abs(drawn_x(watcher.client, hero) - on_server) < 0.01F;
    return on_server > 0 && agreed ? EXIT_SUCCESS : EXIT_FAILURE;
}
