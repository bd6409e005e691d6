#pragma once

#include "base/prefetch.hpp"
#include "server/interest/indices.hpp"
#include "server/interest/nearness/geometry.hpp"

#include <algorithm>
#include <array>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

namespace entangle::interest {

using ViewpointIndex = std::uint32_t;

/// A viewer and an entity whose verdict may have changed.
struct Pair {
    ViewerIndex viewer = 0;
    EntityIndex entity = 0;
};

using Pairs = std::vector<Pair>;

/// The entities in one cell of space, and the viewpoints that reach into it.
///
/// Both are stored in bundles of eight, one array to a coordinate, so that distance tests
/// vectorise.
class Cell {
public:
    /// A viewpoint, and the cell's place among those that list it.
    struct Listed {
        ViewpointIndex viewpoint = none;
        std::uint32_t entry = 0;
    };

    explicit Cell(std::pmr::memory_resource* memory)
        : entities_{memory}, stretches_{memory}, viewpoints_{memory} {}

    /// Returns the entity's offset in the cell. Either all entities have a `stretch`, which
    /// multiplies their squared distances, or none has.
    std::uint32_t add_entity(EntityIndex entity, glm::vec3 anchor, std::optional<float> stretch);
    void move_entity(std::uint32_t offset, glm::vec3 anchor);
    /// Fills the gap with the cell's last entity, and returns that entity.
    EntityIndex remove_entity(std::uint32_t offset);

    /// Viewpoints have offsets in the same way. A new one has no valid reach until it is moved.
    std::uint32_t add_viewpoint(Listed listed, ViewerIndex viewer);
    void move_viewpoint(std::uint32_t offset, const Reach& reach);
    void set_entry(std::uint32_t offset, std::uint32_t entry) {
        viewpoints_[offset / bundle_size].entries[offset % bundle_size] = entry;
    }
    Listed remove_viewpoint(std::uint32_t offset);

    /// Adds a pair for each of the cell's entities that a viewpoint's move takes across a radius,
    /// or within its reach across one of the squared `boundaries`.
    void cross_entities(ViewerIndex viewer, const Reach& before, const Reach& after,
                        std::span<const float> boundaries, Pairs& pairs) const;
    /// The same for the cell's viewpoints and an entity's move.
    void cross_viewpoints(EntityIndex entity, glm::vec3 from, glm::vec3 to, float stretch,
                          std::span<const float> boundaries, Pairs& pairs) const;
    void list_entities(ViewerIndex viewer, Pairs& pairs) const;
    /// Whether `test(viewpoint)` is true for any of the viewer's in this cell.
    [[nodiscard]] bool any_viewpoint_of(ViewerIndex viewer, const auto& test) const {
        for (std::size_t first = 0; first < viewpoint_count_; first += bundle_size) {
            const ViewpointBundle& bundle = viewpoints_[first / bundle_size];
            const std::size_t count = std::ranges::count(bundle.viewers, viewer) > 0
                                          ? std::min(bundle_size, viewpoint_count_ - first)
                                          : 0;
            for (std::size_t at = 0; at < count; ++at) {
                if (bundle.viewers[at] == viewer && test(bundle.indices[at])) {
                    return true;
                }
            }
        }
        return false;
    }

    void prefetch_entities() const { prefetch_bundles(entities_); }
    void prefetch_viewpoints() const { prefetch_bundles(viewpoints_); }
    [[nodiscard]] std::size_t entity_count() const { return entity_count_; }
    [[nodiscard]] std::size_t viewpoint_count() const { return viewpoint_count_; }
    [[nodiscard]] bool empty() const { return entity_count_ == 0 && viewpoint_count_ == 0; }

    /// Each asserts that the cell holds just this at the offset. A null `reach` is not compared.
    void validate_entity(std::uint32_t offset, EntityIndex entity, glm::vec3 anchor) const;
    void validate_viewpoint(std::uint32_t offset, Listed listed, ViewerIndex viewer,
                            const Reach* reach) const;

    glm::ivec3 coordinates{};
    /// See `Grid`.
    int level = 0;
    SpaceIndex space = open_space;
    /// The cell's place among those of its space.
    std::uint32_t place = 0;

private:
    static constexpr std::size_t bundle_size = 8;
    template <typename T>
    using Bundle = std::array<T, bundle_size>;

    struct Points {
        Bundle<float> x{};
        Bundle<float> y{};
        Bundle<float> z{};

        ENTANGLE_INLINE glm::vec3 operator[](std::size_t at) const { return {x[at], y[at], z[at]}; }
        void set(std::size_t at, glm::vec3 point);
    };

    struct EntityBundle {
        Points anchors;
        Bundle<EntityIndex> indices{};
    };

    struct ViewpointBundle {
        Points anchors;
        Bundle<float> enter{};
        Bundle<float> leave{};
        Bundle<ViewerIndex> viewers{};
        Bundle<ViewpointIndex> indices{};
        Bundle<std::uint32_t> entries{};

        ENTANGLE_INLINE Reach operator[](std::size_t at) const {
            return {anchors[at], enter[at], leave[at]};
        }
    };

    static void prefetch_bundles(const auto& bundles) {
        constexpr std::size_t max_bytes = 2048;
        base::prefetch(bundles.data(), std::min(bundles.size() * sizeof bundles[0], max_bytes));
    }

    std::uint32_t entity_count_ = 0;
    std::uint32_t viewpoint_count_ = 0;
    std::pmr::vector<EntityBundle> entities_;
    std::pmr::vector<Bundle<float>> stretches_;
    std::pmr::vector<ViewpointBundle> viewpoints_;
};

} // namespace entangle::interest
