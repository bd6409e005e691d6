#pragma once

#include <entt/container/dense_map.hpp>
#include <glm/vec3.hpp>

#include <cstdint>
#include <memory_resource>
#include <vector>

namespace entangle::interest {

using EntityIndex = std::uint32_t;
using ViewerIndex = std::uint32_t;
using EyeIndex = std::uint32_t;

inline constexpr std::uint32_t none = ~std::uint32_t{0};

/// A viewer and an entity whose relation may have changed.
struct Pair {
    ViewerIndex viewer = 0;
    EntityIndex entity = 0;
};

/// Tells which entities are near which eyes, at a cost that follows how far things move.
///
/// Distances are taken between anchors, and an anchor follows its entity or eye only once that has
/// strayed by a fifth of the hysteresis band. The radii are padded by as much, so all within an
/// eye's radius is near, and nothing beyond the band is.
class Grid {
public:
    /// `axes` is 1 for each axis that counts, and 0 for the others.
    Grid(float hysteresis, glm::vec3 axes, std::pmr::memory_resource& memory);

    void place(EntityIndex entity, glm::vec3 position);
    void remove(EntityIndex entity);
    [[nodiscard]] bool contains(EntityIndex entity) const {
        return entity < places_.size() && places_[entity].cell != none;
    }

    EyeIndex add_eye(ViewerIndex viewer, glm::vec3 position, float radius);
    void move_eye(EyeIndex eye, glm::vec3 position, float radius);
    void remove_eye(EyeIndex eye);
    [[nodiscard]] ViewerIndex viewer_of(EyeIndex eye) const { return eyes_[eye].viewer; }

    /// Fits the cells and the slack to the eyes' radii, if those have changed much.
    void tune();

    /// An entity that is `seen` already stays near for longer.
    [[nodiscard]] bool is_near(EyeIndex eye, EntityIndex entity, bool seen) const;
    struct Sight {
        float distance = 0;
        float radius = 0;
    };
    [[nodiscard]] Sight sight(EyeIndex eye, EntityIndex entity) const;
    /// From 1 at the eye to 0 at its radius.
    [[nodiscard]] float closeness(EyeIndex eye, EntityIndex entity) const;

    /// Adds all that could be near the eye, or all eyes that the entity could be near, to `pairs`.
    void list_near_eye(EyeIndex eye);
    void list_near_entity(EntityIndex entity);
    /// Every change adds the pairs that it took across a radius. The caller empties this.
    [[nodiscard]] std::vector<Pair>& pairs() { return pairs_; }

private:
    /// The default is nowhere: nothing is near it.
    struct Reach {
        glm::vec3 anchor{};
        /// Squared radii.
        float enter = -1;
        float leave = -1;
    };

    struct Box {
        glm::ivec3 low{1};
        glm::ivec3 high{0};

        bool operator==(const Box&) const = default;
        [[nodiscard]] bool contains(glm::ivec3 cell) const;
    };

    struct Eye {
        Reach reach;
        ViewerIndex viewer = none;
        float radius = 0;
        glm::vec3 position{};
        Box box;
        /// It covers too many cells to be listed in each.
        bool wide = false;
    };

    /// Coordinates are kept apart so that a sweep vectorises.
    struct Cell {
        explicit Cell(std::pmr::memory_resource* memory)
            : x{memory}, y{memory}, z{memory}, entities{memory}, eyes{memory} {}

        glm::ivec3 coordinates{};
        std::pmr::vector<float> x;
        std::pmr::vector<float> y;
        std::pmr::vector<float> z;
        std::pmr::vector<EntityIndex> entities;
        std::pmr::vector<EyeIndex> eyes;
    };

    struct Place {
        glm::vec3 position{};
        glm::vec3 anchor{};
        std::uint32_t cell = none;
        std::uint32_t offset = 0;
    };

    [[nodiscard]] glm::vec3 sanitise(glm::vec3 position) const;
    [[nodiscard]] glm::ivec3 cell_at(glm::vec3 position) const;
    std::uint32_t open_cell(glm::ivec3 coordinates);
    void close_if_empty(std::uint32_t cell);
    void link(EntityIndex entity, std::uint32_t cell);
    void unlink(EntityIndex entity);
    void cross_entity(const std::pmr::vector<EyeIndex>& eyes, EntityIndex entity, glm::vec3 from,
                      glm::vec3 to);

    void anchor_eye(EyeIndex index);
    void list_eye(EyeIndex index, const Box& box, bool wide);
    void sweep(const Eye& eye, const Reach& before, const Reach& after);
    void sweep_cell(const Cell& cell, ViewerIndex viewer, const Reach& before, const Reach& after);
    void rebuild();

    float hysteresis_;
    glm::vec3 axes_;
    std::pmr::memory_resource* memory_;
    /// The least and the typical radius that the grid is fitted to.
    float least_radius_ = 100;
    float cell_size_ = 100;
    bool radii_changed_ = false;

    std::vector<Place> places_;
    std::vector<Eye> eyes_;
    std::vector<EyeIndex> free_eyes_;
    std::pmr::vector<EyeIndex> wide_eyes_;
    std::vector<Cell> cells_;
    std::vector<std::uint32_t> free_cells_;
    entt::dense_map<std::uint64_t, std::uint32_t> cell_index_;
    std::vector<Pair> pairs_;
};

} // namespace entangle::interest
