#include "addons/mesh/settings.hpp"

namespace entangle::mesh {
namespace {

/// Each server's head lists its cells, and all servers read every head.
constexpr std::uint64_t max_cells = 16'384;

const char* find_fault(const detail::ServerHost& host, const MeshSettings& settings) {
    using namespace std::chrono_literals;
    const CellGrid& grid = settings.grid;
    const auto is_no_cell = [&](CellId cell) {
        return to_number(cell) >= grid.columns * grid.rows + grid.room_cells;
    };
    const bool is_hysteresis_sound =
        settings.hysteresis >= 0 && settings.hysteresis <= settings.ghost_distance;
    const std::pair<bool, const char*> faults[] = {
        {settings.name.empty(), "MeshSettings::name is empty"},
        {settings.secret.size() < 16, "MeshSettings::secret has fewer than 16 characters"},
        {settings.address.empty() || settings.peer_address.empty(),
         "MeshSettings::address and peer_address must both be set"},
        {!is_sound(grid), "MeshSettings::grid must have 1 to 16,384 cells, of a size above 0"},
        {std::ranges::any_of(settings.cells, is_no_cell),
         "MeshSettings::cells names a cell that the grid lacks"},
        {!is_hysteresis_sound, "MeshSettings::hysteresis must be from 0 to ghost_distance"},
        {settings.checkpoint_interval <= 0s ||
             settings.lease < std::max<Duration>(4 * settings.checkpoint_interval, 500ms),
         "MeshSettings::lease must be at least 500 ms, and four times checkpoint_interval"},
        {!settings.wall_clock, "MeshSettings::wall_clock is empty"},
        {host.settings.resume_grace < settings.lease,
         "ServerSettings::resume_grace must be at least MeshSettings::lease"},
        {host.ticks.has_started(), "the server has been updated before it joined the mesh"}};
    const auto* fault = std::ranges::find(faults, true, &std::pair<bool, const char*>::first);
    return fault != std::end(faults) ? fault->second : nullptr;
}

} // namespace

bool is_sound(const CellGrid& grid) {
    const std::uint64_t in_space = std::uint64_t{grid.columns} * grid.rows;
    return in_space > 0 && in_space <= max_cells && in_space + grid.room_cells <= max_cells &&
           grid.cell_size > 0 && std::isfinite(grid.cell_size + grid.origin.x + grid.origin.y);
}

Result<> prepare(detail::ServerHost& host, const MeshSettings& settings) {
    if (const char* fault = find_fault(host, settings)) {
        return Error{Cause::invalid_argument, fault};
    }
    const auto singletons = static_cast<std::size_t>(
        std::ranges::count_if(host.entities.catalog().components, [](const schema::Type& type) {
            return type.behaviour.singleton && !type.refines;
        }));
    const bool has_given_ids = host.lifecycle.last_given_id() >= host.settings.first_id;
    host.lifecycle.set_ids(1, first_leased_id);
    host.lifecycle.commit();
    host.lifecycle.set_ids(1, 1);
    if (has_given_ids || host.entities.registry().storage<Replicated>().size() > singletons) {
        return Error{Cause::not_permitted,
                     "it has replicated entities already; spawn them in MeshSettings::populate"};
    }
    return {};
}

} // namespace entangle::mesh
