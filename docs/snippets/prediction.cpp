#include "game.hpp"

namespace manual {

void describe_movement(entangle::SchemaBuilder& types) {
    types.component<Position>(1, "Position")
        .field("value", &Position::value, entangle::precision(0.01F),
               entangle::predicted_at(entangle::precision(0.0001F)))
        .predicted()
        .interpolated();
    types.input<Controls>(1, "Controls")
        .field("move", &Controls::move, entangle::precision(0.01F), entangle::range(-1, 1))
        .press("fire", &Controls::fire);
}

struct Gun {
    float aim = 0;
    bool fire = false;
};

struct Hand {
    glm::vec3 offset{};
};

void describe_extras(entangle::SchemaBuilder& types) {
    types.input<Gun>(2, "Gun")
        .field("aim", &Gun::aim, entangle::angle(14))
        .press("fire", &Gun::fire)
        .latching(&Gun::aim);
    types.component<Hand>(2, "Hand")
        .field("offset", &Hand::offset, entangle::precision(0.001F), entangle::range(-1, 1))
        .interpolated()
        .written_by_owner(3);
}

void slow_down(entangle::Server& server) {
    server.set_time_scale(0.25F).value();
}

void move_players(entangle::Step& step) {
    for (auto [player, position, controls] : step.view<Position, Controls>().each()) {
        position.value += controls.move * 5.0F * step.dt();
    }
}

void frame(entangle::Client& client, Controls controls, entangle::Time now) {
    if (const entt::entity me = client.find_own<Health>(); me != entt::null) {
        client.set_input(me, controls).value();
    }
    client.update(now, move_players);
    client.present(now);
    for (auto [entity, shown] : client.registry().view<entangle::Presented<Position>>().each()) {
        draw(shown->value);
    }
}

entangle::Result<> fire(entangle::Step& step, entt::entity player, Position muzzle) {
    return step.spawn_for(player, Kind::rocket, muzzle);
}

void shoot(entangle::Step& step, entt::entity shooter) {
    if (step.server() == nullptr) {
        return;
    }
    for (auto [target, health] : step.view<Health>().each()) {
        const std::optional<Position> seen = step.as_seen_by<Position>(shooter, target);
        if (seen && is_in_crosshair(shooter, seen->value)) {
            health.points -= 10;
        }
    }
}

} // namespace manual
