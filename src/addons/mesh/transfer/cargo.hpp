#pragma once

// Entities into a hand-off or a checkpoint, and out of it on another server.

#include "addons/mesh/ghosts/ghost_table.hpp"

namespace entangle::mesh {

/// For these entities, or with null for all that this server steps.
[[nodiscard]] entt::dense_map<NetId, Ties> ties_of(const Context& context,
                                                   const entt::sparse_set* entities);

/// Makes the cargo's entities this server's, all or none, and returns them. Those that are here as
/// ghosts keep their handles. Singletons, and local entities that follow no other, belong to the
/// server that had them, and are left out.
Result<std::vector<entt::entity>> unload(const Context& context, GhostTable& ghosts,
                                         const Cargo& cargo);

} // namespace entangle::mesh
