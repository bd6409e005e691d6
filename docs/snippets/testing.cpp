#include <entangle/testing.hpp>

namespace testing_page {

using namespace std::chrono_literals;

bool rocket_arrives(const entangle::Schema& schema, entangle::ArchetypeId rocket,
                    void (*systems)(entangle::Step&)) {
    entangle::testing::Harness game{schema, {.seed = 7}};
    game.systems = systems;
    auto& player = game.add_player(entangle::LinkFaults::symmetric(150ms, 0.2)); // 20% loss

    const entangle::NetRef ref = *game.server.spawn(rocket);
    game.run(60); // ticks

    game.systems = {}; // let the world stand still
    const entangle::testing::Comparison result = game.converge();
    return result && player.registry.valid(player.client.resolve(ref));
}

} // namespace testing_page
