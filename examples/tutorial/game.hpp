#pragma once

#include <entangle/entangle.hpp>

#include <glm/common.hpp>
#include <glm/geometric.hpp>
#include <glm/vec2.hpp>

inline constexpr std::uint16_t port = 27015;
inline constexpr float field_size = 600;

struct Position {
    glm::vec2 value{};
};
struct Heading {
    glm::vec2 value{1, 0};
};
struct Player {
    int hits_taken = 0;
};
struct Bullet {};
struct Controls {
    glm::vec2 move{};
    bool fire = false;
};

enum class Kind : std::uint8_t { player, bullet };

inline entangle::Schema make_schema() {
    using entangle::precision, entangle::predicted_at, entangle::range;
    entangle::SchemaBuilder types;
    types.component<Position>(1, "Position")
        .field("value", &Position::value, precision(0.1F), predicted_at(precision(0.001F)))
        .predicted()
        .interpolated();
    types.component<Heading>(2, "Heading")
        .field("value", &Heading::value, precision(0.01F))
        .predicted();
    types.component<Player>(3, "Player").field("hits_taken", &Player::hits_taken);
    types.component<Bullet>(4, "Bullet");
    types.input<Controls>(1, "Controls")
        .field("move", &Controls::move, precision(1), range(-1, 1))
        .press("fire", &Controls::fire);
    types.archetype(Kind::player, "Player").updates<Position, Heading, Player>();
    types.archetype(Kind::bullet, "Bullet", {.lifetime = 60}).updates<Position, Heading, Bullet>();
    return types.build().value();
}

inline void move_players(entangle::Step& step) {
    for (auto [player, position, heading, controls] :
         step.view<Position, Heading, const Controls>().each()) {
        if (controls.move != glm::vec2{}) {
            heading.value = glm::normalize(controls.move);
            position.value += heading.value * 200.0F * step.dt();
            position.value = glm::clamp(position.value, 0.0F, field_size);
        }
        if (controls.fire) {
            step.spawn_for(player, Kind::bullet, position, heading).value();
        }
    }
}

inline void move_bullets(entangle::Step& step) {
    for (auto [bullet, position, heading] : step.view<Position, Heading, Bullet>().each()) {
        position.value += heading.value * 500.0F * step.dt();
    }
}

inline void resolve_hits(entangle::Step& step, const entangle::Server& server) {
    for (auto [bullet, position] : step.view<Position, Bullet>().each()) {
        for (auto [target, player] : step.view<Player>().each()) {
            const std::optional<Position> seen = step.as_seen_by<Position>(bullet, target);
            if (seen && glm::distance(seen->value, position.value) < 15 &&
                server.owner_of(target) != server.owner_of(bullet)) {
                ++player.hits_taken;
                step.despawn(bullet);
                break;
            }
        }
    }
}

inline void play(entangle::Step& step) {
    move_players(step);
    move_bullets(step);
    if (const entangle::Server* server = step.server()) {
        resolve_hits(step, *server);
    }
}

inline void greet_and_dismiss(entangle::Server& server) {
    for (const entangle::Event& event : server.events()) {
        if (event.kind == entangle::Event::Kind::joined) {
            const Position start{{80 * (to_number(event.client) % 7), field_size / 2}};
            server.spawn_now(Kind::player, start, entangle::Owner{event.client}).value();
        } else if (event.kind == entangle::Event::Kind::disconnected) {
            for (const entt::entity entity : server.owned_by(event.client)) {
                server.despawn(entity);
            }
        }
    }
}
