#pragma once

#include "game/types.hpp"

namespace arena {

/// The floor reaches this far from the middle.
inline constexpr int arena_reach = 32;
inline constexpr float crate_size = 0.9F;
inline constexpr glm::vec3 turret_position{0, 3.5F, 0};

/// A fixed block that is drawn.
struct Scenery {};

/// Builds the floor, walls, decks, ramps and stairs. Each side does so for itself; none is sent.
void build_level(entt::registry& registry);

/// Where the crates start.
[[nodiscard]] std::vector<glm::vec3> crate_positions();

/// One of the team's starting places, picked by any number.
[[nodiscard]] glm::vec3 spawn_point(Team team, std::uint32_t number);

} // namespace arena
