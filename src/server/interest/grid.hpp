#pragma once

#include "server/interest/cell.hpp"

#include <entt/container/dense_map.hpp>

#include <cmath>
#include <span>

namespace entangle::interest {

using CellIndex = std::uint32_t;

/// Space cut into cubic cells, and the entities in them. Only cells that hold something exist.
///
/// Distances are measured between anchors, not positions. An entity's anchor jumps to its position
/// only once the two are more than the slack apart, so a small move costs one comparison.
class Grid {
public:
    /// A cell with no place in space, for viewpoints too wide to list cell by cell. It stays open.
    static constexpr CellIndex everywhere = 0;
    /// Coordinates are clamped to this, which keeps squared distances finite.
    static constexpr float max_coordinate = 1e15F;

    /// Where an entity is. Two fit in a cache line.
    struct alignas(32) Place {
        glm::vec3 position{};
        glm::vec3 anchor{};
        /// The cell that holds the anchor, or `none`, and the entity's offset there.
        CellIndex cell = none;
        std::uint32_t offset = 0;
    };

    /// `axes` is 1 for each axis that counts, and 0 for the others.
    Grid(glm::vec3 axes, std::pmr::memory_resource& memory) : axes_{axes}, memory_{&memory} {
        cells_.emplace_back(memory_);
    }

    /// Adds or moves an entity. A move adds a pair for each viewpoint whose radius it crosses.
    void place(EntityIndex entity, glm::vec3 position, Pairs& pairs);
    /// Like `place` for an entity that stays in its cell. Otherwise it returns false, and the
    /// caller must `place` the entity. Threads may move different entities at once.
    bool try_move(EntityIndex entity, glm::vec3 position, Pairs& pairs) {
        if (!contains(entity)) {
            return false;
        }
        Place& place = places_[entity];
        place.position = sanitise(position);
        return squared_distance(place.position, place.anchor) <= slack_ * slack_ ||
               try_anchor(entity, pairs);
    }
    /// Does nothing for an entity that is not in the grid.
    void remove(EntityIndex entity);
    /// Adds a pair for each viewpoint that has the entity within its leaving radius.
    void list_viewpoints_near(EntityIndex entity, Pairs& pairs) const;
    /// Anchors every entity anew in cells of another size. No viewpoint may be listed meanwhile.
    void resize(float cell_size, float slack);

    [[nodiscard]] bool contains(EntityIndex entity) const {
        return entity < places_.size() && places_[entity].cell != none;
    }
    [[nodiscard]] const Place& place_of(EntityIndex entity) const { return places_[entity]; }
    void prefetch_place(EntityIndex entity) const {
        base::prefetch(places_.data() + std::min<std::size_t>(entity, places_.size()));
    }

    /// The position with every coordinate finite, and 0 on the axes that do not count.
    [[nodiscard]] glm::vec3 sanitise(glm::vec3 position) const {
        const bool sane =
            std::abs(position.x) + std::abs(position.y) + std::abs(position.z) <= max_coordinate;
        return (sane ? position : limit(position)) * axes_;
    }
    [[nodiscard]] glm::ivec3 coordinates_of(glm::vec3 position) const;
    [[nodiscard]] float cell_size() const { return cell_size_; }
    [[nodiscard]] float slack() const { return slack_; }

    /// Finds or makes a cell. Whoever takes the last thing out of a cell must close it.
    CellIndex open(glm::ivec3 coordinates);
    void close_if_empty(CellIndex cell);
    /// Null if no cell is open there.
    [[nodiscard]] const Cell* find(glm::ivec3 coordinates) const;
    /// By index. Closed cells are among them, and are empty.
    [[nodiscard]] std::span<Cell> cells() { return cells_; }

    void validate() const;

private:
    /// Turns a NaN into 0, and clamps the other coordinates.
    [[nodiscard]] static glm::vec3 limit(glm::vec3 position);
    /// Anchors the entity at its position, and adds it to the cell there.
    void insert(EntityIndex entity);
    bool try_anchor(EntityIndex entity, Pairs& pairs);
    /// Tests a move against the wide viewpoints and those of the entity's present cell.
    void cross_viewpoints(EntityIndex entity, glm::vec3 from, glm::vec3 to, Pairs& pairs) const;

    glm::vec3 axes_;
    float cell_size_ = 1;
    float slack_ = 0;
    std::pmr::memory_resource* memory_;
    std::vector<Cell> cells_;
    std::vector<CellIndex> closed_;
    entt::dense_map<std::uint64_t, CellIndex> open_;
    /// By entity.
    std::vector<Place> places_;
};

} // namespace entangle::interest
