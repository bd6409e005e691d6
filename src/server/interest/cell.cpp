#include "server/interest/cell.hpp"

#include "base/assert.hpp"

#include <bit>

namespace entangle::interest {
namespace {

/// Calls `visit(group, at)`, in order, for each of the first `count` members that passes
/// `test(group, at)`. Whole groups are tested in a batch, so the leftovers past `count` are too,
/// and are then ignored.
template <typename Groups, typename Test, typename Visit>
void each_passing(const Groups& groups, std::size_t count, const Test& test, const Visit& visit) {
    constexpr std::size_t group_size = std::tuple_size_v<decltype(Groups::value_type::indices)>;
    constexpr std::size_t batch = 32;
    for (std::size_t first = 0; first < count; first += batch * group_size) {
        const auto* tested = &groups[first / group_size];
        const std::size_t length = std::min(batch, (count - first + group_size - 1) / group_size);
        std::array<std::uint32_t, batch> passed; // NOLINT(*-member-init): filled as used.
        base::with_simd([&] {
            for (std::size_t group = 0; group < length; ++group) {
                std::uint32_t bits = 0;
                ENTANGLE_VECTOR_LOOP
                for (std::uint32_t at = 0; at < group_size; ++at) {
                    bits |= static_cast<std::uint32_t>(test(tested[group], at)) << at;
                }
                passed[group] = bits;
            }
        });
        for (std::size_t group = 0; group < length; ++group) {
            for (std::uint32_t bits = passed[group]; bits != 0; bits &= bits - 1) {
                const auto at = static_cast<std::size_t>(std::countr_zero(bits));
                if (first + group * group_size + at < count) {
                    visit(tested[group], at);
                }
            }
        }
    }
}

} // namespace

void Cell::Points::set(std::size_t at, glm::vec3 point) {
    x[at] = point.x;
    y[at] = point.y;
    z[at] = point.z;
}

std::uint32_t Cell::add_entity(EntityIndex entity, glm::vec3 anchor) {
    entities_.resize(entity_count_ / group_size + 1);
    entities_.back().indices[entity_count_ % group_size] = entity;
    move_entity(entity_count_, anchor);
    return entity_count_++;
}

void Cell::move_entity(std::uint32_t offset, glm::vec3 anchor) {
    ENTANGLE_ASSERT(offset <= entity_count_, "an entity's offset lies in its cell");
    entities_[offset / group_size].anchors.set(offset % group_size, anchor);
}

EntityIndex Cell::remove_entity(std::uint32_t offset) {
    ENTANGLE_ASSERT(offset < entity_count_, "a cell removes only an entity that it holds");
    const EntityGroup& last = entities_[--entity_count_ / group_size];
    move_entity(offset, last.anchors[entity_count_ % group_size]);
    return entities_[offset / group_size].indices[offset % group_size] =
               last.indices[entity_count_ % group_size];
}

std::uint32_t Cell::add_viewpoint(ViewpointIndex viewpoint, ViewerIndex viewer) {
    viewpoints_.resize(viewpoint_count_ / group_size + 1);
    viewpoints_.back().viewers[viewpoint_count_ % group_size] = viewer;
    viewpoints_.back().indices[viewpoint_count_ % group_size] = viewpoint;
    return viewpoint_count_++;
}

void Cell::move_viewpoint(std::uint32_t offset, const Reach& reach) {
    ViewpointGroup& group = viewpoints_[offset / group_size];
    group.anchors.set(offset % group_size, reach.anchor);
    group.enter[offset % group_size] = reach.enter;
    group.leave[offset % group_size] = reach.leave;
}

ViewpointIndex Cell::remove_viewpoint(std::uint32_t offset) {
    ENTANGLE_ASSERT(offset < viewpoint_count_, "a cell removes only a viewpoint that it holds");
    const ViewpointGroup& last = viewpoints_[--viewpoint_count_ / group_size];
    const std::size_t at = viewpoint_count_ % group_size;
    move_viewpoint(offset, last[at]);
    viewpoints_[offset / group_size].viewers[offset % group_size] = last.viewers[at];
    return viewpoints_[offset / group_size].indices[offset % group_size] = last.indices[at];
}

void Cell::cross_entities(ViewerIndex viewer, const Reach& before, const Reach& after,
                          Pairs& pairs) const {
    each_passing(
        entities_, entity_count_,
        [before, after](const EntityGroup& group, std::size_t at) {
            return crosses(group.anchors[at], before, group.anchors[at], after);
        },
        [&](const EntityGroup& group, std::size_t at) {
            pairs.push_back({viewer, group.indices[at]});
        });
}

void Cell::cross_viewpoints(EntityIndex entity, glm::vec3 from, glm::vec3 to, Pairs& pairs) const {
    each_passing(
        viewpoints_, viewpoint_count_,
        [from, to](const ViewpointGroup& group, std::size_t at) {
            return crosses(from, group[at], to, group[at]);
        },
        [&](const ViewpointGroup& group, std::size_t at) {
            pairs.push_back({group.viewers[at], entity});
        });
}

bool Cell::is_reached(ViewerIndex viewer, glm::vec3 anchor, bool seen) const {
    for (std::size_t offset = 0; offset < viewpoint_count_; ++offset) {
        const ViewpointGroup& group = viewpoints_[offset / group_size];
        if (const std::size_t at = offset % group_size;
            group.viewers[at] == viewer && group[at].holds(anchor, seen)) {
            return true;
        }
    }
    return false;
}

void Cell::validate_entity(std::uint32_t offset, EntityIndex entity, glm::vec3 anchor) const {
    ENTANGLE_ASSERT(offset < entity_count_, "an entity's offset lies in its cell");
    const EntityGroup& group = entities_[offset / group_size];
    const std::size_t at = offset % group_size;
    ENTANGLE_ASSERT(group.indices[at] == entity && group.anchors[at] == anchor,
                    "a cell holds each entity and its anchor at the entity's offset");
}

void Cell::validate_viewpoint(std::uint32_t offset, ViewpointIndex viewpoint, ViewerIndex viewer,
                              const Reach* reach) const {
    ENTANGLE_ASSERT(offset < viewpoint_count_, "a listing's offset lies in its cell");
    const ViewpointGroup& group = viewpoints_[offset / group_size];
    const std::size_t at = offset % group_size;
    ENTANGLE_ASSERT(group.indices[at] == viewpoint && group.viewers[at] == viewer,
                    "a cell holds each viewpoint at its listing's offset");
    ENTANGLE_ASSERT(reach == nullptr ||
                        (group.anchors[at] == reach->anchor && group.enter[at] == reach->enter &&
                         group.leave[at] == reach->leave),
                    "a cell knows the reach of each viewpoint that it lists");
}

} // namespace entangle::interest
