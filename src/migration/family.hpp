#pragma once

#include "world/entity_table.hpp"

namespace entangle::migration {

/// An export goes to a server that may not have the local archetypes, and holds only what is sent
/// or registered as saved.
enum class Purpose : bool { to_export, to_save };

/// The entities, then their children and their groups, and theirs in turn, unless those are ghosts
/// or `ending`.
Result<entt::sparse_set> family_of(const world::EntityTable& table,
                                   std::span<const entt::entity> entities, Purpose purpose,
                                   const entt::sparse_set& ending = entt::sparse_set{});

} // namespace entangle::migration
