#include "interest/grid.hpp"

#include <utility>

namespace entangle::interest {

Grid::Grid(float hysteresis, glm::vec3 axes, std::pmr::memory_resource& memory, Executor& executor)
    : hysteresis_{hysteresis},
      axes_{axes},
      memory_{&memory},
      cells_{memory},
      sweepers_{executor, {}} {}

glm::vec3 Grid::limit(glm::vec3 position) {
    for (int axis = 0; axis < 3; ++axis) {
        position[axis] = std::isnan(position[axis])
                             ? 0
                             : std::clamp(position[axis], -max_coordinate, max_coordinate);
    }
    return position;
}

/// The origin is in the middle of a cell, so that level ground takes one layer of them and not two.
glm::ivec3 Grid::cell_at(glm::vec3 position) const {
    return glm::ivec3{glm::floor(glm::clamp(position * axes_ / cell_size_ + 0.5F, -1e6F, 1e6F))};
}

void Grid::link(EntityIndex entity) {
    Place& place = places_[entity];
    place.anchor = place.position;
    place.cell = cells_.open(cell_at(place.anchor));
    place.offset = cells_[place.cell].add_entity(entity, place.anchor);
}

void Grid::unlink(EntityIndex entity) {
    const CellIndex cell = std::exchange(places_[entity].cell, none);
    const std::uint32_t offset = places_[entity].offset;
    places_[cells_[cell].remove_entity(offset)].offset = offset;
    cells_.close_if_empty(cell);
}

bool Grid::try_anchor(EntityIndex entity, Pairs& pairs) {
    Place& place = places_[entity];
    Cell& home = cells_[place.cell];
    home.prefetch_eyes();
    if (cell_at(place.position) != home.coordinates) {
        return false;
    }
    const glm::vec3 from = std::exchange(place.anchor, place.position);
    home.move_entity(place.offset, place.anchor);
    cells_[Cells::everywhere].cross_eyes(entity, from, place.anchor, pairs);
    home.cross_eyes(entity, from, place.anchor, pairs);
    return true;
}

void Grid::place(EntityIndex entity, glm::vec3 position) {
    if (try_move(entity, position, pairs_)) {
        return;
    }
    places_.resize(std::max<std::size_t>(places_.size(), entity + 1));
    Place& place = places_[entity];
    place.position = sanitise(position);
    if (place.cell == none) {
        link(entity);
        return;
    }
    const glm::vec3 from = place.anchor;
    cells_[Cells::everywhere].cross_eyes(entity, from, place.position, pairs_);
    cells_[place.cell].cross_eyes(entity, from, place.position, pairs_);
    unlink(entity);
    link(entity);
    cells_[place.cell].cross_eyes(entity, from, place.position, pairs_);
}

void Grid::remove(EntityIndex entity) {
    if (contains(entity)) {
        unlink(entity);
    }
}

void Grid::list_near_entity(EntityIndex entity) {
    const Place& place = places_[entity];
    cells_[Cells::everywhere].list_eyes(entity, place.anchor, pairs_);
    cells_[place.cell].list_eyes(entity, place.anchor, pairs_);
}

bool Grid::is_near(std::span<const EyeIndex> eyes, EntityIndex entity, bool seen) const {
    const Place& place = places_[entity];
    if (eyes.size() > few_eyes) {
        const ViewerIndex viewer = viewer_of(eyes.front());
        return cells_[place.cell].is_reached(viewer, place.anchor, seen) ||
               cells_[Cells::everywhere].is_reached(viewer, place.anchor, seen);
    }
    return std::ranges::any_of(
        eyes, [&](EyeIndex eye) { return eyes_[eye].cover.reach.holds(place.anchor, seen); });
}

Grid::Sight Grid::sight(EyeIndex eye, EntityIndex entity) const {
    return {std::sqrt(squared_distance(places_[entity].position, eyes_[eye].position)),
            eyes_[eye].radius};
}

float Grid::closeness(EyeIndex eye, EntityIndex entity) const {
    const auto [distance, radius] = sight(eye, entity);
    return distance < radius ? 1 - distance / radius : 0;
}

/// The bits of its coordinates in quarter cells, interleaved.
std::uint32_t Grid::locality(EyeIndex eye) const {
    const glm::uvec3 cell{cell_at(eyes_[eye].position * 4.0F)};
    std::uint32_t key = 0;
    for (unsigned bit = 0; bit < 10; ++bit) {
        key |= ((cell.x >> bit & 1U) | (cell.y >> bit & 1U) << 1U | (cell.z >> bit & 1U) << 2U)
               << 3 * bit;
    }
    return key;
}

} // namespace entangle::interest
