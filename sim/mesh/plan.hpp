#pragma once

#include "mesh/realm.hpp"
#include "random.hpp"

#include <entangle/mesh_testing.hpp>

namespace sim::mesh {

using namespace entangle;
using namespace std::chrono_literals;
using testing::MeshHarness;

/// What a seed decides before its run starts.
struct Plan {
    explicit Plan(std::uint64_t given) : seed{given} {
        Random random{seed};
        tick_rate = random.one_of({20U, 30U, 60U});
        servers = random.between(2, 5);
        players = random.between(1, 4);
        drifters = random.between(10, 40);
        is_calm = random.chance(0.2);
        server.ticks_per_send = random.one_of({1U, 1U, 2U, 3U});
        const auto columns = random.between<std::uint32_t>(2, 5);
        mesh.grid = {.cell_size = realm::side / static_cast<float>(columns),
                     .columns = columns,
                     .rows = columns,
                     .room_cells = 2,
                     .first_room = first_dungeon};
        mesh.ghost_distance = random.real(25, 70);
        mesh.hysteresis = random.real(0, 4);
        mesh.checkpoint_interval = std::chrono::milliseconds{random.between(50, 200)};
        mesh.lease = std::chrono::milliseconds{random.between(800, 1500)};
        mesh.catch_up = realm::move;
        radius = random.real(15, 40);
    }

    static constexpr RoomId first_dungeon{100};

    std::uint64_t seed;
    std::uint32_t tick_rate = 0;
    int servers = 0;
    int players = 0;
    int drifters = 0;
    /// Servers only join and drain. Then clients too must lose nothing.
    bool is_calm = false;
    float radius = 0;
    MeshSettings mesh;
    ServerSettings server;
};

} // namespace sim::mesh
