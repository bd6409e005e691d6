#include "game.hpp"

namespace manual {

void look_from(entt::registry& registry, entt::entity player, entangle::ClientId client) {
    registry.emplace<entangle::Viewpoint>(player, client, 100.0F);
}

entangle::Result<> enter(entangle::Server& server, entangle::ClientId client, entt::entity chest) {
    constexpr entangle::RoomId dungeon{7};
    server.registry().emplace<entangle::Rooms>(chest, std::vector{dungeon});
    return server.join_room(client, dungeon);
}

entangle::ServerSettings foggy_settings() {
    entangle::ServerSettings settings;
    settings.interest.axes = entangle::Axes::xz;
    settings.interest.predicate = in_line_of_sight;
    return settings;
}

} // namespace manual
