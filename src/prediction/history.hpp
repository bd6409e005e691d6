#pragma once

#include "replication/mirror.hpp"

#include <entangle/statistics.hpp>

namespace entangle::prediction {

/// What one predicted entity's components were at the end of each recent tick.
class History {
public:
    /// `depth` is a power of two.
    History(std::span<const world::Column> columns, std::size_t depth);

    void save(entt::entity entity, Tick tick);
    [[nodiscard]] bool has(Tick tick) const { return ticks_[place_of(tick)] == tick; }
    /// Puts the components back as they were at a tick that it has.
    void restore(entt::entity entity, Tick tick) const;
    void clear() { std::ranges::fill(ticks_, std::nullopt); }

    /// Whether a column's component was there at a tick, and if it is no tag, its value.
    [[nodiscard]] bool had(std::size_t column, Tick tick) const;
    [[nodiscard]] const std::byte* value(std::size_t column, Tick tick) const {
        return lines_[column].values[place_of(tick)];
    }

private:
    struct Line {
        /// Empty until the entity first has the component.
        std::vector<bool> present;
        world::Objects values;
    };

    [[nodiscard]] std::size_t place_of(Tick tick) const {
        return static_cast<std::size_t>(tick) % ticks_.size();
    }

    std::span<const world::Column> columns_;
    std::vector<std::optional<Tick>> ticks_;
    std::vector<Line> lines_;
};

/// Tells whether a prediction held, at wire precision.
class Judge {
public:
    explicit Judge(const world::Population& population) : population_{&population} {}

    /// The first field in which an object differs from the mirror's part, if any.
    std::optional<RollbackReport> compare(const std::byte* predicted,
                                          const replication::Mirror& mirror,
                                          const schema::Layout::Part& part);

private:
    const world::Population* population_;
    schema::Codec codec_;
    schema::Value value_;
};

} // namespace entangle::prediction
