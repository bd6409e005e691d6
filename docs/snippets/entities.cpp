#include "game.hpp"

namespace manual {

void launch(entangle::Server& server, glm::vec3 muzzle, entt::entity victim) {
    const auto rocket = server.spawn(Kind::rocket, Position{muzzle}, Target{victim});
    if (!rocket) {
        report(rocket.error());
    }
}

void welcome(entangle::Server& server, const entangle::Event& event) {
    if (event.kind == entangle::Event::Kind::joined) {
        const entt::entity player =
            server.spawn_now(Kind::player, entangle::Owner{event.client}).value();
        server.registry().get<Health>(player).points = 150;
    }
}

void mourn(const entangle::Client& client) {
    for (const entangle::Event& event : client.events()) {
        if (event.kind == entangle::Event::Kind::despawned) {
            if (const auto* last = client.registry().try_get<Position>(event.entity)) {
                explode(last->value);
            }
        }
    }
}

void build_tank(entangle::Server& server) {
    server.spawn_prefab([](entangle::Prefab& prefab) {
        const entt::entity hull = prefab.add(Kind::tank);
        prefab.add(Kind::turret, entangle::Parent{hull}, entangle::Group{hull});
    });
}

void hand_over(entangle::Server& here, entangle::Server& there, entt::entity player) {
    const auto family = here.family(std::array{player}).value();
    const auto saved = here.export_entities(family);
    if (saved && there.adopt(*saved)) {
        for (const entt::entity entity : family) {
            here.despawn(entity);
        }
    }
}

} // namespace manual
