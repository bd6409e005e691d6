#pragma once

// A second game, for what predicted physics needs: carts that shove balls and carry riders.

#include <entangle/entangle.hpp>

#include <glm/glm.hpp>

namespace sim::riding {

inline constexpr float field_edge = 14;
inline constexpr float carts_within = 12;
inline constexpr float balls_within = 6;
inline constexpr float hand_reach = 2;
/// A dial's phase stays this near to 0, on either side.
inline constexpr float phase_swing = 0.05F;
inline constexpr float high_gear = 10;

enum class Kind : std::uint8_t { cart = 1, ball, rider };

struct Place {
    glm::vec2 value{0};
};

struct Roll {
    glm::vec2 velocity{0};
};

/// Of a cart. It turns with the game's time and with the cart's input.
struct Dial {
    float turned = 0;
    /// It wraps at 1.
    float phase = 0;
    /// Discrete: 0 or `high_gear`.
    float gear = 0;
    /// Only the server shakes it, within its tolerance.
    float tremor = 0;
};

/// Attaches a rider to a cart.
struct Seat {
    entt::entity cart = entt::null;
    glm::vec2 offset{0};
};

/// Its owner writes it.
struct Hand {
    entangle::ClientId writer{};
    float reach = 0;
};

/// A cart's input, which is shared.
struct Steering {
    glm::vec2 heading{0};
    std::uint8_t pace = 0;
    /// Another number in every frame. The horn latches it.
    std::uint32_t aim = 0;
    bool horn = false;
};

[[nodiscard]] entangle::Schema make_schema(std::uint32_t tick_rate);
void play(entangle::Step& step);

} // namespace sim::riding
