#pragma once

#include "world/column.hpp"

namespace entangle::world {

/// What one entity's components were at the end of each recent tick.
class TickHistory {
public:
    TickHistory(std::span<const Column> columns, std::size_t depth)
        : columns_{columns}, ticks_(depth), jumps_(depth), saved_(columns.size()) {}

    void save(entt::entity entity, Tick tick);
    /// Notes that the entity teleported in a tick that has just been saved.
    void mark_jump(Tick tick) { jumps_[place_of(tick)] = true; }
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

    /// Sets `out` to a component as prediction draws it at a tick with a fraction. Returns false if
    /// the entity had none then, and leaves `out` alone if the history lacks the tick.
    bool sample(const schema::Type& type, double tick, std::byte* out) const;

private:
    /// One component, by tick. Empty until the entity first has the component.
    struct SavedColumn {
        std::vector<bool> present;
        Objects values;
    };

    [[nodiscard]] std::size_t place_of(Tick tick) const {
        return static_cast<std::size_t>(tick) % ticks_.size();
    }

    std::span<const Column> columns_;
    /// The tick that each place holds.
    std::vector<std::optional<Tick>> ticks_;
    std::vector<bool> jumps_;
    std::vector<SavedColumn> saved_;
};

} // namespace entangle::world
