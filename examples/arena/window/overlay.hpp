#pragma once

#include "window/pen.hpp"
#include "window/switches.hpp"

namespace arena {

/// The score, and the health and rockets of a fighter whose ammunition is known.
void draw_standing(const Pen& pen, const GameClient& game, entt::entity fighter);

/// The graphs of the connection, the keys, the score and the fighter's state.
class Overlay {
public:
    /// Call it every frame.
    void measure(const entangle::Client& client, Time now);
    void draw(const Pen& pen, const GameClient& game, const Switches& switches) const;

private:
    /// The newest value is last.
    using Series = std::array<float, 56>;

    Series round_trip_{};
    Series loss_{};
    Series kbit_{};
    Series rollbacks_{};
    double frame_rate_ = 0;
    Time sampled_{};
    std::uint64_t frames_ = 0;
    std::uint64_t bytes_ = 0;
    std::uint64_t rollback_count_ = 0;
};

} // namespace arena
