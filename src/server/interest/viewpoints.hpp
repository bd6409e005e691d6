#pragma once

#include "base/parallel.hpp"
#include "server/interest/grid.hpp"

namespace entangle::interest {

/// How far an entity is from a viewpoint, and how far the viewpoint sees.
struct Sight {
    float distance = 0;
    float radius = 0;
};

/// The spheres that viewers see, each listed in the grid's cells that it reaches into.
///
/// A viewpoint has an anchor, as an entity does, which lags by up to a fifth of the hysteresis
/// band. The radii are padded by both slacks, so everything within a viewpoint's radius is near,
/// and nothing beyond the band is. The cost follows how far things move, not how many there are.
class Viewpoints {
public:
    Viewpoints(float hysteresis, Grid& grid, std::pmr::memory_resource& memory, Executor& executor);

    /// A new viewpoint sees nothing until its first `move`.
    ViewpointIndex add(ViewerIndex viewer);
    void move(ViewpointIndex index, glm::vec3 position, float radius);
    void remove(ViewpointIndex index);
    /// Adds the pairs that moves and removals took across a radius, then refits the grid if the
    /// radii have changed much. No entity may be placed or removed while `has_moves`.
    void update(Pairs& pairs);
    [[nodiscard]] bool has_moves() const { return !moves_.empty(); }

    [[nodiscard]] ViewerIndex viewer_of(ViewpointIndex index) const { return all_[index].viewer; }
    /// Whether the entity is near any of `own`, which must be all the viewpoints of one viewer. An
    /// entity that is `seen` already stays near as far as the leaving radius.
    [[nodiscard]] bool is_near(std::span<const ViewpointIndex> own, EntityIndex entity,
                               bool seen) const;
    /// Loads what `is_near` reads of the viewpoints.
    void prefetch(std::span<const ViewpointIndex> own) const {
        for (const ViewpointIndex index : own.first(own.size() <= few ? own.size() : 0)) {
            base::prefetch_object(all_[index].footprint.reach);
        }
    }
    /// Adds a pair for each entity within the viewpoint's leaving radius.
    void list_entities_near(ViewpointIndex index, Pairs& pairs) const {
        sweep({index, all_[index].viewer, all_[index].footprint, {}}, pairs);
    }
    /// Measured between the true positions, not the anchors.
    [[nodiscard]] Sight sight(ViewpointIndex index, EntityIndex entity) const;
    /// A sort key that tends to bring together viewpoints that are close in space.
    [[nodiscard]] std::uint32_t locality(ViewpointIndex index) const;

    /// `in_use` is how many viewpoints the caller knows of.
    void validate(std::size_t in_use) const;

private:
    /// For a viewer with more viewpoints, such as an army's, only an entity's cell is searched.
    static constexpr std::size_t few = 8;

    /// A viewpoint's reach, and the cells that list the viewpoint.
    struct Footprint {
        Reach reach;
        Box box;
        /// The reach spans too many cells, so `box` is empty and `Grid::everywhere` lists it.
        bool wide = false;
    };

    /// Where one cell holds a viewpoint.
    struct CellEntry {
        CellIndex cell = none;
        std::uint32_t offset = 0;
    };

    struct Viewpoint {
        Footprint footprint;
        /// `none` while the index is free.
        ViewerIndex viewer = none;
        float radius = 0;
        glm::vec3 position{};
        /// The place of the viewpoint's latest entry in `moves_`, while it has one there.
        std::uint32_t last_move = 0;
        std::pmr::vector<CellEntry> entries;
    };

    /// A change of footprint that has not yet been tested against the entities.
    struct Move {
        ViewpointIndex index = none;
        ViewerIndex viewer = none;
        Footprint before;
        Footprint after;
    };

    /// How far an anchor may lag, for a viewpoint of this radius: a fifth of the band.
    [[nodiscard]] float slack_for(float radius) const { return radius * hysteresis_ * 0.2F; }
    void anchor(ViewpointIndex index);
    /// Lists the viewpoint in the cells of its new footprint, and records the move.
    void set_footprint(ViewpointIndex index, const Footprint& after);
    /// Adds a pair for each entity that the move takes across a radius.
    void sweep(const Move& move, Pairs& pairs) const;
    void sweep_moves(Pairs& pairs);
    void fit_grid(Pairs& pairs);

    void validate_listings(ViewpointIndex index) const;

    float hysteresis_;
    /// The smallest radius when the grid was last fitted, which sets the entities' slack.
    float least_radius_ = 100;
    bool radii_changed_ = false;
    Grid* grid_;
    std::pmr::memory_resource* memory_;
    std::vector<Viewpoint> all_;
    std::vector<ViewpointIndex> free_;
    std::vector<Move> moves_;
    base::Workers<Pairs> sweepers_;
};

} // namespace entangle::interest
