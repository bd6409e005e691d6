#pragma once

#include "plan.hpp"

namespace sim {

/// The faults of one direction of a link, on top of its path's own delay.
struct Damage {
    entangle::Faults faults;
    /// The most that the faults can delay a datagram.
    Duration longest_delay{};
    std::string description = "no faults";
};

[[nodiscard]] Damage random_damage(const Plan& plan, Random& random);
/// Loses the last `lost` datagrams of every `period`.
[[nodiscard]] Damage periodic_loss(int period, int lost);

} // namespace sim
