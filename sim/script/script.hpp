#pragma once

#include "script/operations.hpp"

namespace sim {

/// Plays the game, the players and the weather at random.
class Script {
public:
    /// Fills the world and seats the first players.
    explicit Script(Stage& stage);

    void before_tick();
    void during_step(entangle::Step& step);

    /// Ends every fault, and lets the world come to rest.
    void calm();
    void resume();
    /// The input that each player holds while all is calm.
    [[nodiscard]] Command resting_input(ClientId client) const;

private:
    void perform(double mean_count);
    void tend(Seat& seat);
    void steer(Seat& seat);

    Stage& stage_;
    std::vector<Operation> operations_;
    /// Each operation's index, as many times as its weight.
    std::vector<std::size_t> lots_;
    std::optional<std::uint32_t> resting_stamp_;
    double trigger_happiness_;
};

} // namespace sim
