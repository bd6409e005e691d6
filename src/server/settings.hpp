#pragma once

#include "schema/catalog.hpp"
#include "server/types.hpp"

#include <entangle/server.hpp>

namespace entangle::server {

/// Brings each number into its range, with a warning for any that was not.
[[nodiscard]] ServerSettings within_range(ServerSettings settings);
[[nodiscard]] Cadence cadence_of(const ServerSettings& settings, const schema::Catalog& catalog);

} // namespace entangle::server
