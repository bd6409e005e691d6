#pragma once

#include "world/entity_table.hpp"

namespace entangle::mesh {

/// What a ghost has that no client is sent: the rules of who sees it, its `Viewpoint`, and the
/// saved components that are declared `on_ghosts`.
class Extras {
public:
    explicit Extras(world::EntityTable& entities);

    /// Visits each entity that has any, some more than once.
    void each_holder(const auto& visit) const {
        for (const world::Column& column : columns_) {
            for (const entt::entity entity : column.storage()) {
                visit(entity);
            }
        }
    }
    /// Empty if the entity has none. The bytes last until the next call.
    [[nodiscard]] Bytes encode(entt::entity entity);
    /// Gives the entity just these extras, and appends the references in them to `named`.
    void write(entt::entity entity, Bytes extras, std::vector<NetRef>& named);
    /// Removes what only an entity's authority has.
    void strip(entt::entity entity) const;

    /// Differs between schemas whose servers could not share a world.
    [[nodiscard]] std::uint64_t signature() const;

private:
    world::EntityTable* entities_;
    std::vector<world::Column> columns_;
    /// By column: a default, and the object being filled.
    std::vector<world::Objects> objects_;
    std::vector<entt::sparse_set*> withheld_;
    schema::Codec codec_{schema::Fidelity::full};
    schema::Value value_;
    wire::BitWriter out_;
};

} // namespace entangle::mesh
