#pragma once

#include "replication/format.hpp"

#include <entangle/server.hpp>

namespace entangle::host {

/// Brings each number into its range, with a warning for any that was not.
[[nodiscard]] ServerSettings within_range(ServerSettings settings);
[[nodiscard]] replication::Cadence cadence_of(const ServerSettings& settings,
                                              std::uint32_t tick_rate);

} // namespace entangle::host
