#pragma once

#include "oracle/conditions.hpp"
#include "oracle/play/input_check.hpp"

namespace sim {

/// Checks that one client rolls back only for a reason, and that its predicted bullets become the
/// server's.
class PredictionCheck {
public:
    PredictionCheck(const ClientContext& context, const InputCheck& inputs)
        : context_{context}, inputs_{inputs} {}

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
    const InputCheck& inputs_;
    /// The inputs of the last run of each tick.
    std::map<std::pair<Tick, entt::entity>, Command> stepped_;
    /// Each predicted entity's last confirmed ticks, newest first, as of the last frame.
    std::map<entt::entity, std::array<Tick, 3>> confirmed_;
    std::uint64_t restarts_ = 0;
    /// In the last frame, a predicted entity had long been waiting for room in the budget.
    bool is_starved_ = false;
    /// Predictions up to this tick may stem from before the prediction last started over.
    Tick restarted_until_{};
    /// By a bullet's pawn and the stamp of its press: the pawn's confirmed tick when it fired.
    std::map<std::pair<NetRef, std::uint32_t>, Tick> bullets_;
};

} // namespace sim
