#include "addons/mesh/support.hpp"

namespace entangle::test {

TwoServers::TwoServers(const Schema& schema, const ServerSettings& of_both, void (*systems)(Step&))
    : MeshHarness{schema},
      game_systems{systems},
      west{start(settings_of("west", {CellId{0}}), of_both)},
      east{start(settings_of("east", {CellId{1}, CellId{2}}), of_both)} {
    run_for(2s);
    EXPECT_TRUE(west.mesh.owns({50, 50}) && east.mesh.owns({150, 50}));
}

MeshSettings TwoServers::settings_of(const std::string& name, std::vector<CellId> cells) const {
    return {.name = name,
            .grid = {.columns = 2, .rows = 1, .room_cells = 1, .first_room = dungeon},
            .ghost_distance = 30,
            .cells = std::move(cells),
            .balances = false,
            .catch_up = game_systems};
}

Node& TwoServers::start(MeshSettings settings, ServerSettings of_server,
                        const std::optional<Schema>& schema) {
    of_server.on_warning = [this](std::string_view text) { warnings.emplace_back(text); };
    Node& node = add_server(std::move(settings), std::move(of_server), schema);
    node.systems = [this, &node](Step& step) {
        for (const Event& event : node.server.events()) {
            heard.push_back({node.name, event.kind, node.server.ref(event.entity),
                             event.message<Gift>().value_or(Gift{}).number});
        }
        game_systems(step);
    };
    return node;
}

NetRef TwoServers::drifter_on(Node& node, float x, float speed, int coins) {
    return node.server.ref(
        node.server.spawn_now(drifter, Position{{x, 50}}, Heading{{speed, 0}}, Purse{coins})
            .value());
}

Player& TwoServers::join(Node& node, float x) {
    Player& player = add_player(node, LinkFaults::symmetric(60ms));
    player.systems = game_systems;
    run_for(1s);
    const ClientId id = player.client.id();
    node.server.spawn(pawn, Position{{x, 50}}, Owner{id}, Viewpoint{id, 25}).value();
    run_for(2s);
    player.after_update = [this, &player] {
        for (const Event& event : player.client.events()) {
            if (event.kind != Event::Kind::component_changed) {
                client_events.push_back(event.kind);
            }
        }
    };
    return player;
}

void TwoServers::steer(Player& player, float direction) {
    player.client.set_input(player.client.find_own<Presses>(), Steer{{direction, 0}}).value();
}

void TwoServers::give(Node& from, NetRef to, std::uint32_t number) {
    from.server.send(Recipients::authority_of(to), Gift{.number = number}).value();
}

std::vector<std::uint32_t> TwoServers::gifts(Event::Kind kind) const {
    std::vector<std::uint32_t> numbers;
    for (const Heard& event : heard) {
        numbers.insert(numbers.end(), event.kind == kind ? 1 : 0, event.number);
    }
    return numbers;
}

} // namespace entangle::test
