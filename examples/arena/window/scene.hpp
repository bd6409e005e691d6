#pragma once

#include "game/client.hpp"
#include "window/pen.hpp"

namespace arena {

/// Draws the level and every `Presented` entity.
void draw_solids(Canvas& canvas, const GameClient& game);
/// Draws beams, blasts, trails and health bars.
void draw_effects(const Pen& pen, const Lens& camera, const GameClient& game, Time now);
/// Outlines the newest state from the server, where that is not what is drawn.
void draw_ghosts(const Pen& pen, const Lens& camera, const GameClient& game);
/// A level circle.
void draw_ring(const Pen& pen, const Lens& camera, glm::vec3 centre, float radius,
               glm::vec3 colour);

} // namespace arena
