#pragma once

#include "game/rules.hpp"

#include <entangle/client.hpp>

namespace arena {

/// The mark of a rail shot. It is local to this client, and moves with what it is on.
struct Decal {
    entt::entity on = entt::null;
    /// In the axes of that entity.
    glm::vec3 position{0};
    glm::vec3 normal{0};
};

/// When a local Blast or Beam entity appeared.
struct Effect {
    Time since{};
};

/// One player's copy of the match. A window or a bot gives it orders.
class GameClient final : Consequences {
public:
    explicit GameClient(entangle::Transport& transport);

    /// Call it every frame. Afterwards the registry holds what to draw.
    void update(Time now);
    void give(const Orders& orders);
    /// Call it before joining. With no name, the server makes one up.
    void set_name(std::string name) { name_.text = std::move(name); }

    /// This player's fighter, or null before it has arrived.
    [[nodiscard]] entt::entity fighter() const;
    /// Where an entity is drawn, if it is.
    [[nodiscard]] std::optional<kit::Transform> shown(entt::entity entity) const;
    /// The first thing on a ray through the world as it is drawn.
    [[nodiscard]] std::optional<kit::Hit> pick(const kit::Ray& ray) const;

    [[nodiscard]] const entt::registry& registry() const { return registry_; }
    [[nodiscard]] entangle::Client& network() { return client_; }
    [[nodiscard]] const entangle::Client& network() const { return client_; }

private:
    void rail_fired(entangle::Step& step, entt::entity shooter, const kit::Ray& ray) override;
    void rocket_hit(entangle::Step& step, entt::entity rocket, glm::vec3 point) override;
    void show_shot(const kit::Ray& ray, entt::entity shooter);

    entt::registry registry_;
    /// A cast uses its scratch lists.
    mutable kit::Physics physics_{registry_};
    entangle::Client client_;
    Name name_;
    Time now_{};
};

/// Why the client is disconnected, in a player's words.
[[nodiscard]] std::string why_disconnected(const entangle::Client& client);

} // namespace arena
