#pragma once

#include "interest/geometry.hpp"

#include <entt/container/dense_map.hpp>

#include <array>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

namespace entangle::interest {

using EntityIndex = std::uint32_t;
using ViewerIndex = std::uint32_t;
using EyeIndex = std::uint32_t;
using CellIndex = std::uint32_t;

inline constexpr std::uint32_t none = ~std::uint32_t{0};

/// A viewer and an entity whose relation may have changed.
struct Pair {
    ViewerIndex viewer = 0;
    EntityIndex entity = 0;
};

using Pairs = std::vector<Pair>;

/// The entities in one cell of space, and the eyes that reach into it.
///
/// Both are kept in groups of eight with their coordinates apart, so that a test vectorises.
class Cell {
public:
    explicit Cell(std::pmr::memory_resource* memory) : entities_{memory}, eyes_{memory} {}

    /// Returns the entity's offset.
    std::uint32_t add_entity(EntityIndex entity, glm::vec3 anchor);
    void move_entity(std::uint32_t offset, glm::vec3 anchor);
    /// Returns the entity that takes over the offset.
    EntityIndex remove_entity(std::uint32_t offset);

    /// The same for eyes.
    std::uint32_t add_eye(EyeIndex eye, ViewerIndex viewer);
    void move_eye(std::uint32_t offset, const Reach& reach);
    EyeIndex remove_eye(std::uint32_t offset);

    /// Lists the pairs that one eye's move, or one entity's, takes across a radius.
    void cross_entities(ViewerIndex viewer, const Reach& before, const Reach& after,
                        Pairs& pairs) const;
    void cross_eyes(EntityIndex entity, glm::vec3 from, glm::vec3 to, Pairs& pairs) const;
    /// Lists the pairs of an entity with the eyes that it is within the leaving radius of.
    void list_eyes(EntityIndex entity, glm::vec3 anchor, Pairs& pairs) const;
    /// Whether an eye of the viewer has the point within its leaving radius, or its entering one.
    [[nodiscard]] bool is_reached(ViewerIndex viewer, glm::vec3 anchor, bool leaving) const;

    void prefetch_entities() const;
    void prefetch_eyes() const;
    [[nodiscard]] bool has_entities() const { return entity_count_ > 0; }
    [[nodiscard]] bool empty() const { return entity_count_ == 0 && eye_count_ == 0; }

    glm::ivec3 coordinates{};

private:
    static constexpr std::size_t group_size = 8;
    template <typename T>
    using Group = std::array<T, group_size>;

    struct Points {
        Group<float> x{};
        Group<float> y{};
        Group<float> z{};

        ENTANGLE_INLINE glm::vec3 operator[](std::size_t at) const { return {x[at], y[at], z[at]}; }
        void set(std::size_t at, glm::vec3 point);
    };

    struct Entities {
        Points anchors;
        Group<EntityIndex> indices{};
    };

    struct Eyes {
        Points anchors;
        Group<float> enter{};
        Group<float> leave{};
        Group<ViewerIndex> viewers{};
        Group<EyeIndex> indices{};

        ENTANGLE_INLINE Reach operator[](std::size_t at) const {
            return {anchors[at], enter[at], leave[at]};
        }
    };

    std::uint32_t entity_count_ = 0;
    std::uint32_t eye_count_ = 0;
    std::pmr::vector<Entities> entities_;
    std::pmr::vector<Eyes> eyes_;
};

/// The cells that hold anything, by their coordinates.
class Cells {
public:
    explicit Cells(std::pmr::memory_resource& memory) : memory_{&memory} {
        cells_.emplace_back(memory_);
    }

    /// A cell that is in no place, and is never closed.
    static constexpr CellIndex everywhere = 0;

    CellIndex open(glm::ivec3 coordinates);
    void close_if_empty(CellIndex cell);
    /// Null if it is not open.
    [[nodiscard]] const Cell* find(glm::ivec3 coordinates) const;

    [[nodiscard]] Cell& operator[](CellIndex cell) { return cells_[cell]; }
    [[nodiscard]] const Cell& operator[](CellIndex cell) const { return cells_[cell]; }
    /// Closed ones are among them, and are empty.
    [[nodiscard]] std::span<const Cell> all() const { return cells_; }

private:
    std::pmr::memory_resource* memory_;
    std::vector<Cell> cells_;
    std::vector<CellIndex> free_;
    entt::dense_map<std::uint64_t, CellIndex> index_;
};

} // namespace entangle::interest
