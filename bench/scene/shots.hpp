#pragma once

#include "scene/model.hpp"

#include <deque>

namespace bench {

/// The projectiles of a scene. Each starts at a mover, and flies straight for a second.
class Shots {
public:
    static constexpr std::int64_t life_ticks = scene_rate;

    struct Shot {
        entangle::NetRef ref;
        /// The first tick that has the shot.
        entangle::Tick fired{};
        glm::vec3 origin{};
        /// In metres a tick.
        glm::vec3 velocity{};

        [[nodiscard]] bool flies_at(entangle::Tick tick) const {
            return tick >= fired && tick - fired < life_ticks;
        }
        [[nodiscard]] glm::vec3 position_at(entangle::Tick tick) const {
            return origin + velocity * static_cast<float>(tick - fired);
        }
    };

    Shots(entangle::Server& server, std::uint32_t seed) : server_{server}, random_{~seed} {}

    /// Moves the shots on to the server's next tick, and fires `count` more from among `movers`.
    void advance(std::size_t count, std::span<const State> movers);

    /// Those that fly, and those that ended within the last second, oldest first.
    [[nodiscard]] const std::deque<Shot>& recent() const { return recent_; }

private:
    entangle::Server& server_;
    Random random_;
    std::deque<Shot> recent_;
};

} // namespace bench
