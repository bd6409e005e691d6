#pragma once

// Who sits in which car. Only the server decides that.

#include "game/types.hpp"

namespace arena {

/// A fighter can get into a car from this far.
inline constexpr float boarding_reach = 4;

/// The first seat of the car that nobody is in.
[[nodiscard]] std::optional<std::uint8_t> free_seat(const entt::registry& registry,
                                                    entt::entity car);

/// Lets fighters in and out, and gives each car to the client whose fighter is at its wheel.
void change_seats(entangle::Step& step);

} // namespace arena
