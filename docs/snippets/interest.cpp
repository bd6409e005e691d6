#include "game.hpp"

namespace manual {

void describe_position(entangle::SchemaBuilder& types) {
    types.component<Position>(1, "Position")
        .interest_position("value", &Position::value, entangle::precision(0.01F));
}

entangle::Result<> share_with_team(entangle::Server& server, entangle::ClientId client,
                                   entt::entity unit) {
    constexpr entangle::RoomId red_team{1};
    server.registry().emplace<entangle::RoomViewpoint>(unit, red_team, 12.0F);
    server.spawn(Kind::orders, entangle::Parent{unit}, entangle::Rooms{{red_team}}).value();
    return server.join_room(client, red_team);
}

void look_from(entt::registry& registry, entt::entity player, entangle::ClientId client) {
    registry.emplace<entangle::Viewpoint>(player, client, 100.0F);
}

entangle::Result<> enter(entangle::Server& server, entangle::ClientId client, entt::entity chest) {
    constexpr entangle::RoomId dungeon{7};
    server.registry().emplace<entangle::Rooms>(chest, std::vector{dungeon});
    return server.join_room(client, dungeon);
}

void set_ranges(entt::registry& registry, entt::entity tower, entt::entity tree) {
    registry.emplace<entangle::VisibleRange>(tower, 2000.0F);
    registry.emplace<entangle::VisibleRange>(tree, 200.0F);
}

entangle::Result<> descend(entangle::Server& server, entangle::ClientId client,
                           entangle::RoomId town, entangle::RoomId dungeon) {
    server.leave_room(client, town).value();
    server.join_room(client, dungeon).value();
    return server.start_level(client);
}

void ask_seldom(entangle::ServerSettings& settings) {
    settings.interest.remember_answers = true;
}

entangle::Result<> ask_again(entangle::Server& server, entt::entity thief,
                             entangle::ClientId client) {
    server.reconsider(thief);         // It has put on a cloak.
    return server.reconsider(client); // Its player has lit a torch.
}

entangle::ServerSettings foggy_settings() {
    entangle::ServerSettings settings;
    settings.interest.axes = entangle::Axes::xz;
    settings.interest.predicate = in_line_of_sight;
    return settings;
}

} // namespace manual
