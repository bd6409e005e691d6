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
    /// Heals every link and requires convergence. Returns the share of the time allowed that it
    /// took.
    double converge();
    /// Makes all but the residents leave.
    void dismiss_guests();
    /// Rests, then frees what the oracle knows of the past. Call it only after `converge`.
    void forget();

    [[nodiscard]] Tick tick() const { return stage_.server.tick(); }
    /// The highest id among the server's entities.
    [[nodiscard]] entangle::NetId highest_id() const;

private:
    void step(entangle::Step& step);
    void advance();
    void follow_server();
    void follow(Seat& seat);
    /// Describes what has yet to converge; blank if nothing.
    [[nodiscard]] std::string divergence(bool in_detail) const;
    [[nodiscard]] std::string unheard_input(ClientId client) const;

    Stage stage_;
    Script script_;
    /// A violation inside the server's step, kept so that it need not unwind through the library.
    std::exception_ptr deferred_;
};

} // namespace sim
