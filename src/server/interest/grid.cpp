#include "server/interest/grid.hpp"

#include "base/assert.hpp"

#include <utility>

namespace entangle::interest {
namespace {

/// Unique among cells within 2^21 of each other, and mixed because the map goes by the low bits.
std::uint64_t key_of(glm::ivec3 cell) {
    const auto part = [](int value) { return static_cast<std::uint64_t>(value) & 0x1F'FFFFU; };
    const std::uint64_t mixed =
        (part(cell.x) | part(cell.y) << 21U | part(cell.z) << 42U) * 0x9E37'79B9'7F4A'7C15U;
    return mixed ^ mixed >> 43U;
}

} // namespace

void Grid::place(EntityIndex entity, glm::vec3 position, Pairs& pairs) {
    if (try_move(entity, position, pairs)) {
        return;
    }
    places_.resize(std::max<std::size_t>(places_.size(), entity + 1));
    Place& place = places_[entity];
    place.position = sanitise(position);
    if (place.cell == none) {
        insert(entity);
        return;
    }
    // A viewpoint that loses the entity is listed in the old cell, one that gains it in the new.
    const glm::vec3 from = place.anchor;
    cross_viewpoints(entity, from, place.position, pairs);
    remove(entity);
    insert(entity);
    cells_[place.cell].cross_viewpoints(entity, from, place.position, pairs);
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

void Grid::insert(EntityIndex entity) {
    Place& place = places_[entity];
    ENTANGLE_ASSERT(place.cell == none, "an entity is in one cell at a time");
    place.anchor = place.position;
    place.cell = open(coordinates_of(place.anchor));
    place.offset = cells_[place.cell].add_entity(entity, place.anchor);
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
    cells_[everywhere].cross_viewpoints(entity, from, to, pairs);
    cells_[places_[entity].cell].cross_viewpoints(entity, from, to, pairs);
}

void Grid::list_viewpoints_near(EntityIndex entity, Pairs& pairs) const {
    // A move to beyond every radius leaves exactly the viewpoints that hold the entity now. No
    // radius passes 2e17, and the square of this distance still fits a float.
    constexpr glm::vec3 out_of_reach{1e19F, 0, 0};
    cross_viewpoints(entity, places_[entity].anchor, out_of_reach, pairs);
}

void Grid::resize(float cell_size, float slack) {
    ENTANGLE_ASSERT(
        std::ranges::all_of(cells_, [](const Cell& cell) { return cell.viewpoint_count() == 0; }),
        "no viewpoint is listed while the cells change size");
    cell_size_ = cell_size;
    slack_ = slack;
    for (EntityIndex entity = 0; entity < places_.size(); ++entity) {
        if (contains(entity)) {
            remove(entity);
            insert(entity);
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

CellIndex Grid::open(glm::ivec3 coordinates) {
    const auto [entry, is_new] = open_.try_emplace(key_of(coordinates), 0U);
    if (is_new) {
        if (closed_.empty()) {
            closed_.push_back(static_cast<CellIndex>(cells_.size()));
            cells_.emplace_back(memory_);
            closed_.reserve(cells_.capacity());
        }
        entry->second = closed_.back();
        closed_.pop_back();
        cells_[entry->second].coordinates = coordinates;
    }
    return entry->second;
}

void Grid::close_if_empty(CellIndex cell) {
    if (cell != everywhere && cells_[cell].empty()) {
        open_.erase(key_of(cells_[cell].coordinates));
        cells_[cell] = Cell{memory_};
        closed_.push_back(cell);
    }
}

const Cell* Grid::find(glm::ivec3 coordinates) const {
    const auto found = open_.find(key_of(coordinates));
    return found == open_.end() ? nullptr : &cells_[found->second];
}

void Grid::validate() const {
    std::size_t placed = 0;
    for (EntityIndex entity = 0; entity < places_.size(); ++entity) {
        if (const Place& place = places_[entity]; place.cell != none) {
            ENTANGLE_ASSERT(squared_distance(place.position, place.anchor) <= slack_ * slack_,
                            "an entity is within the slack of its anchor");
            ENTANGLE_ASSERT(find(coordinates_of(place.anchor)) == &cells_[place.cell],
                            "an entity is in the cell that holds its anchor");
            cells_[place.cell].validate_entity(place.offset, entity, place.anchor);
            ++placed;
        }
    }
    std::size_t held = 0;
    for (const auto [key, cell] : open_) {
        ENTANGLE_ASSERT(key == key_of(cells_[cell].coordinates) && !cells_[cell].empty(),
                        "an open cell holds something, and is found by its coordinates");
        held += cells_[cell].entity_count();
    }
    ENTANGLE_ASSERT(held == placed, "cells hold only the entities that are placed in them");
    ENTANGLE_ASSERT(open_.size() + closed_.size() + 1 == cells_.size(),
                    "a cell is either open or closed");
}

} // namespace entangle::interest
