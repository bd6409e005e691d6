#pragma once

#include "wire/bits.hpp"
#include "world/entity_table.hpp"

namespace entangle::migration {

/// The components that steer an exported entity and mean the same on any server. Without them a
/// private entity would be public once adopted.
struct ExportedRules {
    bool owner_only = false;
    bool always_relevant = false;
    std::optional<Rooms> rooms;
    std::optional<Importance> importance;
    /// The ticks until the entity's `Expiry`.
    std::optional<std::uint64_t> ticks_left;
    /// Not read or written here: the ranges of all entities end the export.
    std::optional<VisibleRange> range;

    static ExportedRules of(const world::EntityTable& table, entt::entity entity);
    static ExportedRules read(wire::BitReader& in);
    void write(wire::BitWriter& out) const;
    void apply(entt::handle entity, Tick now) const;
};

template <typename Component>
void set_or_remove(entt::handle entity, const std::optional<Component>& component) {
    if (component) {
        detail::put(entity, *component);
    } else if (entity) {
        entity.remove<Component>();
    }
}

} // namespace entangle::migration
