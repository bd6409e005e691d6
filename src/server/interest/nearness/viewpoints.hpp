#pragma once

#include "base/parallel.hpp"
#include "server/interest/nearness/grid_fit.hpp"
#include "server/interest/nearness/listings.hpp"

namespace entangle::interest {

/// How far an entity is from a viewpoint, and how far it can be seen from there.
struct Sight {
    float distance = 0;
    float radius = 0;
};

/// The spheres that viewers see in one grid, each listed in the cells that it reaches into.
///
/// A viewpoint has an anchor, as an entity does, which lags by up to a fifth of the hysteresis
/// band. The radii are padded by both slacks, so everything within a viewpoint's radius is near,
/// and nothing beyond the band is. The cost follows how far things move, not how many there are.
///
/// The band of a viewpoint that is far smaller than most has no room for the entities' slack. It is
/// *exact*: each update measures the true distance of all that is close to it.
class Viewpoints {
public:
    Viewpoints(const Metric& metric, Grid& grid, const RoomTable& rooms,
               std::pmr::memory_resource& memory, Executor& executor);

    /// A new viewpoint sees nothing until its first `move`.
    void add(ViewpointIndex index, ViewerIndex viewer);
    void move(ViewpointIndex index, glm::vec3 position, float radius);
    void remove(ViewpointIndex index);

    /// Viewpoints are listed only in the spaces that are in use, at the latest from the next update
    /// on.
    void use_space(SpaceIndex space);
    void forget_space(SpaceIndex space);
    /// Has the next update list the viewer's viewpoints anew, and report it as unsettled.
    void unsettle(ViewerIndex viewer);

    /// Adds the pairs that moves and removals took across a radius, apart from those of the viewers
    /// that it adds to `unsettled`. No entity may be moved or removed while `has_moves`.
    void update(Pairs& pairs, std::vector<ViewerIndex>& unsettled);
    [[nodiscard]] bool has_moves() const { return !moves_.empty(); }

    [[nodiscard]] ViewerIndex viewer_of(ViewpointIndex index) const { return all_[index].viewer; }
    [[nodiscard]] std::span<const ViewpointIndex> of(ViewerIndex viewer) const {
        return viewer < viewers_.size() ? viewers_[viewer].viewpoints
                                        : std::span<const ViewpointIndex>{};
    }

    // The entity must be in the grid, and in a space that admits the viewer.

    /// An entity that is `seen` already stays near as far as the leaving radius.
    [[nodiscard]] bool is_near(ViewerIndex viewer, EntityIndex entity, bool seen) const;
    /// The last of `Metric::boundaries` that a near entity is beyond, or 0.
    [[nodiscard]] float boundary_passed(ViewerIndex viewer, EntityIndex entity) const;
    /// From the nearest viewpoint, or in an army a near one. Nothing if the entity is not near.
    [[nodiscard]] std::optional<Sight> near_sight(ViewerIndex viewer, EntityIndex entity) const;
    /// From the viewpoint that comes closest to reaching the entity. The viewer must have one.
    [[nodiscard]] Sight best_sight(ViewerIndex viewer, EntityIndex entity) const;

    /// Adds a pair, once, for each entity within a leaving radius of the viewer's, and maybe more.
    void list_entities_near(ViewerIndex viewer, Pairs& pairs);
    /// A sort key that tends to bring together viewpoints that are close in space.
    [[nodiscard]] std::uint32_t locality(ViewpointIndex index) const;

    /// Loads what `is_near` reads, in two stages.
    void prefetch(ViewerIndex viewer, bool closely) const {
        const std::span<const ViewpointIndex> own = of(viewer);
        base::prefetch(own.data());
        for (const ViewpointIndex index :
             own.first(closely && own.size() <= few ? own.size() : 0)) {
            base::prefetch_object(all_[index].footprint.reach);
        }
    }

    /// `in_use` is how many viewpoints the caller knows of.
    void validate(std::size_t in_use) const;

private:
    /// For a viewer with more viewpoints, such as an army's, only an entity's cell is searched.
    static constexpr std::size_t few = 8;

    struct Viewpoint {
        Footprint footprint;
        /// `none` while the index is free.
        ViewerIndex viewer = none;
        float radius = 0;
        glm::vec3 position{};
        /// Its places in its viewer's list and, while it has an entry there, in `moves_`.
        std::uint32_t place = 0;
        std::uint32_t last_move = 0;
    };

    struct Viewer {
        std::vector<ViewpointIndex> viewpoints;
        /// How many viewpoints have come or gone since the last update.
        std::uint32_t turnover = 0;
        bool unsettled = false;
    };

    /// A change of footprint that has not yet been tested against the entities.
    struct Move {
        ViewpointIndex index = none;
        ViewerIndex viewer = none;
        Footprint before;
        Footprint after;
    };

    [[nodiscard]] Footprint footprint_of(const Viewpoint& viewpoint) const;
    /// Lists the viewpoint in the cells of its new footprint, and records the move.
    void set_footprint(ViewpointIndex index, const Footprint& after);
    void unsettle_all_in(SpaceIndex space);
    void note_turnover(ViewerIndex viewer);
    void settle(ViewerIndex viewer);
    void refit();

    /// Calls `visit(cell)` for the cells that either footprint reaches.
    void each_cell(const Move& move, const auto& visit) const;
    /// About how many entities a viewpoint has jumped in among; 0 for a short move, or an army's.
    [[nodiscard]] std::size_t count_landed_among(const Move& move) const;
    /// Adds a pair for each entity that the move takes across a radius.
    void sweep(const Move& move, Pairs& pairs) const;
    void sweep_moves(Pairs& pairs);

    [[nodiscard]] Sight sight(ViewpointIndex index, EntityIndex entity) const;
    /// Whether `test(viewpoint)` is true for any of the viewer's that has the entity near.
    bool any_near(ViewerIndex viewer, EntityIndex entity, bool seen, const auto& test) const;

    const Metric* metric_;
    Grid* grid_;
    const RoomTable* rooms_;
    Listings listings_;
    GridFit fit_;
    bool radii_changed_ = false;

    std::vector<Viewpoint> all_;
    std::vector<Viewer> viewers_;
    std::vector<ViewerIndex> unsettled_;
    /// The viewers that have a turnover.
    std::vector<ViewerIndex> turned_;
    std::vector<ViewpointIndex> exact_;
    std::vector<Move> moves_;
    base::Workers<Pairs> sweepers_;
    /// By cell: the number of the last call of `list_entities_near` that has listed it.
    std::vector<std::uint64_t> listed_in_;
    std::uint64_t calls_ = 0;
};

} // namespace entangle::interest
