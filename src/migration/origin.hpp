#pragma once

#include "server/server_host.hpp"

namespace entangle::migration {

/// A random number for the run of a server that first gave out an id. After a restart, or with
/// overlapping ranges, two entities may have one id; they then differ in this.
enum class Origin : std::uint64_t {
    unknown, ///< Of all that came in an export of format version 1.
};

/// What tells an entity that an export names from others with its id.
struct Lineage {
    Origin origin{};
    /// Unknown in format version 1.
    const schema::Archetype* archetype = nullptr;
};

/// The origin of a replicated entity's id.
[[nodiscard]] inline Origin origin_of(const detail::ServerHost& host, entt::entity entity) {
    return Origin{host.lifecycle.run_of(entity)};
}

} // namespace entangle::migration
