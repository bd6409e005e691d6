#pragma once

#include "game/client.hpp"

#include <entangle/link.hpp>

#include <SDL_scancode.h>

namespace arena {

/// What the keys change during play.
struct Switches {
    int round_trip_ms = 0;
    int loss_percent = 0;
    std::uint32_t budget_kbit = default_budget_kbit;
    bool prediction = true;
    bool interpolation = true;
    bool ghosts = false;
    bool view_radius = false;

    void press(SDL_Scancode key) {
        switch (key) {
            // clang-format off
        case SDL_SCANCODE_1: round_trip_ms = std::max(round_trip_ms - 50, 0); break;
        case SDL_SCANCODE_2: round_trip_ms = std::min(round_trip_ms + 50, 1000); break;
        case SDL_SCANCODE_3: loss_percent = std::max(loss_percent - 2, 0); break;
        case SDL_SCANCODE_4: loss_percent = std::min(loss_percent + 2, 100); break;
        case SDL_SCANCODE_5: budget_kbit = std::max(budget_kbit / 2, 64U); break;
        case SDL_SCANCODE_6: budget_kbit = std::min(budget_kbit * 2, 8192U); break;
        case SDL_SCANCODE_P: prediction = !prediction; break;
        case SDL_SCANCODE_I: interpolation = !interpolation; break;
        case SDL_SCANCODE_G: ghosts = !ghosts; break;
        case SDL_SCANCODE_V: view_radius = !view_radius; break;
        default: break;
            // clang-format on
        }
    }
};

} // namespace arena
