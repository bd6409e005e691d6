#pragma once

#include "script/operations.hpp"

namespace sim {

/// Acts as the game, the players and the network, at random.
class Script {
public:
    /// Fills the world and adds the first players.
    explicit Script(Fixture& fixture);

    void before_tick();
    void during_step(entangle::Step& step);
    /// Sets the player's input for its next frame.
    void after_frame(Participant& participant);

    /// Heals the links and ends the operations, while entities and players move on.
    void cruise();
    /// Ends every fault, and lets the world come to rest.
    void calm();
    void resume();
    /// The input that each player holds while all is calm.
    [[nodiscard]] Command resting_input(ClientId client) const;

    /// Whether operations are still being performed.
    [[nodiscard]] bool is_operating() const { return operating_; }

private:
    void perform(double mean_count);
    void tend(Participant& participant);
    void heal(Participant& participant, Conditions::Link link);

    Fixture& fixture_;
    std::vector<Operation> operations_;
    /// Each operation's index, as many times as its weight.
    std::vector<std::size_t> weighted_;
    std::optional<std::uint32_t> resting_stamp_;
    bool operating_ = true;
    /// For each pawn.
    double salvos_per_second_;
    double presses_per_second_;
};

} // namespace sim
