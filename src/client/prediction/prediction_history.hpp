#pragma once

#include "world/column.hpp"

namespace entangle::client {

/// How many ticks of predictions and inputs a client keeps: two seconds or more, a power of two.
inline std::size_t history_depth(const schema::Catalog& catalog) {
    return std::bit_ceil(std::max<std::size_t>(std::size_t{2} * catalog.tick_rate, 64));
}

/// What one predicted entity's components were at the end of each recent tick.
class PredictionHistory {
public:
    PredictionHistory(std::span<const world::Column> columns, std::size_t depth)
        : columns_{columns}, ticks_(depth), saved_(columns.size()) {}

    void save(entt::entity entity, Tick tick);
    [[nodiscard]] bool has(Tick tick) const { return ticks_[place_of(tick)] == tick; }
    /// Puts the components back as they were at the tick, if the history has it.
    void restore(entt::entity entity, Tick tick) const;
    void clear() { std::ranges::fill(ticks_, std::nullopt); }

    /// Whether the entity had a column's component at a tick, and, unless it is a tag, its value.
    [[nodiscard]] bool had(std::size_t column, Tick tick) const {
        return !saved_[column].present.empty() && saved_[column].present[place_of(tick)];
    }
    [[nodiscard]] const std::byte* value(std::size_t column, Tick tick) const {
        ENTANGLE_ASSERT(has(tick) && had(column, tick), "only a saved value is read");
        return saved_[column].values[place_of(tick)];
    }

private:
    /// One component, by tick. Empty until the entity first has the component.
    struct SavedColumn {
        std::vector<bool> present;
        world::Objects values;
    };

    [[nodiscard]] std::size_t place_of(Tick tick) const {
        return static_cast<std::size_t>(tick) % ticks_.size();
    }

    std::span<const world::Column> columns_;
    /// The tick that each place holds.
    std::vector<std::optional<Tick>> ticks_;
    std::vector<SavedColumn> saved_;
};

} // namespace entangle::client
