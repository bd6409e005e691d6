#pragma once

#include "common.hpp"

#include <entangle/kit_dynamics.hpp>
#include <entangle/testing.hpp>

#include <deque>

namespace bench::football {

namespace kit = entangle::kit;

inline constexpr int tick_rate = 60;
inline constexpr float ball_radius = 0.9F;
/// Half of the pitch, along X and Z.
inline constexpr glm::vec2 pitch_reach{40, 25};

/// Counts ticks. Its presented value tells at which tick a frame drew the predicted entities.
struct TickCounter {
    double tick = 0;
};

/// A server and its clients on the harness, each with the kit's physics and the same level.
class Ground {
public:
    struct Side {
        entangle::testing::Harness::Player& player;
        kit::Physics physics{player.registry};
        /// Runs after the physics, in each step.
        std::function<void(entangle::Step&)> watch{};
    };

    /// `level` builds on each registry, and `rules` runs before the physics on every side.
    Ground(const kit::PredictedWithin& within, std::function<void(entt::registry&)> level,
           std::uint64_t seed = 1, std::function<void(entangle::Step&)> rules = {});

    /// Adds a client at 1% loss, and runs until it plays.
    Side& join(Duration round_trip = 100ms);
    /// Spawns an entity that the side owns and looks out from.
    entt::entity spawn_for(const Side& side, entangle::ArchetypeId kind,
                           const kit::Transform& pose);
    entt::entity spawn_ball(glm::vec3 position);
    [[nodiscard]] entt::entity copy_of(const Side& side, entt::entity original) const {
        return side.player.client.resolve(harness.server.ref(original));
    }
    /// Throws if the side does not draw the entity.
    [[nodiscard]] const kit::Transform& drawn(const Side& side, entt::entity original) const;

    entangle::testing::Harness harness;
    kit::Physics physics{harness.registry};
    std::deque<Side> sides;

private:
    void play(entangle::Step& step, kit::Physics& own) const;

    std::function<void(entt::registry&)> level_;
    std::function<void(entangle::Step&)> rules_;
};

/// A mesh of 80,000 triangles that swells a little and rises at its edges, inside four walls and
/// under a roof.
void build_pitch(entt::registry& registry);
void add_block(entt::registry& registry, glm::vec3 centre, glm::vec3 size);

} // namespace bench::football
