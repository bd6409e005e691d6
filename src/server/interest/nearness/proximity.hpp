#pragma once

#include "server/interest/nearness/viewpoints.hpp"
#include "server/interest/room_table.hpp"

#include <list>

namespace entangle::interest {

/// Which entities are near which viewers.
///
/// Entities are kept in *layers*, each with a grid of its own. The first holds those that are seen
/// as far as a viewpoint's radius. Each further one holds those whose own ranges are within a
/// factor of two, so that cells always suit the distances that are tested.
class Proximity {
public:
    Proximity(const Metric& metric, const RoomTable& rooms, std::pmr::memory_resource& memory,
              Executor& executor);

    /// Adds or moves an entity. A move adds a pair for each radius that it crosses.
    void place(EntityIndex entity, SpaceIndex space, glm::vec3 position, Pairs& pairs);
    /// As `Grid::try_move`.
    bool try_move(EntityIndex entity, glm::vec3 position, Pairs& pairs) {
        return layer_of(entity).grid.try_move(entity, position, pairs);
    }
    void remove(EntityIndex entity) { layer_of(entity).grid.remove(entity); }
    /// Nothing stands for the viewpoints' radii. Returns whether the range is new.
    bool set_range(EntityIndex entity, SpaceIndex space, std::optional<float> range);
    [[nodiscard]] bool has_range(EntityIndex entity, std::optional<float> range) const;
    void set_space(EntityIndex entity, SpaceIndex space);
    /// Adds a pair, with no viewer, for each entity in the cells of a space.
    void list_entities_in(SpaceIndex space, Pairs& pairs);
    /// For a space that `RoomTable` is about to free, or has merged.
    void forget_space(SpaceIndex space);

    /// Adds or moves the viewpoint that the caller names by `key`, for each of the sorted viewers.
    /// An update drops each that was not put since the last.
    void put_viewpoint(std::uint64_t key, std::span<const ViewerIndex> viewers, glm::vec3 position,
                       float radius);
    void note_new_rooms(ViewerIndex viewer);

    /// Adds the pairs whose nearness may have changed, and the viewers for which any may have.
    void update(Pairs& pairs, std::vector<ViewerIndex>& unsettled);
    [[nodiscard]] bool has_moves() const { return first_.viewpoints.has_moves(); }

    [[nodiscard]] bool contains(EntityIndex entity) const {
        return layer_of(entity).grid.contains(entity);
    }
    /// For the questions about an entity that has a position.
    [[nodiscard]] const Viewpoints& around(EntityIndex entity) const {
        return layer_of(entity).viewpoints;
    }
    /// For the questions about a viewer alone.
    [[nodiscard]] const Viewpoints& viewpoints() const { return first_.viewpoints; }
    /// Each adds at least the pairs that are near. Only the first may add one twice.
    void list_viewers_near(EntityIndex entity, Pairs& pairs) const {
        layer_of(entity).grid.list_viewpoints_near(entity, pairs);
    }
    void list_entities_near(ViewerIndex viewer, Pairs& pairs);

    [[nodiscard]] std::size_t layer_count() const { return 1 + further_.size(); }
    void prefetch_place(EntityIndex entity) const { first_.grid.prefetch_place(entity); }
    void validate() const;

private:
    struct Layer {
        /// `range` is the longest of its entities', or nothing for the first layer.
        Layer(const Metric& metric, std::optional<float> range, const RoomTable& rooms,
              std::pmr::memory_resource& memory, Executor& executor)
            : grid{metric, range, memory}, viewpoints{metric, grid, rooms, memory, executor} {}

        Grid grid;
        Viewpoints viewpoints;
        /// How many entities have a range of this layer, and for how many updates none has.
        std::size_t entities = 0;
        int idle_updates = 0;
    };

    /// An entity's own range, and the layer for that.
    struct Ranged {
        Layer* layer = nullptr;
        float range = 0;
    };

    struct KeyedViewpoint {
        explicit KeyedViewpoint(std::pmr::memory_resource* memory) : indices{memory} {}

        /// One for each viewer, in their order.
        std::pmr::vector<ViewpointIndex> indices;
        glm::vec3 position{};
        float radius = 0;
        /// `put_viewpoint` has named the key since the last update.
        bool kept = false;
    };

    [[nodiscard]] const Layer& layer_of(EntityIndex entity) const {
        return entity < ranged_.size() && ranged_[entity].layer != nullptr ? *ranged_[entity].layer
                                                                           : first_;
    }
    [[nodiscard]] Layer& layer_of(EntityIndex entity) {
        return const_cast<Layer&>(std::as_const(*this).layer_of(entity));
    }
    void each_layer(const auto& visit) {
        visit(first_);
        std::ranges::for_each(further_, visit);
    }
    Layer& layer_for(float range);
    void set_viewers(KeyedViewpoint& keyed, std::span<const ViewerIndex> viewers);

    const Metric* metric_;
    const RoomTable* rooms_;
    std::pmr::memory_resource* memory_;
    Executor* executor_;
    Layer first_;
    /// At most one for each power of two.
    std::list<Layer> further_;
    /// By entity, as far as any has had a range.
    std::vector<Ranged> ranged_;
    entt::dense_map<std::uint64_t, KeyedViewpoint> keyed_;
    /// A viewpoint has the same index in every layer.
    std::vector<ViewpointIndex> free_;
    ViewpointIndex extent_ = 0;
    std::vector<ViewpointIndex> merged_;
};

} // namespace entangle::interest
