#include "server/interest/nearness/proximity.hpp"

#include "base/assert.hpp"

namespace entangle::interest {
namespace {

/// An empty layer costs each viewpoint something, and a new one about as much as in this many
/// updates.
constexpr int max_idle_updates = 8;

/// Keeps the layers few, and squared distances finite. NaN counts as the least.
float sanitise_range(float range) {
    return range > 0x1p-10F ? std::min(range, 0x1p52F) : 0x1p-10F;
}

} // namespace

Proximity::Proximity(const Metric& metric, const RoomTable& rooms,
                     std::pmr::memory_resource& memory, Executor& executor)
    : metric_{&metric},
      rooms_{&rooms},
      memory_{&memory},
      executor_{&executor},
      first_{metric, std::nullopt, rooms, memory, executor} {}

void Proximity::place(EntityIndex entity, SpaceIndex space, glm::vec3 position, Pairs& pairs) {
    ENTANGLE_ASSERT(!has_moves(), "entities are placed before viewpoints are put");
    Layer& layer = layer_of(entity);
    if (layer.grid.contains(entity)) {
        layer.grid.move(entity, position, pairs);
        return;
    }
    layer.viewpoints.use_space(space);
    layer.grid.insert(entity, space, position, &layer == &first_ ? 0 : ranged_[entity].range);
}

Proximity::Layer& Proximity::layer_for(float range) {
    int exponent = 0;
    const float longest = std::frexp(range, &exponent) == 0.5F ? range : std::ldexp(1.0F, exponent);
    for (Layer& layer : further_) {
        if (layer.grid.range() == longest) {
            return layer;
        }
    }
    Layer& layer = further_.emplace_back(*metric_, longest, *rooms_, *memory_, *executor_);
    for (const auto& [key, keyed] : keyed_) {
        for (const ViewpointIndex index : keyed.indices) {
            layer.viewpoints.add(index, first_.viewpoints.viewer_of(index));
            layer.viewpoints.move(index, keyed.position, keyed.radius);
        }
    }
    return layer;
}

bool Proximity::has_range(EntityIndex entity, std::optional<float> range) const {
    const bool is_ranged = &layer_of(entity) != &first_;
    return range ? is_ranged && ranged_[entity].range == sanitise_range(*range) : !is_ranged;
}

bool Proximity::set_range(EntityIndex entity, SpaceIndex space, std::optional<float> range) {
    if (has_range(entity, range)) {
        return false;
    }
    Grid& before = layer_of(entity).grid;
    const bool is_placed = before.contains(entity);
    const glm::vec3 position = is_placed ? before.place_of(entity).position : glm::vec3{};
    before.remove(entity);
    ranged_.resize(std::max<std::size_t>(ranged_.size(), entity + 1));
    if (Layer* left = ranged_[entity].layer) {
        --left->entities;
    }
    ranged_[entity] =
        range ? Ranged{&layer_for(sanitise_range(*range)), sanitise_range(*range)} : Ranged{};
    if (Layer* joined = ranged_[entity].layer) {
        ++joined->entities;
        joined->idle_updates = 0;
    }
    if (Pairs no_moves; is_placed) {
        place(entity, space, position, no_moves);
    }
    return true;
}

void Proximity::set_space(EntityIndex entity, SpaceIndex space) {
    if (Grid& grid = layer_of(entity).grid; grid.contains(entity)) {
        const glm::vec3 position = grid.place_of(entity).position;
        grid.remove(entity);
        Pairs no_moves;
        place(entity, space, position, no_moves);
    }
}

void Proximity::list_entities_in(SpaceIndex space, Pairs& pairs) {
    each_layer([&](Layer& layer) {
        layer.grid.add_spaces(space);
        for (const CellIndex cell : layer.grid.cells_of(space)) {
            layer.grid.cells()[cell].list_entities(none, pairs);
        }
    });
}

void Proximity::forget_space(SpaceIndex space) {
    each_layer([&](Layer& layer) { layer.viewpoints.forget_space(space); });
}

void Proximity::note_new_rooms(ViewerIndex viewer) {
    each_layer([&](Layer& layer) { layer.viewpoints.unsettle(viewer); });
}

/// Keeps the viewpoints of the viewers that stay.
void Proximity::set_viewers(KeyedViewpoint& keyed, std::span<const ViewerIndex> viewers) {
    std::span<const ViewpointIndex> old = keyed.indices;
    const auto drop_before = [&](ViewerIndex viewer) {
        for (; !old.empty() && first_.viewpoints.viewer_of(old[0]) < viewer; old = old.subspan(1)) {
            each_layer([&](Layer& layer) { layer.viewpoints.remove(old[0]); });
            free_.push_back(old[0]);
        }
    };
    merged_.clear();
    for (const ViewerIndex viewer : viewers) {
        drop_before(viewer);
        if (!old.empty() && first_.viewpoints.viewer_of(old[0]) == viewer) {
            merged_.push_back(std::exchange(old, old.subspan(1))[0]);
            continue;
        }
        if (free_.empty()) {
            free_.push_back(extent_++);
        }
        merged_.push_back(free_.back());
        free_.pop_back();
        each_layer([&](Layer& layer) { layer.viewpoints.add(merged_.back(), viewer); });
    }
    drop_before(none);
    keyed.indices.assign(merged_.begin(), merged_.end());
}

void Proximity::put_viewpoint(std::uint64_t key, std::span<const ViewerIndex> viewers,
                              glm::vec3 position, float radius) {
    KeyedViewpoint& keyed = keyed_.try_emplace(key, memory_).first->second;
    keyed.kept = true;
    const auto viewer_of = [&](ViewpointIndex index) { return first_.viewpoints.viewer_of(index); };
    if (!std::ranges::equal(keyed.indices, viewers, {}, viewer_of)) {
        set_viewers(keyed, viewers);
    } else if (position == keyed.position && radius == keyed.radius) {
        return;
    }
    keyed.position = position;
    keyed.radius = radius;
    each_layer([&](Layer& layer) {
        for (const ViewpointIndex index : keyed.indices) {
            layer.viewpoints.move(index, position, radius);
        }
    });
}

void Proximity::update(Pairs& pairs, std::vector<ViewerIndex>& unsettled) {
    for (auto entry = keyed_.begin(); entry != keyed_.end();) {
        if (std::exchange(entry->second.kept, false)) {
            ++entry;
        } else {
            set_viewers(entry->second, {});
            entry = keyed_.erase(entry);
        }
    }
    further_.remove_if([](Layer& layer) {
        return layer.entities == 0 && ++layer.idle_updates > max_idle_updates;
    });
    each_layer([&](Layer& layer) { layer.viewpoints.update(pairs, unsettled); });
}

void Proximity::list_entities_near(ViewerIndex viewer, Pairs& pairs) {
    each_layer([&](Layer& layer) { layer.viewpoints.list_entities_near(viewer, pairs); });
}

void Proximity::validate() const {
    std::size_t in_use = 0;
    for (const auto& [key, keyed] : keyed_) {
        in_use += keyed.indices.size();
    }
    ENTANGLE_ASSERT(in_use + free_.size() == extent_, "a viewpoint either has a key or is free");
    const auto validate_layer = [&](const Layer& layer) {
        layer.grid.validate();
        layer.viewpoints.validate(in_use);
    };
    validate_layer(first_);
    std::ranges::for_each(further_, validate_layer);
}

} // namespace entangle::interest
