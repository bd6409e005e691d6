#pragma once

#include "scene/model.hpp"

#include <array>
#include <string_view>

namespace bench {

/// The parameters of one server benchmark.
struct Scene {
    std::string_view name;
    std::string_view summary;
    std::size_t clients = 0;
    std::size_t entities = 0;
    /// The first entities move. Client `i` looks from entity `i`.
    std::size_t movers = 0;
    /// The side of the square, which is centred on the origin, in metres.
    double side = 0;
    double radius = unlimited;
    /// Bytes for each client and tick; 0 is no cap.
    std::size_t budget = 0;
    /// The chance that a datagram is lost, in each direction.
    double loss = 0;
    /// See `SchemaChoices`.
    bool has_intervals = false;
    /// The server has a predicate, which hides nothing.
    bool has_predicate = false;
    /// Each client draws a `Link`, and updates twice a tick.
    bool has_links = false;
    std::size_t shots_per_tick = 0;
    /// See `SchemaChoices`.
    bool interpolated = false;
    bool has_players = false;
    /// Varies the world, the links and the losses.
    std::uint32_t seed = 0;

    [[nodiscard]] bool is_spatial() const { return radius != unlimited; }
    [[nodiscard]] entangle::Schema schema() const {
        return body_schema({.spatial = is_spatial(),
                            .intervals = has_intervals,
                            .shots = shots_per_tick > 0,
                            .interpolated = interpolated,
                            .players = has_players});
    }
};

inline constexpr Scene arena_scene{"arena", "64 clients see all of 1,000 movers", 64, 1000, 1000,
                                   200};
inline constexpr Scene crowd_scene{
    "crowd", "1,000 clients among 10,000 movers", 1000, 10'000, 10'000, 1000, 100};
inline constexpr Scene paced_scene{
    "paced", "crowd, sent less often with distance", 1000, 10'000, 10'000, 1000, 100, 0, 0, true};

/// `crowd`, on real links, with so many shots a tick.
constexpr Scene on_links(std::string_view name, std::string_view summary, std::size_t shots) {
    Scene scene = crowd_scene;
    scene.name = name;
    scene.summary = summary;
    scene.has_links = true;
    scene.shots_per_tick = shots;
    return scene;
}

inline constexpr std::array scenes{
    arena_scene,
    crowd_scene,
    on_links("internet", "crowd on links with delay, jitter and loss", 0),
    on_links("battle", "internet with 100 shots a tick", 100),
    paced_scene,
    Scene{"idle", "1,000 clients among 100,000 entities, of which 1,000 move", 1000, 100'000, 1000,
          1000, 50},
    Scene{"mega", "10,000 clients among 100,000 movers", 10'000, 100'000, 100'000, 3162, 100},
    Scene{"squeeze", "crowd under a budget of 256 bytes, with 5% loss", 1000, 10'000, 10'000, 1000,
          100, 256, 0.05},
};

} // namespace bench
