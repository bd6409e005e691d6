#pragma once

#include "oracle/history.hpp"

namespace sim {

/// A difference between a client and the server, and the entity concerned, if any.
struct Divergence {
    std::string what;
    NetRef entity;
};

/// The first way in which a client differs from a server that stays in this state.
[[nodiscard]] std::optional<Divergence> find_divergence(const entangle::Client& client,
                                                        const TickState& tick_state);

} // namespace sim
