#pragma once

#include "world/entity_table.hpp"

namespace entangle::mesh {

/// What a ghost has that no client is sent: the rules of who sees it, its `Viewpoint`, and the
/// saved components that are declared `on_ghosts`.
class Extras {
public:
    explicit Extras(world::EntityTable& entities);

    /// Visits each entity that has any but a viewpoint, some more than once. Only a client that is
    /// crossing looks from a ghost, so its viewpoint may be late.
    void each_holder(const auto& visit) const {
        for (const world::Column& column : columns_) {
            if (&column.storage() != viewpoints_) {
                std::ranges::for_each(column.storage(), visit);
            }
        }
    }
    [[nodiscard]] bool has_viewpoint(entt::entity entity) const {
        return viewpoints_->contains(entity);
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
    const entt::sparse_set* viewpoints_ = &entities_->registry().storage<Viewpoint>();
    std::vector<world::Column> columns_;
    /// By column: a default, and the object being filled.
    std::vector<world::Objects> objects_;
    std::vector<entt::sparse_set*> withheld_;
    schema::Codec codec_{schema::Fidelity::full};
    schema::Value value_;
    wire::BitWriter out_;
};

} // namespace entangle::mesh
