#pragma once

#include "oracle/history.hpp"

namespace sim {

struct Divergence {
    std::string what;
    NetRef entity;
};

/// The first way in which a client differs from a server that stands still at this frame.
[[nodiscard]] std::optional<Divergence> find_divergence(const entangle::Client& client,
                                                        const Frame& frame);

} // namespace sim
