#include "game.hpp"

#include <entangle/testing.hpp>

#include <iostream>

using namespace std::chrono_literals;

int main() {
    entangle::testing::Harness game{make_schema()};
    const auto link = entangle::LinkFaults::symmetric(150ms, 0.05);
    auto& hunter = game.add_player(link);
    game.after_update = [&] { greet_and_dismiss(game.server); };
    game.run(60);
    auto& prey = game.add_player(link);
    game.systems = hunter.systems = prey.systems = play;
    game.run(120);

    // The later one starts further right. It runs off, and the other fires after it.
    prey.client.set_input(prey.client.find_own<Player>(), Controls{.move = {1, 0}}).value();
    game.run(30);
    hunter.client.set_input(hunter.client.find_own<Player>(), Controls{.fire = true}).value();
    game.run(120);

    const int hits = prey.registry.get<Player>(prey.client.find_own<Player>()).hits_taken;
    const auto rollbacks = prey.client.statistics().prediction.rollbacks;
    std::cout << hits << " hit, " << rollbacks << " rollbacks\n";
    return hits == 1 && rollbacks == 0 && game.converge() ? 0 : 1;
}
