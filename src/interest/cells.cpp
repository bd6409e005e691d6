#include "interest/cells.hpp"

#include "base/prefetch.hpp"

#include <algorithm>
#include <bit>

namespace entangle::interest {
namespace {

/// One to one within 2^21 cells of each other, and mixed because the map goes by the low bits.
std::uint64_t key_of(glm::ivec3 cell) {
    const auto part = [](int value) { return static_cast<std::uint64_t>(value) & 0x1F'FFFFU; };
    const std::uint64_t mixed =
        (part(cell.x) | part(cell.y) << 21U | part(cell.z) << 42U) * 0x9E37'79B9'7F4A'7C15U;
    return mixed ^ mixed >> 43U;
}

/// Calls `visit(group, at)` for those of the first `count` members that pass `test(group, at)`.
template <typename Groups, typename Test, typename Visit>
void each_passing(const Groups& groups, std::size_t count, const Test& test, const Visit& visit) {
    constexpr std::size_t group_size = std::tuple_size_v<decltype(Groups::value_type::indices)>;
    constexpr std::size_t batch = 32;
    for (std::size_t first = 0; first < count; first += batch * group_size) {
        const auto* tested = &groups[first / group_size];
        const std::size_t length = std::min(batch, (count - first + group_size - 1) / group_size);
        std::array<std::uint32_t, batch> passed; // NOLINT(*-member-init): filled as used.
        base::widest([&] {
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

template <typename Groups>
void prefetch_groups(const Groups& groups) {
    constexpr std::size_t max_bytes = 2048;
    base::prefetch(groups.data(), std::min(groups.size() * sizeof groups[0], max_bytes));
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
    entities_[offset / group_size].anchors.set(offset % group_size, anchor);
}

EntityIndex Cell::remove_entity(std::uint32_t offset) {
    const Entities& last = entities_[--entity_count_ / group_size];
    move_entity(offset, last.anchors[entity_count_ % group_size]);
    return entities_[offset / group_size].indices[offset % group_size] =
               last.indices[entity_count_ % group_size];
}

std::uint32_t Cell::add_eye(EyeIndex eye, ViewerIndex viewer) {
    eyes_.resize(eye_count_ / group_size + 1);
    eyes_.back().viewers[eye_count_ % group_size] = viewer;
    eyes_.back().indices[eye_count_ % group_size] = eye;
    return eye_count_++;
}

void Cell::move_eye(std::uint32_t offset, const Reach& reach) {
    Eyes& group = eyes_[offset / group_size];
    group.anchors.set(offset % group_size, reach.anchor);
    group.enter[offset % group_size] = reach.enter;
    group.leave[offset % group_size] = reach.leave;
}

EyeIndex Cell::remove_eye(std::uint32_t offset) {
    const Eyes& last = eyes_[--eye_count_ / group_size];
    const std::size_t at = eye_count_ % group_size;
    move_eye(offset, last[at]);
    eyes_[offset / group_size].viewers[offset % group_size] = last.viewers[at];
    return eyes_[offset / group_size].indices[offset % group_size] = last.indices[at];
}

void Cell::cross_entities(ViewerIndex viewer, const Reach& before, const Reach& after,
                          Pairs& pairs) const {
    each_passing(
        entities_, entity_count_,
        [before, after](const Entities& group, std::size_t at) {
            return crosses(group.anchors[at], before, group.anchors[at], after);
        },
        [&](const Entities& group, std::size_t at) {
            pairs.push_back({viewer, group.indices[at]});
        });
}

void Cell::cross_eyes(EntityIndex entity, glm::vec3 from, glm::vec3 to, Pairs& pairs) const {
    each_passing(
        eyes_, eye_count_,
        [from, to](const Eyes& group, std::size_t at) {
            return crosses(from, group[at], to, group[at]);
        },
        [&](const Eyes& group, std::size_t at) { pairs.push_back({group.viewers[at], entity}); });
}

void Cell::list_eyes(EntityIndex entity, glm::vec3 anchor, Pairs& pairs) const {
    each_passing(
        eyes_, eye_count_,
        [anchor](const Eyes& group, std::size_t at) {
            return squared_distance(anchor, group.anchors[at]) <= group.leave[at];
        },
        [&](const Eyes& group, std::size_t at) { pairs.push_back({group.viewers[at], entity}); });
}

bool Cell::is_reached(ViewerIndex viewer, glm::vec3 anchor, bool leaving) const {
    for (std::size_t offset = 0; offset < eye_count_; ++offset) {
        const Eyes& group = eyes_[offset / group_size];
        if (const std::size_t at = offset % group_size;
            group.viewers[at] == viewer && group[at].holds(anchor, leaving)) {
            return true;
        }
    }
    return false;
}

void Cell::prefetch_entities() const {
    prefetch_groups(entities_);
}

void Cell::prefetch_eyes() const {
    prefetch_groups(eyes_);
}

CellIndex Cells::open(glm::ivec3 coordinates) {
    const auto [entry, is_new] = index_.try_emplace(key_of(coordinates), 0U);
    if (is_new) {
        if (free_.empty()) {
            free_.push_back(static_cast<CellIndex>(cells_.size()));
            cells_.emplace_back(memory_);
            free_.reserve(cells_.capacity());
        }
        entry->second = free_.back();
        free_.pop_back();
        cells_[entry->second].coordinates = coordinates;
    }
    return entry->second;
}

void Cells::close_if_empty(CellIndex cell) {
    if (cell != everywhere && cells_[cell].empty()) {
        index_.erase(key_of(cells_[cell].coordinates));
        cells_[cell] = Cell{memory_};
        free_.push_back(cell);
    }
}

const Cell* Cells::find(glm::ivec3 coordinates) const {
    const auto found = index_.find(key_of(coordinates));
    return found == index_.end() ? nullptr : &cells_[found->second];
}

} // namespace entangle::interest
