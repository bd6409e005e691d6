#pragma once

#include "world/entity_table.hpp"
#include "world/step/tick_history.hpp"

namespace entangle::client {

/// The recent ticks of `rolls_back` components on a client's local entities.
class LocalHistory {
public:
    LocalHistory(const world::EntityTable& entities, std::size_t depth)
        : entities_{&entities},
          columns_{world::columns_of(entities.registry(), entities.catalog().locals)},
          depth_{depth} {}

    /// Forgets all, and keeps so many ticks from now on.
    void reset(std::size_t depth) {
        depth_ = depth;
        entries_.clear();
    }

    // Around each step, or replay, of a tick.
    void before_step(Tick tick);
    void after_step(Tick tick);
    /// Goes back to the end of the tick. An entity that is younger waits for the replay to reach
    /// its start.
    void restore(Tick tick);

private:
    struct Entry {
        world::TickHistory history;
        /// The tick at whose end the history starts.
        Tick first{};
        bool awaits_replay = false;
    };

    const world::EntityTable* entities_;
    std::vector<world::Column> columns_;
    std::size_t depth_;
    entt::dense_map<entt::entity, Entry> entries_;
    /// The last tick that was saved.
    std::optional<Tick> last_;
};

} // namespace entangle::client
