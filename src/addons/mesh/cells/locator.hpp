#pragma once

#include "addons/mesh/cells/cell_map.hpp"
#include "addons/mesh/context.hpp"

namespace entangle::mesh {

/// Where in the world an entity is. One with neither a position nor such a room has no cell.
struct Spot {
    std::optional<CellId> cell{};
    /// Not set in a room's cell.
    std::optional<glm::vec2> position{};
};

/// Finds the cell of an entity, and the entity that its family goes by.
class Locator {
public:
    Locator(const Context& context, const CellMap& cells)
        : host_{&context.host},
          cells_{&cells},
          second_axis_{context.host.settings.interest.axes == Axes::xz ? 2 : 1} {
        context.host.entities.storage_check().add<Ghost, Pinned, Parent, Viewpoint, Replicated>();
    }

    [[nodiscard]] bool is_ghost(entt::entity entity) const { return ghosts_->contains(entity); }
    [[nodiscard]] bool is_singleton(entt::entity entity) const {
        const server::EntityIndex index = host_->history.index_of(entity);
        return index != server::none ? host_->history.row(index).layout->singleton
                                     : to_number(host_->entities.ref(entity).id) < first_leased_id;
    }

    /// Its group's leader or else its parent, if that is replicated; otherwise null.
    [[nodiscard]] entt::entity leader_of(entt::entity entity) const {
        const entt::entity leader = groups_->contains(entity)    ? groups_->get(entity).leader
                                    : parents_->contains(entity) ? parents_->get(entity).entity
                                                                 : entt::null;
        return leader != entt::null && leader != entity && host_->entities.shared_ref(leader)
                   ? leader
                   : entt::null;
    }

    /// Follows the leaders up to one that has none, or is a ghost. In a circle each is its own
    /// root.
    [[nodiscard]] entt::entity root_of(entt::entity entity) const {
        constexpr int max_depth = 64;
        entt::entity root = entity;
        for (int depth = 0; depth < max_depth; ++depth) {
            const entt::entity leader = leader_of(root);
            if (leader == entt::null || is_ghost(root)) {
                return root;
            }
            root = leader;
        }
        return entity;
    }

    /// Visits each entity that may have a leader, some twice.
    void each_follower(const auto& visit) const {
        for (const entt::sparse_set* holders : {static_cast<const entt::sparse_set*>(parents_),
                                                static_cast<const entt::sparse_set*>(groups_)}) {
            std::ranges::for_each(*holders, visit);
        }
    }

    [[nodiscard]] Spot spot_of(entt::entity entity) const {
        if (rooms_->contains(entity)) {
            for (const RoomId room : rooms_->get(entity).ids) {
                if (const std::optional<CellId> cell = cells_->of_room(room)) {
                    return {cell};
                }
            }
        }
        const std::byte* object = position_of(entity);
        if (object == nullptr) {
            return {};
        }
        const schema::PositionField& field = *host_->entities.catalog().position;
        const glm::vec3 whole = field.read(object);
        const glm::vec2 position{whole.x, whole[field.axes.size() > 2 ? second_axis_ : 1]};
        return {cells_->at(position), position};
    }

    /// From how far the entity's own rules let it be seen, if that is known. Nothing if it is seen
    /// from anywhere.
    [[nodiscard]] std::optional<float> reach_of(entt::entity entity, const Spot& spot) const {
        const bool is_global = !spot.cell || (spot.position && always_relevant_->contains(entity));
        if (is_global && !owner_only_->contains(entity)) {
            return std::nullopt;
        }
        return ranges_->contains(entity) ? ranges_->get(entity).distance : 0;
    }

    /// The component that has the entity's position, or null.
    [[nodiscard]] std::byte* position_of(entt::entity entity) const {
        const schema::Catalog& catalog = host_->entities.catalog();
        return catalog.position
                   ? host_->entities.column(catalog.components[catalog.position->component])
                         .find(entity)
                   : nullptr;
    }

private:
    const detail::ServerHost* host_;
    const CellMap* cells_;
    int second_axis_;
    const entt::sparse_set* ghosts_ = &host_->entities.registry().storage<Ghost>();
    const entt::sparse_set* always_relevant_ =
        &host_->entities.registry().storage<AlwaysRelevant>();
    const entt::sparse_set* owner_only_ = &host_->entities.registry().storage<OwnerOnly>();
    const entt::storage<VisibleRange>* ranges_ =
        &host_->entities.registry().storage<VisibleRange>();
    const entt::storage<Parent>* parents_ = &host_->entities.registry().storage<Parent>();
    const entt::storage<Group>* groups_ = &host_->entities.registry().storage<Group>();
    const entt::storage<Rooms>* rooms_ = &host_->entities.registry().storage<Rooms>();
};

} // namespace entangle::mesh
