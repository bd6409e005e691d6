#pragma once

// Whole-structure checks, for the simulator and tests to call between updates. A broken rule fails
// an assertion, so without assertions they do nothing.

#include <entangle/client.hpp>
#include <entangle/server.hpp>

namespace entangle::diagnostics {

/// Checks the snapshot history, interest, and every client's scope.
void validate(const Server& server);
/// Checks the replica and its decoder.
void validate(const Client& client);
/// Checks that, for each slot that could be sent a delta, both ends have the same baselines.
void validate(const Server& server, const Client& client);

} // namespace entangle::diagnostics
