// A survival world: what each thing costs to send, and from how far it is seen.

#include <entangle/testing.hpp>

#include <glm/vec2.hpp>

#include <cstdio>
#include <map>
#include <variant>

using namespace std::chrono_literals;
using entangle::max_length, entangle::max_size, entangle::VisibleRange;

struct Position {
    glm::vec2 value{};
};
struct Tool {
    std::uint8_t wear = 0;
};
struct Stack {
    std::uint16_t item = 0;
    std::uint8_t count = 0;
};
struct Chest {
    std::vector<std::variant<std::monostate, Tool, Stack>> slots;
    std::map<std::string, bool> may_open;
};
struct Voxels {
    std::array<std::uint8_t, std::size_t{32} * 32 * 32> cells{};
};

enum class Kind : std::uint8_t { scenery = 1, deer, chest, chunk };

entangle::Result<entangle::Schema> make_schema() {
    entangle::SchemaBuilder types;
    types.component<Position>(1, "Position")
        .interest_position("value", &Position::value, entangle::precision(0.01F))
        .interpolated();
    types.structure<Tool>("Tool").field("wear", &Tool::wear);
    types.structure<Stack>("Stack").field("item", &Stack::item).field("count", &Stack::count);
    types.component<Chest>(2, "Chest")
        .field("slots", &Chest::slots, max_size(200))
        .field("may_open", &Chest::may_open, max_size(32), max_length(24));
    types.component<Voxels>(3, "Voxels").field("cells", &Voxels::cells);

    types.archetype(Kind::scenery, "Scenery").updates<Position>();
    types.archetype(Kind::chest, "Chest").updates<Position, Chest>();
    types.archetype(Kind::chunk, "Chunk").updates<Position, Voxels>();
    types.archetype(Kind::deer, "Deer")
        .updates<Position>()
        .send_interval(3, 100) // Beyond 100 m, in every third send.
        .send_interval(10, 300);
    return types.build();
}

int main() {
    const auto schema = make_schema();
    if (!schema) {
        std::puts(schema.error().message.c_str());
        return EXIT_FAILURE;
    }
    entangle::testing::Harness game{*schema};
    const entangle::Client& client = game.add_player(entangle::LinkFaults::symmetric(100ms)).client;
    game.run(60);

    const auto spawn = [&](Kind kind, float x, auto... more) {
        return *game.server.spawn_now(kind, Position{{x, 0}}, more...);
    };
    spawn(Kind::scenery, 0, entangle::Viewpoint{client.id(), 500});
    const entt::entity tower = spawn(Kind::scenery, 1500, VisibleRange{2000});
    const entt::entity tree = spawn(Kind::scenery, 300, VisibleRange{200});
    Chest& chest = game.registry.get<Chest>(spawn(Kind::chest, 5, VisibleRange{20}));
    chest.slots.assign(200, Stack{7, 64});
    const entt::entity deer = spawn(Kind::deer, 0);
    game.run(60);

    // Plain writes are enough. Each line shows the bytes that one adds to a second at rest.
    const auto bytes_of = [&](const auto& each_tick) {
        const std::uint64_t before = game.server.statistics().bytes_sent;
        for (int tick = 0; tick < 60; ++tick, game.run()) {
            each_tick(tick);
        }
        return static_cast<int>(game.server.statistics().bytes_sent - before);
    };
    const int at_rest = bytes_of([](int) {});
    const auto show = [&](const char* deed, const auto& change) {
        const int bytes = bytes_of([&](int tick) { tick == 0 ? void(change()) : void(); });
        std::printf("%-28s %4d bytes\n", deed, bytes - at_rest);
    };
    show("a slot of 200 changes", [&] { chest.slots[50] = Tool{99}; });
    show("a slot is taken out", [&] { chest.slots.erase(chest.slots.begin() + 20); });
    show("a name is added to a map", [&] { chest.may_open["Robin"] = true; });
    Voxels* ground = nullptr;
    show("a half-full chunk spawns", [&] {
        ground = &game.registry.get<Voxels>(spawn(Kind::chunk, 16));
        std::fill_n(ground->cells.begin(), ground->cells.size() / 2, 1);
    });
    show("a voxel is dug", [&] { ground->cells[1234] = 0; });
    for (const float distance : {50.0F, 400.0F}) {
        const auto run = [&](int tick) {
            game.registry.get<Position>(deer).value = {distance, tick * tick % 97};
        };
        bytes_of(run);
        std::printf("a deer runs at %3.0f m         %4d bytes\n", static_cast<double>(distance),
                    bytes_of(run) - at_rest);
    }

    const bool is_right =
        game.server.sees(client.id(), tower) && !game.server.sees(client.id(), tree);
    std::puts(is_right ? "The tower at 1,500 m is seen, and the tree at 300 m is not."
                       : "Wrong view.");
    return is_right && game.converge() ? EXIT_SUCCESS : EXIT_FAILURE;
}
