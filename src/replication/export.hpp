#pragma once

// Moving entities between servers. docs/protocol.md describes the format.

#include "world/lifecycle.hpp"

namespace entangle::replication {

[[nodiscard]] Result<std::vector<std::byte>>
export_entities(const world::Population& population, std::span<const entt::entity> entities);

[[nodiscard]] Result<std::vector<entt::entity>> adopt(world::Lifecycle& lifecycle, Bytes exported);

} // namespace entangle::replication
