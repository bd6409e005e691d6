#include "server/interest/nearness/viewpoints.hpp"

#include "base/assert.hpp"

#include <utility>

namespace entangle::interest {
namespace {

/// Keeps squared radii finite.
constexpr float max_radius = 1e17F;
/// A viewpoint whose radius spans more cells than this is listed in larger ones.
constexpr float max_cells_in_reach = 3;
/// Fewer moves are not worth another thread.
constexpr std::size_t sweep_grain = 32;
/// A sweep lists all that a viewpoint jumps in among, even in a flood, in which none can enter. So
/// after `max_swept` of those in an update, a jump into a `throng` unsettles the viewer instead.
constexpr std::size_t max_swept = 32'768;
constexpr std::size_t throng = 1024;

} // namespace

Viewpoints::Viewpoints(const Metric& metric, Grid& grid, const RoomTable& rooms,
                       std::pmr::memory_resource& memory, Executor& executor)
    : metric_{&metric},
      grid_{&grid},
      rooms_{&rooms},
      listings_{grid, memory},
      sweepers_{executor, {}} {
    grid.resize(grid.range().value_or(fit_.radii().usual),
                grid.range().value_or(fit_.radii().small));
}

// Changes

void Viewpoints::add(ViewpointIndex index, ViewerIndex viewer) {
    while (index >= all_.size()) {
        all_.emplace_back();
        moves_.reserve(all_.capacity());
    }
    listings_.add(index, viewer);
    viewers_.resize(std::max<std::size_t>(viewers_.size(), viewer + 1));
    std::vector<ViewpointIndex>& own = viewers_[viewer].viewpoints;
    // A viewer that is new to this grid has yet to learn its spaces.
    if (own.empty() && !rooms_->rooms_of(viewer).empty()) {
        unsettle(viewer);
    }
    all_[index].viewer = viewer;
    all_[index].place = static_cast<std::uint32_t>(own.size());
    // No real radius is negative, so the first move always anchors the viewpoint.
    all_[index].radius = -1;
    own.push_back(index);
    note_turnover(viewer);
}

void Viewpoints::move(ViewpointIndex index, glm::vec3 position, float radius) {
    Viewpoint& moved = all_[index];
    ENTANGLE_ASSERT(moved.viewer != none, "only a viewpoint in use is moved");
    moved.position = grid_->sanitise(position);
    radius = grid_->range().value_or(radius > 0 ? std::min(radius, max_radius) : 0);
    const bool resized = std::exchange(moved.radius, radius) != radius;
    radii_changed_ |= resized;
    const float slack = grid_->slack_for(radius);
    if (resized || squared_distance(moved.position, moved.footprint.reach.anchor) > slack * slack) {
        set_footprint(index, footprint_of(moved));
    }
}

void Viewpoints::remove(ViewpointIndex index) {
    Viewpoint& removed = all_[index];
    ENTANGLE_ASSERT(removed.viewer != none, "a viewpoint is removed once");
    note_turnover(removed.viewer);
    set_footprint(index, {});
    std::vector<ViewpointIndex>& own = viewers_[std::exchange(removed.viewer, none)].viewpoints;
    all_[own[removed.place] = own.back()].place = removed.place;
    own.pop_back();
    radii_changed_ = true;
}

/// The spheres of an army overlap, so to sweep each would list the same entities again and again.
void Viewpoints::note_turnover(ViewerIndex viewer) {
    if (++viewers_[viewer].turnover == 1) {
        turned_.push_back(viewer);
    } else if (viewers_[viewer].turnover > few + viewers_[viewer].viewpoints.size() / few) {
        unsettle(viewer);
    }
}

void Viewpoints::unsettle(ViewerIndex viewer) {
    if (viewer < viewers_.size() && !std::exchange(viewers_[viewer].unsettled, true)) {
        unsettled_.push_back(viewer);
    }
}

void Viewpoints::unsettle_all_in(SpaceIndex space) {
    rooms_->each_viewer(space, [&](ViewerIndex viewer) { unsettle(viewer); });
}

void Viewpoints::use_space(SpaceIndex space) {
    const bool is_new = !listings_.uses(space);
    if (!listings_.use_space(space)) {
        return;
    }
    rooms_->each_viewer(space, [&](ViewerIndex viewer) {
        if (viewer >= viewers_.size() || viewers_[viewer].unsettled) {
            return;
        }
        if (!is_new || !listings_.can_add_space(viewer)) {
            unsettle(viewer);
        } else if (listings_.add_space(viewer, space)) {
            for (const ViewpointIndex index : of(viewer)) {
                listings_.list_in_new_space(index, viewer, space, all_[index].footprint);
            }
        }
    });
}

void Viewpoints::forget_space(SpaceIndex space) {
    if (listings_.forget_space(space)) {
        unsettle_all_in(space);
    }
}

/// Either anchor may lag, so both radii are moved into the band by the sum of the two slacks.
Footprint Viewpoints::footprint_of(const Viewpoint& viewpoint) const {
    const float radius = viewpoint.radius;
    const float slack = (grid_->slack_for(radius) + grid_->slack()) * grid_->max_stretch();
    const float outer = radius * (1 + metric_->hysteresis);
    const bool exact = radius + slack > outer - slack;
    const float leave = exact ? outer + slack : outer - slack;
    const float enter = exact ? leave : radius + slack;
    const float cells = leave / grid_->cell_size();
    int level = cells > max_cells_in_reach ? 1 : 0;
    while (level > 0 && level <= Grid::max_level && cells > std::ldexp(1.0F, 2 * level)) {
        ++level;
    }
    const bool wide = level > Grid::max_level;
    // A little more than the radius, so that rounding never leaves out a cell.
    const glm::vec3 extent{leave * 1.001F};
    const glm::vec3 centre = viewpoint.position;
    const Box box{grid_->coordinates_of(centre - extent), grid_->coordinates_of(centre + extent)};
    return {
        {centre, enter * enter, leave * leave}, exact, wide, wide ? 0 : level, wide ? Box{} : box};
}

void Viewpoints::set_footprint(ViewpointIndex index, const Footprint& after) {
    Viewpoint& viewpoint = all_[index];
    const Footprint before = std::exchange(viewpoint.footprint, after);
    if (before.exact == after.exact) {
        moves_.push_back({index, viewpoint.viewer, before, after});
    } else {
        // What an exact viewpoint has let in or kept out need not cross a radius as that ends.
        after.exact ? exact_.push_back(index) : static_cast<void>(std::erase(exact_, index));
        moves_.push_back({index, viewpoint.viewer, before, {}});
        moves_.push_back({index, viewpoint.viewer, {}, after});
    }
    viewpoint.last_move = static_cast<std::uint32_t>(moves_.size() - 1);
    if (!before.has_cells_of(after)) {
        listings_.relist(index, viewpoint.viewer, before, after);
    }
}

// The update

void Viewpoints::update(Pairs& pairs, std::vector<ViewerIndex>& unsettled) {
    if (std::exchange(radii_changed_, false) && !grid_->range()) {
        for (const Viewpoint& viewpoint : all_) {
            // A viewpoint that sees nothing or everything does not show the scale of the world.
            if (viewpoint.viewer != none && viewpoint.radius > 0 &&
                viewpoint.radius < Grid::max_coordinate) {
                fit_.add(viewpoint.radius);
            }
        }
        fit_.measure();
    }
    if (fit_.is_due()) {
        refit();
    }
    for (std::size_t listed = 0; const Move& move : moves_) {
        listings_.each_outgrown(move.viewer, [&](SpaceIndex space) { unsettle_all_in(space); });
        const std::size_t count = count_landed_among(move);
        listed += count;
        if (count > throng && listed > max_swept) {
            unsettle(move.viewer);
        }
    }
    sweep_moves(pairs);
    for (const ViewerIndex viewer : unsettled_) {
        settle(viewer);
        unsettled.push_back(viewer);
    }
    unsettled_.clear();
    for (const ViewerIndex viewer : turned_) {
        viewers_[viewer].turnover = 0;
    }
    turned_.clear();
    for (const ViewpointIndex index : exact_) {
        sweep({index, all_[index].viewer, {}, all_[index].footprint}, pairs);
    }
}

void Viewpoints::settle(ViewerIndex viewer) {
    Viewer& client = viewers_[viewer];
    for (const ViewpointIndex index : client.viewpoints) {
        listings_.relist(index, viewer, all_[index].footprint, {});
    }
    listings_.set_spaces(viewer, *rooms_);
    for (const ViewpointIndex index : client.viewpoints) {
        listings_.relist(index, viewer, {}, all_[index].footprint);
        listings_.publish(index, all_[index].footprint.reach);
    }
    client.unsettled = false;
}

void Viewpoints::refit() {
    for (ViewerIndex viewer = 0; viewer < viewers_.size(); ++viewer) {
        unsettle(viewer);
        for (const ViewpointIndex index : viewers_[viewer].viewpoints) {
            listings_.relist(index, viewer, all_[index].footprint, {});
        }
    }
    grid_->resize(fit_.radii().usual, fit_.radii().small);
    moves_.clear();
    exact_.clear();
    for (const Viewer& client : viewers_) {
        for (const ViewpointIndex index : client.viewpoints) {
            all_[index].footprint = footprint_of(all_[index]);
            exact_.insert(exact_.end(), all_[index].footprint.exact ? 1 : 0, index);
        }
    }
}

void Viewpoints::sweep_moves(Pairs& pairs) {
    sweepers_.run(moves_.size(), sweep_grain, [&](Pairs& found, std::size_t at, std::size_t end) {
        for (; at < end; ++at) {
            if (viewers_[moves_[at].viewer].unsettled) {
                continue;
            }
            sweep(moves_[at], found);
            // Only a viewpoint's latest move gives its cells the reach, so no two threads do.
            if (const Viewpoint& viewpoint = all_[moves_[at].index]; viewpoint.last_move == at) {
                listings_.publish(moves_[at].index, viewpoint.footprint.reach);
            }
        }
    });
    sweepers_.collect([&](Pairs& found) {
        pairs.insert(pairs.end(), found.begin(), found.end());
        found.clear();
    });
    moves_.clear();
}

void Viewpoints::each_cell(const Move& move, const auto& visit) const {
    // A later move may have changed the viewpoint's cells.
    const Viewpoint& now = all_[move.index];
    const bool is_listed = now.viewer == move.viewer && now.footprint.has_cells_of(move.after);
    listings_.each_cell(move.viewer, move.before, move.after, is_listed ? move.index : none, visit);
}

std::size_t Viewpoints::count_landed_among(const Move& move) const {
    const Reach& before = move.before.reach;
    const Reach& after = move.after.reach;
    const bool jumps = after.enter > 4 * std::max(before.enter, 0.0F) ||
                       4 * squared_distance(before.anchor, after.anchor) > after.enter;
    if (!jumps || after.enter < 0 || of(move.viewer).size() > few) {
        return 0;
    }
    std::size_t count = 0;
    each_cell({move.index, move.viewer, {}, move.after},
              [&](const Cell& cell) { count += cell.entity_count(); });
    return count;
}

void Viewpoints::sweep(const Move& move, Pairs& pairs) const {
    // Each cell loads while the one before it is tested.
    const Cell* waiting = nullptr;
    const auto test_waiting = [&] {
        if (waiting != nullptr) {
            waiting->cross_entities(move.viewer, move.before.reach, move.after.reach,
                                    metric_->padded_boundaries, pairs);
        }
    };
    each_cell(move, [&](const Cell& cell) {
        if (cell.entity_count() > 0) {
            cell.prefetch_entities();
            test_waiting();
            waiting = &cell;
        }
    });
    test_waiting();
}

void Viewpoints::list_entities_near(ViewerIndex viewer, Pairs& pairs) {
    const std::span<const ViewpointIndex> own = of(viewer);
    if (own.size() == 1) {
        Footprint all = all_[own[0]].footprint;
        all.reach.enter = all.reach.leave;
        sweep({own[0], viewer, {}, all}, pairs);
        return;
    }
    const std::span<const Cell> cells = grid_->cells();
    listed_in_.resize(cells.size());
    ++calls_;
    for (const ViewpointIndex index : own) {
        each_cell({index, viewer, {}, all_[index].footprint}, [&](const Cell& cell) {
            std::uint64_t& last = listed_in_[static_cast<std::size_t>(&cell - cells.data())];
            if (std::exchange(last, calls_) != calls_) {
                cell.list_entities(viewer, pairs);
            }
        });
    }
}

// Queries

bool Viewpoints::any_near(ViewerIndex viewer, EntityIndex entity, bool seen,
                          const auto& test) const {
    const Grid::Place& place = grid_->place_of(entity);
    const float stretch = grid_->squared_stretch(entity);
    const auto passes = [&](ViewpointIndex index) {
        const Viewpoint& viewpoint = all_[index];
        if (!viewpoint.footprint.reach.holds(place.anchor, stretch, seen)) {
            return false;
        }
        // Just inside the band's edge, for a game that measures with other rounding.
        const float radius = viewpoint.radius * (seen ? 1 + 0.9F * metric_->hysteresis : 1);
        return (!viewpoint.footprint.exact ||
                squared_distance(place.position, viewpoint.position) <= radius * radius) &&
               test(index);
    };
    const std::span<const ViewpointIndex> own = of(viewer);
    if (own.size() <= few || has_moves() || viewers_[viewer].unsettled) {
        return std::ranges::any_of(own, passes);
    }
    // Where a team shares its sight, a cell lists each viewpoint once for each of the clients.
    bool is_crowded = false;
    const bool found = grid_->any_cell_over(entity, [&](const Cell& cell) {
        is_crowded = cell.viewpoint_count() > few * own.size();
        return is_crowded || cell.any_viewpoint_of(viewer, passes);
    });
    return is_crowded ? std::ranges::any_of(own, passes) : found;
}

bool Viewpoints::is_near(ViewerIndex viewer, EntityIndex entity, bool seen) const {
    return any_near(viewer, entity, seen, [](ViewpointIndex /*index*/) { return true; });
}

float Viewpoints::boundary_passed(ViewerIndex viewer, EntityIndex entity) const {
    const std::vector<float>& padded = metric_->padded_boundaries;
    auto nearest = padded.end();
    any_near(viewer, entity, true, [&](ViewpointIndex index) {
        nearest = std::lower_bound(
            padded.begin(), nearest,
            squared_distance(grid_->place_of(entity).anchor, all_[index].footprint.reach.anchor));
        return nearest == padded.begin();
    });
    return nearest == padded.begin()
               ? 0
               : metric_->boundaries[static_cast<std::size_t>(nearest - padded.begin()) - 1];
}

/// Measured between the true positions, not the anchors.
Sight Viewpoints::sight(ViewpointIndex index, EntityIndex entity) const {
    ENTANGLE_ASSERT(grid_->contains(entity), "only an entity with a position has a distance");
    return {std::sqrt(squared_distance(grid_->place_of(entity).position, all_[index].position)),
            grid_->range() ? grid_->range_of(entity) : all_[index].radius};
}

std::optional<Sight> Viewpoints::near_sight(ViewerIndex viewer, EntityIndex entity) const {
    if (const std::span<const ViewpointIndex> own = of(viewer); own.size() == 1) {
        return sight(own[0], entity);
    }
    std::optional<Sight> nearest;
    std::size_t tried = 0;
    any_near(viewer, entity, true, [&](ViewpointIndex index) {
        const Sight each = sight(index, entity);
        nearest = !nearest || each.distance * nearest->radius < nearest->distance * each.radius
                      ? each
                      : nearest;
        return ++tried == few;
    });
    return nearest;
}

Sight Viewpoints::best_sight(ViewerIndex viewer, EntityIndex entity) const {
    ENTANGLE_ASSERT(!of(viewer).empty(), "only a viewer with a viewpoint has a sight");
    const auto shortfall = [&](ViewpointIndex index) {
        const auto [distance, radius] = sight(index, entity);
        return distance - radius;
    };
    return sight(std::ranges::min(of(viewer), {}, shortfall), entity);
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
    std::size_t entries = 0;
    for (ViewpointIndex index = 0; index < all_.size(); ++index) {
        const Viewpoint& viewpoint = all_[index];
        ENTANGLE_ASSERT(std::ranges::count(exact_, index) == (viewpoint.footprint.exact ? 1 : 0),
                        "each exact viewpoint is listed once");
        entries += listings_.validate(index, viewpoint.viewer, viewpoint.footprint,
                                      has_moves() ? nullptr : &viewpoint.footprint.reach);
        if (viewpoint.viewer == none) {
            continue;
        }
        const float slack = grid_->slack_for(viewpoint.radius);
        ENTANGLE_ASSERT(squared_distance(viewpoint.position, viewpoint.footprint.reach.anchor) <=
                            slack * slack,
                        "a viewpoint is within its slack of its anchor");
        ENTANGLE_ASSERT(of(viewpoint.viewer)[viewpoint.place] == index,
                        "a viewer lists each of its viewpoints");
        --in_use;
    }
    for (const Cell& cell : grid_->cells()) {
        entries -= cell.viewpoint_count();
    }
    ENTANGLE_ASSERT(in_use == 0, "each viewpoint has a key");
    ENTANGLE_ASSERT(entries == 0, "cells hold only the viewpoints that have an entry there");
}

} // namespace entangle::interest
