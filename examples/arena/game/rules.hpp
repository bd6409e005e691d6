#pragma once

// The rules that the server runs for everyone, and that a client runs ahead for its own fighter,
// car and rockets, and for what is near them. Nothing here asks which side it is on.

#include "game/types.hpp"

namespace arena {

inline constexpr float rocket_speed = 24;
inline constexpr float blast_radius = 4;

/// What a tick leads to differs by side: damage on the server, effects on a client.
class Consequences {
public:
    virtual void rail_fired(entangle::Step& step, entt::entity shooter, const kit::Ray& ray) = 0;
    virtual void rocket_hit(entangle::Step& step, entt::entity rocket, glm::vec3 point) = 0;

protected:
    ~Consequences() = default;
};

void play_tick(entangle::Step& step, kit::Physics& physics, Consequences& consequences);

/// Where a fighter's shots start.
[[nodiscard]] glm::vec3 muzzle_of(const kit::Transform& fighter);

/// A fighter that is down is no target. All else that is solid is.
[[nodiscard]] bool is_down(const entt::registry& registry, entt::entity entity);

/// The car that the fighter is at the wheel of, or null.
[[nodiscard]] entt::entity car_driven_by(const entt::registry& registry, entt::entity fighter);

/// The first thing on the ray. `pose_of` says where each collider is, or nothing to let the ray
/// pass. The hills never move, so the physics finds those.
template <typename PoseOf>
std::optional<kit::Hit> trace(const entt::registry& registry, kit::Physics& physics, kit::Ray ray,
                              PoseOf pose_of) {
    std::optional<kit::Hit> first = physics.cast(
        ray, [&](entt::entity entity) { return registry.all_of<kit::TriangleMesh>(entity); });
    ray.length = first ? first->distance : ray.length;
    for (const auto [entity, collider] : registry.view<kit::Collider>().each()) {
        const std::optional<kit::Transform> pose =
            is_down(registry, entity) ? std::nullopt : pose_of(entity);
        if (const auto touch = pose ? kit::cast(collider.shape, *pose, ray) : std::nullopt) {
            first = {entity, touch->distance, touch->normal};
            ray.length = touch->distance;
        }
    }
    return first;
}

} // namespace arena
