#pragma once

#include "game/game.hpp"

#include <set>

namespace sim {

/// Checks that the server drives each entity with what its owner gave for that very tick, or with
/// a repeat of the last such input, or with none.
class InputCheck {
public:
    /// Call at the start of a client's step.
    void note_predicted(const entangle::Step& step);
    /// Call at the start of the server's step. Returns how many inputs were on time.
    std::size_t check_applied(const entangle::Step& step);

private:
    std::set<std::pair<Tick, Command>> given_;
};

} // namespace sim
