#pragma once

#include "mesh/bot.hpp"

namespace sim::mesh {

/// The first promise that a world at rest does not keep yet, if any.
[[nodiscard]] std::optional<Violation> audit(const Ledger& ledger, MeshHarness& harness,
                                             const std::deque<Bot>& bots);

} // namespace sim::mesh
