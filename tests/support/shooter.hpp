#pragma once

#include "support/match.hpp"

namespace entangle::test {

struct Trigger {
    std::int8_t run = 0;
    int aim = 0;
    bool fire = false;
};

/// One player whose press fires a predicted rocket, at any tick rate and frame rate.
struct Shooter {
    explicit Shooter(std::uint32_t hertz = 60,
                     const LinkFaults& link = LinkFaults::symmetric(100ms),
                     ClientSettings client = {}, ServerSettings server = {});

    void give(Trigger trigger) const;
    /// Lets time pass, in which the server keeps its tick and the client draws once, at the end.
    void frame(Duration length);
    /// Draws frames of this length for so long.
    void play_for(Duration span, Duration length);
    /// Presses once, and runs until the client has predicted the rocket. Returns that.
    entt::entity shoot();

    std::uint32_t tick_rate;
    /// The `aim` of each press that the server has seen.
    std::vector<int> shots;
    Match match;
    Guest& guest;
    entt::entity pawn = nobody;
};

} // namespace entangle::test
