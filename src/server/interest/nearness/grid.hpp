#pragma once

#include "server/interest/nearness/cell.hpp"

#include <entt/container/dense_map.hpp>
#include <glm/vec4.hpp>

#include <bit>
#include <cmath>
#include <span>

namespace entangle::interest {

using CellIndex = std::uint32_t;

/// Space cut into cubic cells, and the entities in them. Only cells that hold something exist. Each
/// `SpaceIndex` has cells of its own. Entities are in the cells of level 0. Those of each further
/// level are four times as wide, and list only the viewpoints that are too large for the level
/// below.
///
/// Distances are measured between anchors, not positions. An entity's anchor jumps to its position
/// only once the two are more than the slack apart, so a small move costs one comparison.
class Grid {
public:
    /// Coordinates are clamped to this, which keeps squared distances finite.
    static constexpr float max_coordinate = 1e15F;

    /// Two cells of this level span all coordinates.
    static constexpr int max_level = 10;

    /// Where an entity is. Two fit in a cache line.
    struct alignas(32) Place {
        glm::vec3 position{};
        glm::vec3 anchor{};
        /// The cell that holds the anchor, or `none`, and the entity's offset there.
        CellIndex cell = none;
        std::uint32_t offset = 0;
    };

    /// With a `range`, entities have ranges of their own: up to that, and above half of it. All
    /// viewpoints then have that radius, and each entity's distance is stretched to suit.
    Grid(const Metric& metric, std::optional<float> range, std::pmr::memory_resource& memory)
        : metric_{&metric}, axes_{metric.axes}, range_{range}, memory_{&memory} {
        add_spaces(open_space);
    }

    /// `range` counts only if the grid has one.
    void insert(EntityIndex entity, SpaceIndex space, glm::vec3 position, float range);
    /// Adds a pair for each viewpoint whose radius the move crosses.
    void move(EntityIndex entity, glm::vec3 position, Pairs& pairs);
    /// Like `move` for an entity that stays in its cell. Otherwise it returns false, and the
    /// caller must `insert` or `move` it. Threads may move different entities at once.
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
    /// Anchors every entity anew, in cells that suit viewpoints of the `usual` radius, and with a
    /// slack that suits `small` ones. No viewpoint may be listed meanwhile.
    void resize(float usual, float small);

    [[nodiscard]] bool contains(EntityIndex entity) const {
        return entity < places_.size() && places_[entity].cell != none;
    }
    [[nodiscard]] const Place& place_of(EntityIndex entity) const { return places_[entity]; }
    void prefetch_place(EntityIndex entity) const {
        if (entity < places_.size()) {
            base::prefetch_object(places_[entity]);
        }
    }

    /// The position with every coordinate finite, and 0 on the axes that do not count.
    [[nodiscard]] glm::vec3 sanitise(glm::vec3 position) const {
        const bool sane =
            std::abs(position.x) + std::abs(position.y) + std::abs(position.z) <= max_coordinate;
        return (sane ? position : limit(position)) * axes_;
    }
    [[nodiscard]] glm::ivec3 coordinates_of(glm::vec3 position) const;
    /// The cell of a level that lies over one of level 0.
    [[nodiscard]] static glm::ivec3 above(glm::ivec3 coordinates, int level) {
        return coordinates >> (2 * level);
    }
    [[nodiscard]] float cell_size() const { return cell_size_; }
    [[nodiscard]] float slack() const { return slack_; }

    /// How far an anchor may lag, for a viewpoint of this radius: a fifth of the band.
    [[nodiscard]] float slack_for(float radius) const {
        return std::min(radius * metric_->hysteresis * 0.2F / max_stretch(), metric_->max_slack);
    }

    [[nodiscard]] std::optional<float> range() const { return range_; }
    [[nodiscard]] float range_of(EntityIndex entity) const { return ranges_[entity]; }
    [[nodiscard]] float max_stretch() const { return range_ ? 2 : 1; }
    [[nodiscard]] float squared_stretch(EntityIndex entity) const {
        const float stretch = range_ ? *range_ / ranges_[entity] : 1;
        return stretch * stretch;
    }

    /// Makes the spaces up to this one usable.
    void add_spaces(SpaceIndex last);
    /// A cell with no coordinates, for viewpoints too wide to list cell by cell. It stays open.
    [[nodiscard]] CellIndex everywhere(SpaceIndex space) const { return spaces_[space].everywhere; }
    /// The space's other open cells.
    [[nodiscard]] std::span<const CellIndex> cells_of(SpaceIndex space) const {
        return spaces_[space].cells;
    }
    /// No entity of the space is outside these cells.
    [[nodiscard]] const Box& bounds_of(SpaceIndex space) const { return spaces_[space].bounds; }
    /// Whether `test(cell)` is true for any cell that may list a viewpoint near the entity.
    bool any_cell_over(EntityIndex entity, const auto& test) const {
        const Cell& home = cells_[places_[entity].cell];
        const Space& space = spaces_[home.space];
        for (unsigned levels = space.levels & ~1U; levels != 0; levels &= levels - 1) {
            const int level = std::countr_zero(levels);
            if (const Cell* cell = find(home.space, above(home.coordinates, level), level);
                cell != nullptr && test(*cell)) {
                return true;
            }
        }
        return test(cells_[space.everywhere]) || test(home);
    }
    /// Finds or makes a cell. Whoever takes the last thing out of a cell must close it.
    CellIndex open(SpaceIndex space, glm::ivec3 coordinates, int level = 0);
    void close_if_empty(CellIndex cell);
    /// Null if no cell is open there.
    [[nodiscard]] const Cell* find(SpaceIndex space, glm::ivec3 coordinates, int level = 0) const;
    /// By index. Closed cells are among them, and are empty.
    [[nodiscard]] std::span<Cell> cells() { return cells_; }

    void validate() const;

private:
    struct Space {
        CellIndex everywhere = none;
        std::vector<CellIndex> cells;
        Box bounds;
        /// A bit for each level that has had a cell.
        unsigned levels = 0;
    };

    using Key = glm::ivec4;
    [[nodiscard]] static Key key_of(SpaceIndex space, glm::ivec3 coordinates, int level) {
        return {coordinates, static_cast<int>(space) * (max_level + 1) + level};
    }
    struct KeyHash {
        std::size_t operator()(Key key) const;
    };

    /// Turns a NaN into 0, and clamps the other coordinates.
    [[nodiscard]] static glm::vec3 limit(glm::vec3 position);
    /// Anchors the entity at its position, and adds it to the cell there.
    void anchor(EntityIndex entity, SpaceIndex space);
    bool try_anchor(EntityIndex entity, Pairs& pairs);
    /// Tests a move against the viewpoints of the cells over the entity's anchor.
    void cross_viewpoints(EntityIndex entity, glm::vec3 from, glm::vec3 to, Pairs& pairs) const;

    const Metric* metric_;
    glm::vec3 axes_;
    std::optional<float> range_;
    float cell_size_ = 1;
    float slack_ = 0;
    std::pmr::memory_resource* memory_;
    std::vector<Cell> cells_;
    std::vector<CellIndex> closed_;
    entt::dense_map<Key, CellIndex, KeyHash> open_;
    std::vector<Space> spaces_;
    /// By entity.
    std::vector<Place> places_;
    std::vector<float> ranges_;
};

} // namespace entangle::interest
