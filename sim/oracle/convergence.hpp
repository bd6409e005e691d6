#pragma once

#include "oracle/conditions.hpp"
#include "oracle/message_check.hpp"

namespace sim {

/// A difference between a client and the server, and the entity concerned, if any.
struct Divergence {
    std::string what;
    NetRef entity;
};

/// The first way in which a client differs from a server that stays in this state.
[[nodiscard]] std::optional<Divergence> find_divergence(const entangle::Client& client,
                                                        const TickState& tick_state);

/// How long the messages that wait for a client take, at the least rate that it can count on.
[[nodiscard]] Duration message_backlog(const ClientContext& context, const MessageCheck& messages);

/// When a client must have converged, if its link is clean and the world rests from `at_rest` on:
/// some round trips after its trouble, plus the time that its backlog takes at its budget.
[[nodiscard]] Time convergence_deadline(const ClientContext& context, const MessageCheck& messages,
                                        std::size_t budget, Time at_rest);

} // namespace sim
