#include "server/interest/nearness/cell.hpp"

#include "base/assert.hpp"

#include <bit>

namespace entangle::interest {
namespace {

constexpr std::uint32_t lanes = 8;

/// A bit for each member of a bundle that passes `test(at)`.
ENTANGLE_INLINE std::uint32_t passing(const auto& test) {
    std::uint32_t bits = 0;
    ENTANGLE_VECTOR_LOOP
    for (std::uint32_t at = 0; at < lanes; ++at) {
        bits |= static_cast<std::uint32_t>(test(at)) << at;
    }
    return bits;
}

/// Calls `visit(bundle, at)`, in order, for each of the first `count` members that has a bit in
/// `test(bundle)`. Whole bundles are tested in a batch, so the leftovers past `count` are too, and
/// are then ignored.
template <typename Test, typename Visit>
void each_passing(std::size_t count, const Test& test, const Visit& visit) {
    constexpr std::size_t batch = 32;
    const std::size_t bundles = (count + lanes - 1) / lanes;
    for (std::size_t first = 0; first < bundles; first += batch) {
        const std::size_t length = std::min(batch, bundles - first);
        std::array<std::uint32_t, batch> passed; // NOLINT(*-member-init): filled as used.
        base::with_simd([&] {
            for (std::size_t bundle = 0; bundle < length; ++bundle) {
                passed[bundle] = test(first + bundle);
            }
        });
        for (std::size_t bundle = 0; bundle < length; ++bundle) {
            for (std::uint32_t bits = passed[bundle]; bits != 0; bits &= bits - 1) {
                const auto at = static_cast<std::size_t>(std::countr_zero(bits));
                if ((first + bundle) * lanes + at < count) {
                    visit(first + bundle, at);
                }
            }
        }
    }
}

/// A move of an entity or of a viewpoint, as one member of a bundle sees it.
struct Passage {
    /// Squared distances.
    float was;
    float is;
    Reach before;
    Reach after;
    float stretch;

    [[nodiscard]] ENTANGLE_INLINE bool crosses_radius() const {
        return crosses(was * stretch, before, is * stretch, after);
    }
};

/// Visits the members whose `passage(bundle, at)` crosses a radius, or within reach a boundary.
void each_crossing(std::size_t count, std::span<const float> boundaries, const auto& passage,
                   const auto& visit) {
    const auto crosses_radius = [&](std::size_t bundle) {
        return passing([&](std::uint32_t at) { return passage(bundle, at).crosses_radius(); });
    };
    const auto crosses_any = [&](std::size_t bundle) {
        std::uint32_t bits = crosses_radius(bundle);
        for (const float boundary : boundaries) {
            bits |= passing([&](std::uint32_t at) {
                const Passage each = passage(bundle, at);
                return (static_cast<int>((each.was <= boundary) != (each.is <= boundary)) &
                        static_cast<int>(each.is * each.stretch <= each.after.leave)) != 0;
            });
        }
        return bits;
    };
    boundaries.empty() ? each_passing(count, crosses_radius, visit)
                       : each_passing(count, crosses_any, visit);
}

} // namespace

void Cell::Points::set(std::size_t at, glm::vec3 point) {
    x[at] = point.x;
    y[at] = point.y;
    z[at] = point.z;
}

std::uint32_t Cell::add_entity(EntityIndex entity, glm::vec3 anchor, std::optional<float> stretch) {
    static_assert(bundle_size == lanes);
    entities_.resize(entity_count_ / bundle_size + 1);
    if (stretch) {
        stretches_.resize(entities_.size());
        stretches_.back()[entity_count_ % bundle_size] = *stretch;
    }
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
    if (!stretches_.empty()) {
        stretches_[offset / bundle_size][offset % bundle_size] =
            stretches_[entity_count_ / bundle_size][entity_count_ % bundle_size];
    }
    return entities_[offset / bundle_size].indices[offset % bundle_size] =
               last.indices[entity_count_ % bundle_size];
}

std::uint32_t Cell::add_viewpoint(Listed listed, ViewerIndex viewer) {
    viewpoints_.resize(viewpoint_count_ / bundle_size + 1);
    viewpoints_.back().viewers[viewpoint_count_ % bundle_size] = viewer;
    viewpoints_.back().indices[viewpoint_count_ % bundle_size] = listed.viewpoint;
    set_entry(viewpoint_count_, listed.entry);
    return viewpoint_count_++;
}

void Cell::move_viewpoint(std::uint32_t offset, const Reach& reach) {
    ViewpointBundle& bundle = viewpoints_[offset / bundle_size];
    bundle.anchors.set(offset % bundle_size, reach.anchor);
    bundle.enter[offset % bundle_size] = reach.enter;
    bundle.leave[offset % bundle_size] = reach.leave;
}

Cell::Listed Cell::remove_viewpoint(std::uint32_t offset) {
    ENTANGLE_ASSERT(offset < viewpoint_count_, "a cell removes only a viewpoint that it holds");
    const ViewpointBundle& last = viewpoints_[--viewpoint_count_ / bundle_size];
    const std::size_t at = viewpoint_count_ % bundle_size;
    move_viewpoint(offset, last[at]);
    viewpoints_[offset / bundle_size].viewers[offset % bundle_size] = last.viewers[at];
    viewpoints_[offset / bundle_size].indices[offset % bundle_size] = last.indices[at];
    set_entry(offset, last.entries[at]);
    return {last.indices[at], last.entries[at]};
}

void Cell::cross_entities(ViewerIndex viewer, const Reach& before, const Reach& after,
                          std::span<const float> boundaries, Pairs& pairs) const {
    const auto cross = [&](const auto& stretch_of) {
        each_crossing(
            entity_count_, boundaries,
            [=, bundles = entities_.data()](std::size_t bundle, std::uint32_t at) {
                const glm::vec3 anchor = bundles[bundle].anchors[at];
                return Passage{squared_distance(anchor, before.anchor),
                               squared_distance(anchor, after.anchor), before, after,
                               stretch_of(bundle, at)};
            },
            [&](std::size_t bundle, std::size_t at) {
                pairs.push_back({viewer, entities_[bundle].indices[at]});
            });
    };
    if (stretches_.empty()) {
        cross([](std::size_t /*bundle*/, std::size_t /*at*/) { return 1.0F; });
    } else {
        cross([stretches = stretches_.data()](std::size_t bundle, std::size_t at) {
            return stretches[bundle][at];
        });
    }
}

void Cell::cross_viewpoints(EntityIndex entity, glm::vec3 from, glm::vec3 to, float stretch,
                            std::span<const float> boundaries, Pairs& pairs) const {
    each_crossing(
        viewpoint_count_, boundaries,
        [=, bundles = viewpoints_.data()](std::size_t bundle, std::uint32_t at) {
            const Reach reach = bundles[bundle][at];
            return Passage{squared_distance(from, reach.anchor), squared_distance(to, reach.anchor),
                           reach, reach, stretch};
        },
        [&](std::size_t bundle, std::size_t at) {
            pairs.push_back({viewpoints_[bundle].viewers[at], entity});
        });
}

void Cell::list_entities(ViewerIndex viewer, Pairs& pairs) const {
    for (std::size_t offset = 0; offset < entity_count_; ++offset) {
        pairs.push_back({viewer, entities_[offset / bundle_size].indices[offset % bundle_size]});
    }
}

void Cell::validate_entity(std::uint32_t offset, EntityIndex entity, glm::vec3 anchor) const {
    ENTANGLE_ASSERT(offset < entity_count_, "an entity's offset lies in its cell");
    const EntityBundle& bundle = entities_[offset / bundle_size];
    const std::size_t at = offset % bundle_size;
    ENTANGLE_ASSERT(bundle.indices[at] == entity && bundle.anchors[at] == anchor,
                    "a cell holds each entity and its anchor at the entity's offset");
}

void Cell::validate_viewpoint(std::uint32_t offset, Listed listed, ViewerIndex viewer,
                              const Reach* reach) const {
    ENTANGLE_ASSERT(offset < viewpoint_count_, "an entry's offset lies in its cell");
    const ViewpointBundle& bundle = viewpoints_[offset / bundle_size];
    const std::size_t at = offset % bundle_size;
    ENTANGLE_ASSERT(bundle.indices[at] == listed.viewpoint && bundle.entries[at] == listed.entry &&
                        bundle.viewers[at] == viewer,
                    "a cell holds each viewpoint at its entry's offset");
    ENTANGLE_ASSERT(reach == nullptr ||
                        (bundle.anchors[at] == reach->anchor && bundle.enter[at] == reach->enter &&
                         bundle.leave[at] == reach->leave),
                    "a cell knows the reach of each viewpoint that it lists");
}

} // namespace entangle::interest
