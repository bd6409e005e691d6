#pragma once

#include "scene/scene.hpp"

#include <entangle/testing.hpp>

#include <glm/vec2.hpp>

namespace bench {

/// `crowd` on one square of a larger world. Its movers' state is a saved component, so they can go
/// on walking on another server.
class District {
public:
    static constexpr auto side = static_cast<float>(crowd_scene.side);

    using Dial = std::function<std::unique_ptr<entangle::Transport>()>;
    /// Whether a player that starts there is to be free to leave the square.
    using MayRoam = std::function<bool(glm::vec2)>;

    static entangle::Schema make_schema();
    static void walk(entangle::Step& step);

    /// Spawns the movers. The world runs from 0 to `world_side` on both axes.
    District(const entangle::Schema& schema, entangle::Server& server, glm::vec2 corner,
             float world_side, std::uint32_t seed, const MayRoam& may_roam);

    /// Adds some clients, and gives those that have joined their viewpoints. Returns whether all
    /// have.
    bool admit(const Dial& dial);
    void step(entangle::Step& step);
    void update_clients(Time now);
    /// Whether every client is still playing.
    [[nodiscard]] bool is_whole() const;

private:
    /// One that may roam is a real client, since only those follow a redirect.
    struct Player {
        entt::entity eyes = entt::null;
        bool roams = false;
        std::unique_ptr<entangle::Transport> end{};
        std::unique_ptr<entt::registry> registry{};
        std::unique_ptr<entangle::Client> full{};
        std::optional<entangle::testing::LoadClient> load{};
    };

    const entangle::Schema* schema_;
    entangle::Server* server_;
    Random random_;
    std::vector<Player> players_;
    std::size_t dialled_ = 0;
    std::size_t joined_ = 0;
};

/// Whether the point is near a side of the square at the origin. From further away, no mover would
/// cross that side in twelve seconds.
bool is_near_border(glm::vec2 point);

} // namespace bench
