#pragma once

#include <cstdint>

namespace entangle::interest {

/// The server numbers its entities and its viewers densely, and reuses the numbers.
using EntityIndex = std::uint32_t;
using ViewerIndex = std::uint32_t;

/// Stands for a set of rooms; see `RoomTable`.
using SpaceIndex = std::uint32_t;
/// The space of the entities that have no rooms, which admits every viewer.
inline constexpr SpaceIndex open_space = 0;

/// No index, of whatever kind.
inline constexpr std::uint32_t none = ~std::uint32_t{0};

} // namespace entangle::interest
