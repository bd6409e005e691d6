#pragma once

#include "oracle/conditions.hpp"

namespace sim {

/// Checks that one client rolls back only for a reason, and that its predicted bullets become the
/// server's.
class PredictionCheck {
public:
    explicit PredictionCheck(const ClientContext& context) : context_{context} {}

    /// Call at the start of the client's step.
    void note_step(const entangle::Step& step);
    /// The client has started or stopped predicting the copy.
    void note_switched(entt::entity copy) { confirmed_.erase(copy); }
    void check_rollback(const entangle::RollbackReport& report);
    /// Call after each of the client's frames.
    void check_frame();
    void forget() { bullets_.clear(); }

private:
    void check_event(const entangle::Event& event);
    [[nodiscard]] bool is_undisturbed(entt::entity entity, Tick after, Tick last) const;
    [[nodiscard]] bool could_fire(NetRef pawn, Tick since) const;

    ClientContext context_;
    /// The inputs of the last run of each tick.
    std::map<std::pair<Tick, entt::entity>, Command> stepped_;
    /// Each predicted entity's last confirmed ticks, newest first, as of the last frame.
    std::map<entt::entity, std::array<Tick, 3>> confirmed_;
    std::uint64_t restarts_ = 0;
    /// In the last frame, a predicted entity had long been waiting for room in the budget.
    bool was_starved_ = false;
    /// Predictions up to this tick may stem from before the prediction last started over.
    Tick restarted_until_{};
    /// By the stamp of its press: a bullet's pawn, and the pawn's confirmed tick when it fired.
    std::map<std::uint32_t, std::pair<NetRef, Tick>> bullets_;
};

} // namespace sim
