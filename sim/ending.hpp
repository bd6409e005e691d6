#pragma once

#include "simulation.hpp"

namespace sim {

/// The phases that follow a simulation's faults, each of which has a deadline to meet.
class Ending {
public:
    explicit Ending(Simulation& simulation)
        : simulation_{simulation}, fixture_{simulation.fixture()}, script_{simulation.script()} {}

    /// Heals every link, and requires that a moving world is soon sent at the full rate.
    void cruise();
    /// Heals every link, rests the world and requires convergence. Returns the share of the allowed
    /// time that was used.
    double converge();
    /// Stops the server, whose last message must arrive. Call it only after `converge`.
    void stop();
    /// Makes all but the residents leave.
    void disconnect_non_residents();
    /// Lets the world rest, then frees the oracle's history. Call it only after `converge`.
    void forget();

private:
    void talk_through_loss();
    [[nodiscard]] Time last_press_due() const;
    /// What has yet to converge, if anything.
    [[nodiscard]] std::optional<Violation> divergence(const Participant& participant,
                                                      bool in_detail) const;
    [[nodiscard]] std::string unheard_input(ClientId client) const;

    Simulation& simulation_;
    Fixture& fixture_;
    Script& script_;
};

} // namespace sim
