#pragma once

#include "server/interest/nearness/grid.hpp"
#include "server/interest/room_table.hpp"

namespace entangle::interest {

/// A viewpoint's reach, and the cells that it covers. The default has none.
struct Footprint {
    Reach reach;
    /// See `Viewpoints`.
    bool exact = false;
    /// The reach suits no level of cells, so `box` is empty and each space lists it just once.
    bool wide = false;
    /// The cells that list the viewpoint are of this level.
    int level = 0;
    /// In cells of level 0.
    Box box;

    [[nodiscard]] Box listed() const {
        return level == 0 ? box : Box{Grid::above(box.low, level), Grid::above(box.high, level)};
    }
    [[nodiscard]] bool has_cells_of(const Footprint& other) const {
        return wide == other.wide && level == other.level && listed() == other.listed();
    }
};

/// Lists each viewpoint in the cells of one grid that it reaches into, in every space that admits
/// its viewer.
class Listings {
public:
    Listings(Grid& grid, std::pmr::memory_resource& memory) : grid_{&grid}, memory_{&memory} {}

    void add(ViewpointIndex index, ViewerIndex viewer);
    /// The new cells know no reach until `publish` is called.
    void relist(ViewpointIndex index, ViewerIndex viewer, const Footprint& before,
                const Footprint& after);
    /// Threads may publish different viewpoints.
    void publish(ViewpointIndex index, const Reach& reach);

    /// Only the spaces that are in use list viewpoints. Each returns true if the space's viewers
    /// must be unlisted, given their spaces, and listed anew.
    bool use_space(SpaceIndex space);
    bool forget_space(SpaceIndex space);
    [[nodiscard]] bool uses(SpaceIndex space) const {
        return space < use_.size() && use_[space] != Use::unused;
    }
    /// A space that has just come into use needs less, if the viewer can have one more without a
    /// change in how it is listed in the others. Unless `add_space` returns false, since the viewer
    /// has the space already, each of its viewpoints must then be listed there.
    [[nodiscard]] bool can_add_space(ViewerIndex viewer) const {
        return spaces_[viewer].size() != few_spaces;
    }
    bool add_space(ViewerIndex viewer, SpaceIndex space);
    void list_in_new_space(ViewpointIndex index, ViewerIndex viewer, SpaceIndex space,
                           const Footprint& footprint);
    /// Visits those of the viewer's spaces that have grown so much that the same holds.
    void each_outgrown(ViewerIndex viewer, const auto& visit) {
        if (spaces_[viewer].size() > few_spaces) {
            for (const SpaceIndex space : spaces_[viewer]) {
                if (use_[space] == Use::small && use_space(space)) {
                    visit(space);
                }
            }
        }
    }
    /// None of the viewer's viewpoints may be listed meanwhile.
    void set_spaces(ViewerIndex viewer, const RoomTable& rooms);

    /// Visits at least the cells with entities that either footprint reaches, each once. If a
    /// viewpoint is `listed` with the second, that saves looking them up.
    void each_cell(ViewerIndex viewer, const Footprint& before, const Footprint& after,
                   ViewpointIndex listed, const auto& visit) const {
        const std::span<const Cell> cells = grid_->cells();
        const bool is_fine = before.level == 0 && after.level == 0 && !before.wide && !after.wide;
        const bool is_known = is_fine && listed != none;
        for (const SpaceIndex space : spaces_[viewer]) {
            const Box old = is_fine ? before.box : before.box.within(grid_->bounds_of(space));
            const Box now = is_fine ? after.box : after.box.within(grid_->bounds_of(space));
            const auto visit_at = [&](glm::ivec3 coordinates) {
                if (const Cell* cell = grid_->find(space, coordinates)) {
                    visit(*cell);
                }
            };
            if (is_wide_in(viewer, space, before) || is_wide_in(viewer, space, after) ||
                (!is_fine && now.volume() + old.volume() >
                                 static_cast<double>(grid_->cells_of(space).size()))) {
                for (const CellIndex cell : grid_->cells_of(space)) {
                    visit(cells[cell]);
                }
            } else {
                old.each_outside(now, visit_at);
                (is_known ? Box{} : now).each_outside({}, visit_at);
            }
        }
        if (is_known) {
            for (const Entry entry : entries_[listed]) {
                base::prefetch_object(cells[entry.cell]);
            }
            for (const Entry entry : entries_[listed]) {
                visit(cells[entry.cell]);
            }
        }
    }

    /// Returns how many cells list the viewpoint. A null `reach` is not compared.
    std::size_t validate(ViewpointIndex index, ViewerIndex viewer, const Footprint& footprint,
                         const Reach* reach) const;

private:
    /// A viewer in more spaces is listed just once in each that is small.
    static constexpr std::size_t few_spaces = 8;

    enum class Use : std::uint8_t { unused, small, large };

    /// Where one cell holds a viewpoint.
    struct Entry {
        CellIndex cell = none;
        std::uint32_t offset = 0;
    };

    [[nodiscard]] bool is_wide_in(ViewerIndex viewer, SpaceIndex space,
                                  const Footprint& footprint) const {
        return footprint.wide || (spaces_[viewer].size() > few_spaces &&
                                  use_[space] != Use::large && footprint.box != Box{});
    }
    void list(ViewpointIndex index, ViewerIndex viewer, SpaceIndex space, const Footprint& before,
              const Footprint& after);
    void unlist(ViewpointIndex index, std::size_t place);

    Grid* grid_;
    std::pmr::memory_resource* memory_;
    /// By viewpoint.
    std::vector<std::pmr::vector<Entry>> entries_;
    /// By viewer, sorted.
    std::vector<std::vector<SpaceIndex>> spaces_;
    /// By space. The open one counts as large.
    std::vector<Use> use_{Use::large};
};

} // namespace entangle::interest
