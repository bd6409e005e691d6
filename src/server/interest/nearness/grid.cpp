#include "server/interest/nearness/grid.hpp"

#include "base/assert.hpp"

#include <utility>

namespace entangle::interest {

/// Mixed, because the map goes by the low bits.
std::size_t Grid::KeyHash::operator()(Key key) const {
    const auto part = [](int value) { return static_cast<std::uint64_t>(value) & 0x1F'FFFFU; };
    const std::uint64_t mixed = ((part(key.x) | part(key.y) << 21U | part(key.z) << 42U) +
                                 part(key.w) * 0x85EB'CA6B'C2B3U) *
                                0x9E37'79B9'7F4A'7C15U;
    return static_cast<std::size_t>(mixed ^ mixed >> 43U);
}

void Grid::insert(EntityIndex entity, SpaceIndex space, glm::vec3 position, float range) {
    places_.resize(std::max<std::size_t>(places_.size(), entity + 1));
    places_[entity].position = sanitise(position);
    if (range_) {
        ranges_.resize(places_.size());
        ranges_[entity] = range;
    }
    anchor(entity, space);
}

void Grid::move(EntityIndex entity, glm::vec3 position, Pairs& pairs) {
    if (try_move(entity, position, pairs)) {
        return;
    }
    // A viewpoint that loses the entity is listed in the old cell, one that gains it in the new.
    const Place& place = places_[entity];
    const glm::vec3 from = place.anchor;
    const SpaceIndex space = cells_[place.cell].space;
    cross_viewpoints(entity, from, place.position, pairs);
    remove(entity);
    anchor(entity, space);
    cross_viewpoints(entity, from, place.position, pairs);
}

bool Grid::try_anchor(EntityIndex entity, Pairs& pairs) {
    Place& place = places_[entity];
    Cell& home = cells_[place.cell];
    home.prefetch_viewpoints();
    if (coordinates_of(place.position) != home.coordinates) {
        return false;
    }
    const glm::vec3 from = std::exchange(place.anchor, place.position);
    home.move_entity(place.offset, place.anchor);
    cross_viewpoints(entity, from, place.anchor, pairs);
    return true;
}

void Grid::anchor(EntityIndex entity, SpaceIndex space) {
    Place& place = places_[entity];
    ENTANGLE_ASSERT(place.cell == none, "an entity is in one cell at a time");
    place.anchor = place.position;
    const glm::ivec3 at = coordinates_of(place.anchor);
    Box& bounds = spaces_[space].bounds;
    bounds =
        bounds == Box{} ? Box{at, at} : Box{glm::min(bounds.low, at), glm::max(bounds.high, at)};
    place.cell = open(space, at);
    place.offset = cells_[place.cell].add_entity(
        entity, place.anchor, range_ ? std::optional{squared_stretch(entity)} : std::nullopt);
}

void Grid::remove(EntityIndex entity) {
    if (contains(entity)) {
        const CellIndex cell = std::exchange(places_[entity].cell, none);
        const std::uint32_t offset = places_[entity].offset;
        places_[cells_[cell].remove_entity(offset)].offset = offset;
        close_if_empty(cell);
    }
}

void Grid::cross_viewpoints(EntityIndex entity, glm::vec3 from, glm::vec3 to, Pairs& pairs) const {
    any_cell_over(entity, [&](const Cell& cell) {
        if (cell.viewpoint_count() > 0) {
            cell.cross_viewpoints(entity, from, to, squared_stretch(entity),
                                  metric_->padded_boundaries, pairs);
        }
        return false;
    });
}

void Grid::list_viewpoints_near(EntityIndex entity, Pairs& pairs) const {
    // A move to beyond every radius leaves exactly the viewpoints that hold the entity now. No
    // radius passes 2e17, and the square of this distance still fits a float.
    constexpr glm::vec3 out_of_reach{5e18F, 0, 0};
    cross_viewpoints(entity, places_[entity].anchor, out_of_reach, pairs);
}

void Grid::resize(float usual, float small) {
    ENTANGLE_ASSERT(
        std::ranges::all_of(cells_, [](const Cell& cell) { return cell.viewpoint_count() == 0; }),
        "no viewpoint is listed while the cells change size");
    // Every viewpoint is in every layer, so there it must reach into few cells.
    cell_size_ = std::max(usual * (range_ ? 2.25F : 0.75F), 1e-6F);
    slack_ = slack_for(small);
    for (Space& space : spaces_) {
        space.bounds = {};
        space.levels = 0;
    }
    for (EntityIndex entity = 0; entity < places_.size(); ++entity) {
        if (contains(entity)) {
            const SpaceIndex space = cells_[places_[entity].cell].space;
            remove(entity);
            anchor(entity, space);
        }
    }
}

glm::vec3 Grid::limit(glm::vec3 position) {
    const glm::vec3 numbers = glm::mix(position, glm::vec3{0}, glm::isnan(position));
    return glm::clamp(numbers, -max_coordinate, max_coordinate);
}

/// The origin is in the middle of a cell, so that level ground takes one layer of cells, not two.
glm::ivec3 Grid::coordinates_of(glm::vec3 position) const {
    return glm::ivec3{glm::floor(glm::clamp(position * axes_ / cell_size_ + 0.5F, -1e6F, 1e6F))};
}

void Grid::add_spaces(SpaceIndex last) {
    while (spaces_.size() <= last) {
        cells_.emplace_back(memory_).space = static_cast<SpaceIndex>(spaces_.size());
        spaces_.push_back({static_cast<CellIndex>(cells_.size() - 1)});
    }
}

CellIndex Grid::open(SpaceIndex space, glm::ivec3 coordinates, int level) {
    const auto [entry, is_new] = open_.try_emplace(key_of(space, coordinates, level), 0U);
    if (is_new) {
        if (closed_.empty()) {
            closed_.push_back(static_cast<CellIndex>(cells_.size()));
            cells_.emplace_back(memory_);
            closed_.reserve(cells_.capacity());
        }
        entry->second = closed_.back();
        closed_.pop_back();
        Cell& cell = cells_[entry->second];
        cell.coordinates = coordinates;
        cell.level = level;
        cell.space = space;
        spaces_[space].levels |= 1U << level;
        cell.place = static_cast<std::uint32_t>(spaces_[space].cells.size());
        spaces_[space].cells.push_back(entry->second);
    }
    return entry->second;
}

void Grid::close_if_empty(CellIndex cell) {
    Cell& closing = cells_[cell];
    if (closing.empty() && cell != everywhere(closing.space)) {
        open_.erase(key_of(closing.space, closing.coordinates, closing.level));
        std::vector<CellIndex>& others = spaces_[closing.space].cells;
        cells_[others[closing.place] = others.back()].place = closing.place;
        others.pop_back();
        closing = Cell{memory_};
        closed_.push_back(cell);
    }
}

const Cell* Grid::find(SpaceIndex space, glm::ivec3 coordinates, int level) const {
    const auto found = open_.find(key_of(space, coordinates, level));
    return found == open_.end() ? nullptr : &cells_[found->second];
}

void Grid::validate() const {
    std::size_t placed = 0;
    for (EntityIndex entity = 0; entity < places_.size(); ++entity) {
        if (const Place& place = places_[entity]; place.cell != none) {
            ENTANGLE_ASSERT(squared_distance(place.position, place.anchor) <= slack_ * slack_,
                            "an entity is within the slack of its anchor");
            ENTANGLE_ASSERT(find(cells_[place.cell].space, coordinates_of(place.anchor)) ==
                                &cells_[place.cell],
                            "an entity is in the cell that holds its anchor");
            cells_[place.cell].validate_entity(place.offset, entity, place.anchor);
            ++placed;
        }
    }
    std::size_t held = 0;
    for (const auto [key, cell] : open_) {
        ENTANGLE_ASSERT(
            key == key_of(cells_[cell].space, cells_[cell].coordinates, cells_[cell].level) &&
                !cells_[cell].empty() && cells_of(cells_[cell].space)[cells_[cell].place] == cell,
            "an open cell holds something, and is found by its coordinates");
        held += cells_[cell].entity_count();
    }
    ENTANGLE_ASSERT(held == placed, "cells hold only the entities that are placed in them");
    ENTANGLE_ASSERT(open_.size() + closed_.size() + spaces_.size() == cells_.size(),
                    "a cell is either open or closed");
}

} // namespace entangle::interest
