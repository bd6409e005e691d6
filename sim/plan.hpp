#pragma once

#include "random.hpp"

#include <entangle/testing.hpp>

namespace sim {

/// The settings of one run, drawn from its seed.
struct Plan {
    std::uint64_t seed = 0;
    std::uint32_t tick_rate = 30;
    entangle::testing::HarnessSettings harness;
    entangle::ClientSettings client;

    /// The script spawns no more once there are this many entities.
    std::size_t max_entities = 0;
    std::size_t most_players = 0;
    /// The first players, who may drop out but are never kicked and never leave.
    std::size_t residents = 0;
    double operations_per_tick = 0;
    /// The chance that a kind of operation is used at all in this run. Leaving some kinds out lets
    /// the rest reach states that would otherwise be disturbed.
    double variety = 1;
    /// Scales every fault, from 0 to 1.
    double severity = 0;
    std::size_t least_budget = 128;
    bool fog = false;

    [[nodiscard]] std::int64_t ticks_in(entangle::Duration span) const {
        return span * tick_rate / std::chrono::seconds{1};
    }
    /// How long after the links heal every client must match the server.
    [[nodiscard]] std::int64_t ticks_to_converge() const;
    [[nodiscard]] std::string describe() const;
};

[[nodiscard]] Plan random_plan(std::uint64_t seed);
[[nodiscard]] std::size_t random_budget(const Plan& plan, Random& random);
[[nodiscard]] entangle::Faults random_faults(const Plan& plan, Random& random);

} // namespace sim
