#pragma once

#include "replication/replica.hpp"
#include "replication/replicator.hpp"
#include "session/session.hpp"

#include <entangle/explanation.hpp>

namespace entangle::diagnosis {

/// What the server knows of why a client lacks an entity or lags on it, as of the last send.
[[nodiscard]] Explanation explain(const replication::Replicator& replicator,
                                  const world::Population& population,
                                  const session::Session& session, entt::entity entity);

/// What a client can tell by itself.
[[nodiscard]] Explanation explain(const replication::Replica& replica,
                                  const world::Population& population, NetRef ref);

} // namespace entangle::diagnosis
