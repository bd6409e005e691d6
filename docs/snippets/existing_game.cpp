#include "game.hpp"

namespace porting {

using manual::Health;
using manual::Position;

struct Dead {};
struct Match {
    bool paused = false;
};

void think(entt::registry& registry, float dt);
void play_sound();
void draw(const Position& place);

void play(entangle::Step& step) {
    if (const Match* match = step.singleton<Match>(); match == nullptr || match->paused) {
        step.hold_lifetimes();
        return;
    }
    for (auto [entity, health] : step.view<Health>(entt::exclude<Dead>).each()) {
        health.points = std::min(health.points + 1, 100);
    }
    if (step.server() != nullptr) {
        think(step.registry(), step.dt());
    } else if (!step.replaying()) {
        play_sound();
    }
}

void frame(entangle::Client& client, entangle::Time& now, float dt) {
    now += entangle::from_seconds(dt);
    client.update(now, play);
    client.present(now);
    for (const entt::entity entity : client.registry().view<Position>()) {
        if (const Position* place = client.shown<Position>(entity)) {
            draw(*place);
        }
    }
}

} // namespace porting
