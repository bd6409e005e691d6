#pragma once

#include "script/script.hpp"
#include "world/observer.hpp"

namespace sim {

/// Runs the script on the real library, with the oracle checking every tick and frame. A broken
/// promise is added to the findings. If the oracle cannot go on after it, it is also thrown.
class Simulation {
public:
    Simulation(Plan plan, Tally& tally, bool traced = false);

    /// Plays under faults.
    void run(std::int64_t ticks);
    /// Plays one tick, in which the seed makes all the script's choices.
    void steer(std::uint64_t seed);
    /// Lets one tick's time pass.
    void advance();

    [[nodiscard]] Fixture& fixture() { return fixture_; }
    [[nodiscard]] Script& script() { return script_; }
    [[nodiscard]] Findings& findings() { return fixture_.findings; }
    /// Throws the first of the findings, if there is one.
    void require_no_findings() const;
    [[nodiscard]] Tick tick() const { return fixture_.server.tick(); }
    /// The highest id among the server's entities.
    [[nodiscard]] entangle::NetId highest_id() const;
    /// A hash of all the packets that the server has sent.
    [[nodiscard]] std::uint64_t digest() const { return digest_; }

private:
    /// Runs a check from inside the library or the harness, which no exception may unwind through.
    template <typename Check>
    void guarded(Check check);
    /// Runs the library's checks of its own structures, which abort at a broken rule.
    void validate() const;

    void step_server(entangle::Step& step);
    void record_tick();
    /// Updates the server, and leaves its send under way, which the harness never does.
    void start_slow_send();
    void follow_server();
    void follow_server_events();
    /// The most that the server's last update may have sent a client, or 0 for no limit.
    [[nodiscard]] std::size_t budget_of_update(const Participant& participant) const;
    void follow_link(Participant& participant, bool on_schedule);
    void step_client(Participant& participant, entangle::Step& step);
    void follow_frame(Participant& participant);
    void follow_event(Participant& participant, const entangle::Event& event);

    Fixture fixture_;
    Script script_;
    std::exception_ptr deferred_;
    std::shared_ptr<entangle::world::Observer> tick_watcher_;
    std::uint64_t sends_ = 0;
    std::uint64_t digest_ = 0;
};

} // namespace sim
