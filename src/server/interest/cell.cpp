#include "server/interest/cell.hpp"

#include "base/assert.hpp"

#include <bit>

namespace entangle::interest {
namespace {

/// Calls `visit(bundle, at)`, in order, for each of the first `count` members that passes
/// `test(bundle, at)`. Whole bundles are tested in a batch, so the leftovers past `count` are too,
/// and are then ignored.
template <typename Bundles, typename Test, typename Visit>
void each_passing(const Bundles& bundles, std::size_t count, const Test& test, const Visit& visit) {
    constexpr std::size_t bundle_size = std::tuple_size_v<decltype(Bundles::value_type::indices)>;
    constexpr std::size_t batch = 32;
    for (std::size_t first = 0; first < count; first += batch * bundle_size) {
        const auto* tested = &bundles[first / bundle_size];
        const std::size_t length = std::min(batch, (count - first + bundle_size - 1) / bundle_size);
        std::array<std::uint32_t, batch> passed; // NOLINT(*-member-init): filled as used.
        base::with_simd([&] {
            for (std::size_t bundle = 0; bundle < length; ++bundle) {
                std::uint32_t bits = 0;
                ENTANGLE_VECTOR_LOOP
                for (std::uint32_t at = 0; at < bundle_size; ++at) {
                    bits |= static_cast<std::uint32_t>(test(tested[bundle], at)) << at;
                }
                passed[bundle] = bits;
            }
        });
        for (std::size_t bundle = 0; bundle < length; ++bundle) {
            for (std::uint32_t bits = passed[bundle]; bits != 0; bits &= bits - 1) {
                const auto at = static_cast<std::size_t>(std::countr_zero(bits));
                if (first + bundle * bundle_size + at < count) {
                    visit(tested[bundle], at);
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
    entities_.resize(entity_count_ / bundle_size + 1);
    entities_.back().indices[entity_count_ % bundle_size] = entity;
    move_entity(entity_count_, anchor);
    return entity_count_++;
}

void Cell::move_entity(std::uint32_t offset, glm::vec3 anchor) {

    entities_[offset / bundle_size].anchors.set(offset % bundle_size, anchor);
}

EntityIndex Cell::remove_entity(std::uint32_t offset) {
    ENTANGLE_ASSERT(offset < entity_count_, "a cell removes only an entity that it holds");
    const EntityBundle& last = entities_[--entity_count_ / bundle_size];
    move_entity(offset, last.anchors[entity_count_ % bundle_size]);
    return entities_[offset / bundle_size].indices[offset % bundle_size] =
               last.indices[entity_count_ % bundle_size];
}

std::uint32_t Cell::add_viewpoint(ViewpointIndex viewpoint, ViewerIndex viewer) {
    viewpoints_.resize(viewpoint_count_ / bundle_size + 1);
    viewpoints_.back().viewers[viewpoint_count_ % bundle_size] = viewer;
    viewpoints_.back().indices[viewpoint_count_ % bundle_size] = viewpoint;
    return viewpoint_count_++;
}

void Cell::move_viewpoint(std::uint32_t offset, const Reach& reach) {
    ViewpointBundle& bundle = viewpoints_[offset / bundle_size];
    bundle.anchors.set(offset % bundle_size, reach.anchor);
    bundle.enter[offset % bundle_size] = reach.enter;
    bundle.leave[offset % bundle_size] = reach.leave;
}

ViewpointIndex Cell::remove_viewpoint(std::uint32_t offset) {
    ENTANGLE_ASSERT(offset < viewpoint_count_, "a cell removes only a viewpoint that it holds");
    const ViewpointBundle& last = viewpoints_[--viewpoint_count_ / bundle_size];
    const std::size_t at = viewpoint_count_ % bundle_size;
    move_viewpoint(offset, last[at]);
    viewpoints_[offset / bundle_size].viewers[offset % bundle_size] = last.viewers[at];
    return viewpoints_[offset / bundle_size].indices[offset % bundle_size] = last.indices[at];
}

void Cell::cross_entities(ViewerIndex viewer, const Reach& before, const Reach& after,
                          Pairs& pairs) const {
    each_passing(
        entities_, entity_count_,
        [before, after](const EntityBundle& bundle, std::size_t at) {
            return crosses(bundle.anchors[at], before, bundle.anchors[at], after);
        },
        [&](const EntityBundle& bundle, std::size_t at) {
            pairs.push_back({viewer, bundle.indices[at]});
        });
}

void Cell::cross_viewpoints(EntityIndex entity, glm::vec3 from, glm::vec3 to, Pairs& pairs) const {
    each_passing(
        viewpoints_, viewpoint_count_,
        [from, to](const ViewpointBundle& bundle, std::size_t at) {
            return crosses(from, bundle[at], to, bundle[at]);
        },
        [&](const ViewpointBundle& bundle, std::size_t at) {
            pairs.push_back({bundle.viewers[at], entity});
        });
}

bool Cell::is_reached(ViewerIndex viewer, glm::vec3 anchor, bool seen) const {
    for (std::size_t offset = 0; offset < viewpoint_count_; ++offset) {
        const ViewpointBundle& bundle = viewpoints_[offset / bundle_size];
        if (const std::size_t at = offset % bundle_size;
            bundle.viewers[at] == viewer && bundle[at].holds(anchor, seen)) {
            return true;
        }
    }
    return false;
}

void Cell::validate_entity(std::uint32_t offset, EntityIndex entity, glm::vec3 anchor) const {
    ENTANGLE_ASSERT(offset < entity_count_, "an entity's offset lies in its cell");
    const EntityBundle& bundle = entities_[offset / bundle_size];
    const std::size_t at = offset % bundle_size;
    ENTANGLE_ASSERT(bundle.indices[at] == entity && bundle.anchors[at] == anchor,
                    "a cell holds each entity and its anchor at the entity's offset");
}

void Cell::validate_viewpoint(std::uint32_t offset, ViewpointIndex viewpoint, ViewerIndex viewer,
                              const Reach* reach) const {
    ENTANGLE_ASSERT(offset < viewpoint_count_, "an entry's offset lies in its cell");
    const ViewpointBundle& bundle = viewpoints_[offset / bundle_size];
    const std::size_t at = offset % bundle_size;
    ENTANGLE_ASSERT(bundle.indices[at] == viewpoint && bundle.viewers[at] == viewer,
                    "a cell holds each viewpoint at its entry's offset");
    ENTANGLE_ASSERT(reach == nullptr ||
                        (bundle.anchors[at] == reach->anchor && bundle.enter[at] == reach->enter &&
                         bundle.leave[at] == reach->leave),
                    "a cell knows the reach of each viewpoint that it lists");
}

} // namespace entangle::interest
