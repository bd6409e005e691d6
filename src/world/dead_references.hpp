#pragma once

#include "world/population.hpp"

namespace entangle::world {

/// Nulls the fields of a client's copy that name an ended entity. It is for the copies whose
/// components the server's word is not written into: those that are predicted, or that linger.
void clear_dead_references(const Population& population, entt::entity entity);

} // namespace entangle::world
