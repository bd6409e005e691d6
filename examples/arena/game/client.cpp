#include "game/client.hpp"

#include "game/level.hpp"

namespace arena {

namespace {

entangle::Schema client_schema() {
    entangle::SchemaBuilder types = shared_types();
    types.local_archetype(Kind::decal, "Decal", {.lifetime = 20 * tick_rate});
    types.local_archetype(Kind::blast, "Blast", {.lifetime = tick_rate / 2});
    types.local_archetype(Kind::beam, "Beam", {.lifetime = tick_rate / 2});
    return require(types.build());
}

} // namespace

GameClient::GameClient(entangle::Transport& transport)
    : client_{registry_,
              client_schema(),
              transport,
              {.reconnect_for = std::chrono::seconds{10},
               .smoothing = {.max_predicted_nearby = max_predicted_nearby}}} {
    build_level(registry_);
}

void GameClient::update(Time now) {
    now_ = now;
    client_.update(now, [this](entangle::Step& step) { play_tick(step, physics_, *this); });
    for (const entangle::Event& event : client_.events()) {
        if (event.kind == entangle::Event::Kind::joined) {
            // After a seek, or a join afresh, the marks of another time would linger.
            for (const entt::entity decal : client_.entities(Kind::decal)) {
                client_.despawn(decal);
            }
            if (!name_.text.empty()) {
                // This fails only if the server has already gone.
                std::ignore = client_.send(name_);
            }
        } else if (const auto blast = event.message<Blast>()) {
            require(client_.spawn(Kind::blast, *blast, Effect{now}));
        } else if (const auto beam = event.message<Beam>(); beam && beam->from != beam->to) {
            const glm::vec3 way = beam->to - beam->from;
            show_shot({beam->from, normalize(way), length(way) + 0.1F}, entt::null);
        }
    }
    client_.present(now);
}

void GameClient::give(const Orders& orders) {
    if (const entt::entity self = fighter(); self != entt::null) {
        require(client_.set_input(self, orders.controls));
        require(client_.set_input(self, orders.trigger));
    }
    if (const entt::entity car = client_.find_own<kit::Vehicle>(); car != entt::null) {
        require(client_.set_input(car, orders.driving));
    }
}

entt::entity GameClient::fighter() const {
    return client_.find_own<Fighter, Ammunition>();
}

std::optional<kit::Transform> GameClient::shown(entt::entity entity) const {
    const auto* pose = client_.shown<kit::Transform>(entity);
    return pose != nullptr ? std::optional{*pose} : std::nullopt;
}

std::optional<kit::Hit> GameClient::pick(const kit::Ray& ray) const {
    return trace(registry_, physics_, ray, [&](entt::entity entity) {
        const bool is_unseen = !registry_.any_of<Scenery, entangle::Identity>(entity);
        return is_unseen || entity == fighter() ? std::nullopt : shown(entity);
    });
}

void GameClient::rail_fired(entangle::Step& step, entt::entity shooter, const kit::Ray& ray) {
    // A replay runs ticks whose effects have been shown already.
    if (!step.replaying()) {
        show_shot(ray, shooter);
    }
}

// The rocket is gone at once, but its blast waits for the server, which knows what it did.
void GameClient::rocket_hit(entangle::Step& /*step*/, entt::entity /*rocket*/,
                            glm::vec3 /*point*/) {}

void GameClient::show_shot(const kit::Ray& ray, entt::entity shooter) {
    // Another's beam arrives cut short at any fighter that it hit.
    const auto hit = trace(registry_, physics_, ray, [&](entt::entity entity) {
        const bool passes =
            entity == shooter || (shooter == entt::null && registry_.all_of<Fighter>(entity));
        return passes ? std::nullopt : shown(entity);
    });
    const glm::vec3 end = ray.at(hit ? hit->distance : ray.length);
    require(client_.spawn(Kind::beam, Beam{ray.origin, end}, Effect{now_}));
    if (hit && registry_.any_of<Scenery, kit::TriangleMesh, kit::RigidBody>(hit->entity)) {
        const kit::Transform pose = *shown(hit->entity);
        const glm::quat undo = conjugate(pose.rotation);
        require(client_.spawn(
            Kind::decal, Decal{hit->entity, undo * (end - pose.position), undo * hit->normal}));
    }
}

std::string why_disconnected(const entangle::Client& client) {
    // These two name a setting, which means nothing to a player.
    switch (const entangle::Error& reason = client.disconnect_reason(); reason.cause) {
    case entangle::Cause::timed_out:
        return "the server has stopped answering";
    case entangle::Cause::server_full:
        return "the server is full";
    default:
        return reason.message;
    }
}

} // namespace arena
