#pragma once

#include "addons/mesh/records.hpp"
#include "server/server_host.hpp"

namespace entangle::mesh {

[[nodiscard]] bool is_sound(const CellGrid& grid);

/// Checks the settings and the server, and gives the singletons their ids. From then on the server
/// has only the ids that it leases.
Result<> prepare(detail::ServerHost& host, const MeshSettings& settings);

} // namespace entangle::mesh
