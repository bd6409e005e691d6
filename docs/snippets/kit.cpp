#include "game.hpp"

#include <entangle/kit.hpp>

namespace manual {

namespace kit = entangle::kit;

void describe_kit(entangle::SchemaBuilder& types) {
    types.component<Target>(1, "Target").field("entity", &Target::entity);
    kit::register_types(types).player.updates<Target>(); // The game's own component.
}

void build_level(entt::registry& registry) {
    const entt::entity floor = registry.create();
    registry.emplace<kit::Transform>(floor, glm::vec3{0, -1, 0});
    registry.emplace<kit::Collider>(floor, kit::Shape::box({100, 2, 100}));
}

entangle::Result<entangle::NetRef> add_player(entangle::Server& server, entangle::ClientId id) {
    return server.spawn(kit::player, kit::Transform{{0, 1, 0}}, entangle::Owner{id},
                        entangle::Viewpoint{id, 50});
}

entangle::Result<entangle::NetRef> add_crate(entangle::Server& server) {
    return server.spawn(kit::prop, kit::Transform{{3, 5, 0}});
}

void run_and_jump(entangle::Client& client, kit::Physics& physics, entt::entity self,
                  entangle::Time now) {
    if (const auto set = client.set_input(self, kit::Controls{.move = {1, 0}, .jump = true});
        !set) {
        report(set.error());
    }
    client.update(now, [&](entangle::Step& step) { physics.step(step); });
}

} // namespace manual
