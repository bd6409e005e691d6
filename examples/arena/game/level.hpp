#pragma once

#include "game/types.hpp"

namespace arena {

/// The floor reaches this far from the middle.
inline constexpr int arena_reach = 32;
inline constexpr float crate_size = 0.9F;
inline constexpr glm::vec3 turret_position{0, 3.5F, 0};
inline constexpr float ball_radius = 0.8F;
inline constexpr glm::vec3 ball_position{0, 1, 14};
inline constexpr glm::vec3 lift_size{3, 0.3F, 3};
/// The lifts start at the floor, and rise to the decks.
inline constexpr std::array<glm::vec3, 2> lift_positions{{{-24.6F, 0, 18}, {24.6F, 0, -18}}};
inline constexpr float lift_rise = 2.85F;
inline constexpr std::array<glm::vec3, 2> car_positions{{{14, 0.7F, -8}, {-14, 0.7F, 8}}};
inline constexpr std::array<glm::vec3, 2> hill_positions{{{26.5F, 0, 14}, {-26.5F, 0, -14}}};

/// A fixed block that is drawn.
struct Scenery {};

/// Builds the floor, walls, decks, ramps, stairs and hills. Each side does so for itself; none is
/// sent.
void build_level(entt::registry& registry);

/// Where the crates start.
[[nodiscard]] std::vector<glm::vec3> crate_positions();

/// One of the team's starting places, picked by any number.
[[nodiscard]] glm::vec3 spawn_point(Team team, std::uint32_t number);

} // namespace arena
