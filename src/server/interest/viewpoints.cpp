#include "server/interest/viewpoints.hpp"

#include "base/assert.hpp"

#include <utility>

namespace entangle::interest {
namespace {

/// Keeps squared radii finite.
constexpr float max_radius = 1e17F;
/// A viewpoint whose radius spans more cells than this is wide.
constexpr float max_cells_in_reach = 3;
/// Fewer moves are not worth another thread.
constexpr std::size_t sweep_grain = 32;

} // namespace

Viewpoints::Viewpoints(float hysteresis, Grid& grid, std::pmr::memory_resource& memory,
                       Executor& executor)
    : hysteresis_{hysteresis}, grid_{&grid}, memory_{&memory}, sweepers_{executor, {}} {
    grid.resize(least_radius_, slack_for(least_radius_));
}

ViewpointIndex Viewpoints::add(ViewerIndex viewer) {
    if (free_.empty()) {
        free_.push_back(static_cast<ViewpointIndex>(all_.size()));
        all_.push_back({.entries = std::pmr::vector<CellEntry>{memory_}});
        moves_.reserve(all_.capacity());
    }
    const ViewpointIndex index = free_.back();
    free_.pop_back();
    all_[index].viewer = viewer;
    // No real radius is negative, so the first move always anchors the viewpoint.
    all_[index].radius = -1;
    return index;
}

void Viewpoints::move(ViewpointIndex index, glm::vec3 position, float radius) {
    Viewpoint& moved = all_[index];
    ENTANGLE_ASSERT(moved.viewer != none, "only a viewpoint in use is moved");
    moved.position = grid_->sanitise(position);
    radius = radius > 0 ? std::min(radius, max_radius) : 0;
    const bool resized = std::exchange(moved.radius, radius) != radius;
    radii_changed_ |= resized;
    const float slack = slack_for(radius);
    if (resized || squared_distance(moved.position, moved.footprint.reach.anchor) > slack * slack) {
        anchor(index);
    }
}

void Viewpoints::remove(ViewpointIndex index) {
    ENTANGLE_ASSERT(all_[index].viewer != none, "a viewpoint is removed once");
    set_footprint(index, {});
    all_[index].viewer = none;
    free_.push_back(index);
    radii_changed_ = true;
}

/// Either anchor may lag, so both radii are moved into the band by the sum of the two slacks.
void Viewpoints::anchor(ViewpointIndex index) {
    const glm::vec3 centre = all_[index].position;
    const float radius = all_[index].radius;
    const float slack = slack_for(radius) + grid_->slack();
    const float enter = radius + slack;
    const float leave = std::max(radius * (1 + hysteresis_) - slack, enter);
    // A little more than the radius, so that rounding never leaves out a cell.
    const glm::vec3 extent{leave * 1.001F};
    const bool wide = leave > grid_->cell_size() * max_cells_in_reach;
    const Box box{grid_->coordinates_of(centre - extent), grid_->coordinates_of(centre + extent)};
    set_footprint(index, {{centre, enter * enter, leave * leave}, wide ? Box{} : box, wide});
}

void Viewpoints::set_footprint(ViewpointIndex index, const Footprint& after) {
    Viewpoint& viewpoint = all_[index];
    const Footprint before = std::exchange(viewpoint.footprint, after);
    viewpoint.last_move = static_cast<std::uint32_t>(moves_.size());
    moves_.push_back({index, viewpoint.viewer, before, after});
    if (before.box == after.box && before.wide == after.wide) {
        return;
    }
    std::pmr::vector<CellEntry>& entries = viewpoint.entries;
    for (std::size_t place = entries.size(); place-- > 0;) {
        const auto [cell, offset] = entries[place];
        if (cell == Grid::everywhere || !after.box.contains(grid_->cells()[cell].coordinates)) {
            // The cell moves another viewpoint into the gap, whose entry must follow.
            const ViewpointIndex moved = grid_->cells()[cell].remove_viewpoint(offset);
            std::ranges::find(all_[moved].entries, cell, &CellEntry::cell)->offset = offset;
            grid_->close_if_empty(cell);
            entries[place] = entries.back();
            entries.pop_back();
        }
    }
    const auto list_in = [&](CellIndex cell) {
        entries.push_back({cell, grid_->cells()[cell].add_viewpoint(index, viewpoint.viewer)});
    };
    after.box.each_outside(before.box, [&](glm::ivec3 at) { list_in(grid_->open(at)); });
    if (after.wide) {
        list_in(Grid::everywhere);
    }
}

void Viewpoints::update(Pairs& pairs) {
    sweep_moves(pairs);
    if (std::exchange(radii_changed_, false)) {
        fit_grid(pairs);
    }
}

void Viewpoints::sweep_moves(Pairs& pairs) {
    const std::span<Cell> cells = grid_->cells();
    sweepers_.run(moves_.size(), sweep_grain, [&](Pairs& found, std::size_t at, std::size_t end) {
        for (; at < end; ++at) {
            sweep(moves_[at], found);
            // Only a viewpoint's latest move gives its cells the reach, so no two threads do.
            if (const Viewpoint& viewpoint = all_[moves_[at].index]; viewpoint.last_move == at) {
                for (const CellEntry entry : viewpoint.entries) {
                    cells[entry.cell].move_viewpoint(entry.offset, viewpoint.footprint.reach);
                }
            }
        }
    });
    sweepers_.collect([&](Pairs& found) {
        pairs.insert(pairs.end(), found.begin(), found.end());
        found.clear();
    });
    moves_.clear();
}

void Viewpoints::sweep(const Move& move, Pairs& pairs) const {
    const std::span<const Cell> cells = grid_->cells();
    // Each cell loads while the one before it is tested.
    const Cell* waiting = nullptr;
    const auto test_waiting = [&] {
        if (waiting != nullptr) {
            waiting->cross_entities(move.viewer, move.before.reach, move.after.reach, pairs);
        }
    };
    const auto pass = [&](const Cell* cell) {
        if (cell != nullptr && cell->entity_count() > 0) {
            cell->prefetch_entities();
            test_waiting();
            waiting = cell;
        }
    };
    if (move.before.wide || move.after.wide) {
        for (const Cell& cell : cells) {
            pass(&cell);
        }
    } else {
        const auto pass_at = [&](glm::ivec3 coordinates) { pass(grid_->find(coordinates)); };
        move.before.box.each_outside(move.after.box, pass_at);
        // Unless a later move changed them, the entries name the new cells with no look-up.
        if (const Viewpoint& now = all_[move.index];
            move.after.box == now.footprint.box && !now.footprint.wide) {
            for (const CellEntry entry : now.entries) {
                base::prefetch_object(cells[entry.cell]);
            }
            for (const CellEntry entry : now.entries) {
                pass(&cells[entry.cell]);
            }
        } else {
            move.after.box.each_outside({}, pass_at);
        }
    }
    test_waiting();
}

/// Cells follow the mean radius and the entities' slack the smallest. A refit touches everything,
/// so it waits until one of the two is well off.
void Viewpoints::fit_grid(Pairs& pairs) {
    float least = max_radius;
    float sum = 0;
    float count = 0;
    for (const Viewpoint& viewpoint : all_) {
        if (viewpoint.viewer != none) {
            least = std::min(least, viewpoint.radius);
            // A viewpoint that sees nothing or everything does not show the scale of the world.
            const bool counts = viewpoint.radius > 0 && viewpoint.radius < Grid::max_coordinate;
            sum += counts ? viewpoint.radius : 0;
            count += counts ? 1 : 0;
        }
    }
    const float size = grid_->cell_size();
    const float best_size = count > 0 ? sum / count * 0.75F : size;
    // The band has room for the entities' slack to be up to half as large again as it should be.
    if (least < least_radius_ * 0.7F || (count > 0 && least > least_radius_ * 1.4F) ||
        best_size < size * 0.7F || best_size > size * 1.4F) {
        for (ViewpointIndex index = 0; index < all_.size(); ++index) {
            set_footprint(index, {});
        }
        sweep_moves(pairs);
        least_radius_ = least;
        grid_->resize(std::max(best_size, 1e-6F), slack_for(least));
        for (ViewpointIndex index = 0; index < all_.size(); ++index) {
            if (all_[index].viewer != none) {
                anchor(index);
            }
        }
        sweep_moves(pairs);
    }
}

bool Viewpoints::is_near(std::span<const ViewpointIndex> own, EntityIndex entity, bool seen) const {
    const Grid::Place& place = grid_->place_of(entity);
    if (own.size() > few) {
        const ViewerIndex viewer = viewer_of(own.front());
        return grid_->cells()[place.cell].is_reached(viewer, place.anchor, seen) ||
               grid_->cells()[Grid::everywhere].is_reached(viewer, place.anchor, seen);
    }
    return std::ranges::any_of(own, [&](ViewpointIndex index) {
        return all_[index].footprint.reach.holds(place.anchor, seen);
    });
}

Sight Viewpoints::sight(ViewpointIndex index, EntityIndex entity) const {
    ENTANGLE_ASSERT(grid_->contains(entity), "only an entity with a position has a distance");
    return {std::sqrt(squared_distance(grid_->place_of(entity).position, all_[index].position)),
            all_[index].radius};
}

/// A Morton code: the bits of the viewpoint's coordinates, in quarter cells, interleaved.
std::uint32_t Viewpoints::locality(ViewpointIndex index) const {
    const glm::uvec3 cell{grid_->coordinates_of(all_[index].position * 4.0F)};
    std::uint32_t key = 0;
    for (unsigned bit = 0; bit < 10; ++bit) {
        key |= ((cell.x >> bit & 1U) | (cell.y >> bit & 1U) << 1U | (cell.z >> bit & 1U) << 2U)
               << 3 * bit;
    }
    return key;
}

void Viewpoints::validate(std::size_t in_use) const {
    ENTANGLE_ASSERT(in_use + free_.size() == all_.size(),
                    "a viewpoint is either a viewer's or free");
    std::size_t entries = 0;
    for (ViewpointIndex index = 0; index < all_.size(); ++index) {
        const Viewpoint& viewpoint = all_[index];
        const float slack = slack_for(viewpoint.radius);
        ENTANGLE_ASSERT(viewpoint.viewer == none ||
                            squared_distance(viewpoint.position,
                                             viewpoint.footprint.reach.anchor) <= slack * slack,
                        "a viewpoint is within its slack of its anchor");
        ENTANGLE_ASSERT(viewpoint.viewer != none || viewpoint.entries.empty(),
                        "no cell lists a free viewpoint");
        validate_listings(index);
        entries += viewpoint.entries.size();
    }
    std::size_t held = 0;
    for (const Cell& cell : grid_->cells()) {
        held += cell.viewpoint_count();
    }
    ENTANGLE_ASSERT(held == entries, "cells hold only the viewpoints that have an entry there");
}

void Viewpoints::validate_listings(ViewpointIndex index) const {
    const Viewpoint& viewpoint = all_[index];
    const Footprint& footprint = viewpoint.footprint;
    const glm::ivec3 sides = footprint.box.high - footprint.box.low + 1;
    ENTANGLE_ASSERT(std::ssize(viewpoint.entries) ==
                        (footprint.wide ? 1 : sides.x * sides.y * sides.z),
                    "a viewpoint is listed in every cell of its footprint");
    for (const CellEntry entry : viewpoint.entries) {
        const Cell& cell = grid_->cells()[entry.cell];
        ENTANGLE_ASSERT(entry.cell == Grid::everywhere ? footprint.wide
                                                       : footprint.box.contains(cell.coordinates),
                        "a viewpoint is listed only in the cells of its footprint");
        cell.validate_viewpoint(entry.offset, index, viewpoint.viewer,
                                has_moves() ? nullptr : &footprint.reach);
    }
}

} // namespace entangle::interest
