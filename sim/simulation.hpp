#pragma once

#include "script/script.hpp"

namespace sim {

/// Runs the script on the real library, with the oracle checking every tick. Its functions throw a
/// `Violation` at the first broken promise.
class Simulation {
public:
    Simulation(Plan plan, Tally& tally, bool traced = false);

    /// Plays under faults.
    void run(std::int64_t ticks);
    /// Plays one tick, in which the seed makes all the script's choices.
    void steer(std::uint64_t seed);
    /// Heals every link and requires convergence. Returns the share of the allowed time that was
    /// used.
    double converge();
    /// Makes all but the residents leave.
    void disconnect_non_residents();
    /// Lets the world rest, then frees the oracle's history. Call it only after `converge`.
    void forget();

    [[nodiscard]] Tick tick() const { return fixture_.server.tick(); }
    /// The highest id among the server's entities.
    [[nodiscard]] entangle::NetId highest_id() const;

private:
    void step(entangle::Step& step);
    void advance();
    /// Runs the library's checks of its own structures, which abort at a broken rule.
    void validate() const;
    void follow_server();
    void follow(Participant& participant);
    /// Describes what has yet to converge; blank if nothing.
    [[nodiscard]] std::string divergence(bool in_detail) const;
    [[nodiscard]] std::string unheard_input(ClientId client) const;

    Fixture fixture_;
    Script script_;
    /// A violation inside the server's step, kept until the step is over so that no exception
    /// unwinds through the library.
    std::exception_ptr deferred_;
};

} // namespace sim
