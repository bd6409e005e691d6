#include "scene/shots.hpp"

#include <cmath>
#include <numbers>

namespace bench {

void Shots::advance(std::size_t count, std::span<const State> movers) {
    constexpr double speed = 40.0 / scene_rate;
    const entangle::Tick tick = server_.tick() + 1;
    while (!recent_.empty() && tick - recent_.front().fired >= 2 * life_ticks) {
        recent_.pop_front();
    }
    const auto positions = server_.registry().view<Position>();
    for (const Shot& shot : recent_) {
        if (shot.flies_at(tick)) {
            positions.get<Position>(server_.resolve(shot.ref)).value = shot.position_at(tick);
        } else if (shot.flies_at(tick - 1)) {
            server_.despawn(shot.ref);
        }
    }
    for (; count > 0; --count) {
        const glm::vec3 origin = movers[random_.below(movers.size())].position;
        const double heading = random_.between(-std::numbers::pi, std::numbers::pi);
        recent_.push_back({must(server_.spawn(shot_archetype, Position{origin})), tick, origin,
                           glm::dvec3{std::cos(heading), std::sin(heading), 0} * speed});
    }
}

} // namespace bench
