#pragma once

// What a server knows of the mesh that it is in. See <entangle/mesh.hpp>.

#include <entangle/ids.hpp>

#include <glm/vec2.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace entangle {

/// Cells of space count along the first axis, row by row. The cells of rooms follow them.
enum class CellId : std::uint32_t {};

/// How the world is cut into square cells, on x and y, or on x and z with `Axes::xz`. The outer
/// cells go on for ever.
struct CellGrid {
    /// The corner of the first cell.
    glm::vec2 origin{};
    float cell_size = 100;
    std::uint32_t columns = 8;
    std::uint32_t rows = 8;
    /// The rooms from `first_room` up are places of their own, such as dungeons. They are dealt out
    /// in turn to this many further cells. An entity in such a room goes by the room, and not by
    /// its position.
    std::uint32_t room_cells = 0;
    RoomId first_room{};

    bool operator==(const CellGrid&) const = default;
};

/// A server steps only while it is `active` or `draining`.
enum class MeshState : std::uint8_t {
    joining,
    active,
    /// Its lease has run out. It goes on if it can renew that before another takes its place.
    suspended,
    draining,
    /// For good: it has drained, was refused, or has been replaced.
    ended,
};

[[nodiscard]] constexpr std::string_view to_string(MeshState state) {
    constexpr std::string_view names[] = {"joining", "active", "suspended", "draining", "ended"};
    return names[to_number(state)];
}

/// Where an entity is stepped.
struct Whereabouts {
    /// The name of the server, or empty if that is not known.
    std::string server;
    /// The entity is on its way there.
    bool in_transit = false;
    /// The entity has a ghost here, whose server has fallen silent.
    bool is_stale = false;
};

struct MeshStatus {
    struct Member {
        std::string name;
        MeshState state{};
        std::uint64_t load = 0;
        std::vector<CellId> cells;
    };

    std::string name;
    MeshState state{};
    CellGrid grid;
    /// All servers that hold a lease, this one too, as they last described themselves.
    std::vector<Member> members;
    /// Those that this server steps, and its ghosts of the others'.
    std::size_t entities = 0;
    std::size_t ghosts = 0;
    /// Totals of this run. A hand-off counts once for each entity.
    std::uint64_t handoffs_out = 0;
    std::uint64_t handoffs_in = 0;
    std::uint64_t clients_out = 0;
    std::uint64_t clients_in = 0;
    /// Servers whose checkpoint this one has taken over.
    std::uint64_t recoveries = 0;
    std::uint64_t checkpoints = 0;
    std::uint64_t checkpoint_bytes = 0;
    std::uint64_t bytes_to_servers = 0;
    /// Hand-offs and messages that another server has yet to put in a checkpoint.
    std::size_t unconfirmed = 0;
};

} // namespace entangle
