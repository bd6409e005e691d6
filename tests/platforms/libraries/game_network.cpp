// Another shared library of the game, which runs Entangle on the types of the first.

#include "game_types.hpp"

#include <entangle/testing.hpp>

namespace game {

/// Returns what went wrong, or null.
GAME_EXPORT const char* replicate();

const char* replicate() {
    entangle::SchemaBuilder types;
    declare_types(types).updates<Name>().keeps_local<Mood>().in_role<Sound>(
        entangle::Role::simulated);
    bool warned = false;
    entangle::testing::Harness match{
        types.build().value(),
        {.server = {.on_warning = [&](std::string_view) { warned = true; }}}};
    entangle::testing::Harness::Player& player = match.add_player();
    match.systems = player.systems = play;
    int greeting = 0;
    match.after_update = [&] {
        for (const entangle::Event& event : match.server.events()) {
            greeting += event.message<Hello>().value_or(Hello{}).number;
        }
    };
    if (!match.converge()) {
        return "the client did not join";
    }

    entangle::Client& client = player.client;
    const entt::entity other = match.server.spawn_now(walker, Mood{}).value();
    const entangle::NetRef own =
        match.server.spawn(walker, Name{"own", other}, entangle::Owner{client.id()}).value();
    match.run(30);
    const entt::entity copy = client.resolve(own);
    if (!client.set_input(copy, Walk{1}) || !client.send(Hello{7})) {
        return "an input or a message was refused";
    }
    match.run(30);
    if (client.shown<Place>(copy) == nullptr || client.shown<Place>(copy)->x < 20 ||
        player.registry.get<Name>(copy).friend_of != client.resolve(match.server.ref(other))) {
        return "the state did not arrive";
    }
    if (player.registry.view<Sound>().size() != 2) {
        return "a component that both libraries gave a role is missing";
    }
    if (warned) {
        return "a component that one library keeps local was warned of";
    }
    return greeting == 7 ? nullptr : "the message did not arrive";
}

} // namespace game
