#pragma once

#include "base/parallel.hpp"
#include "server/encode/table_encoder.hpp"

namespace entangle::server {

/// How many slots could use shared records, by the ages of their baselines.
class Demand {
public:
    struct Entry {
        wire::Ages ages{};
        std::size_t slots = 0;
        /// Above 1, the slots need only the entities whose turn it is; see `Pacing`.
        std::uint32_t interval = 1;
    };

    Demand() { entries_.reserve(max_entries); }

    void add(const Entry& entry);
    void clear() { entries_.clear(); }
    /// Halves every count, and forgets the small ones.
    void fade();
    [[nodiscard]] std::span<Entry> entries() { return entries_; }

private:
    /// Bounds the search in `add`. It is twice as many as can get a table.
    static constexpr std::size_t max_entries = 64;

    std::vector<Entry> entries_;
};

/// The snapshot's deltas, each encoded once for all the clients that have the same baselines. A
/// record has the same bits whether or not it is shared, so which tables exist affects only the
/// time taken.
class SharedRecords {
public:
    /// Long records with a lower place are a writer's own.
    static constexpr std::size_t first_place = 2;
    static constexpr std::size_t max_tables = 32;

    SharedRecords(const SnapshotHistory& history, Executor& executor);

    /// Fills a table for each set of ages that was in wide use in the last few sends, since a
    /// client's delay changes little. Once it has been called, it must be called for every
    /// snapshot.
    void build(Demand& demand);
    [[nodiscard]] RecordTable find(const wire::Ages& ages, std::uint32_t interval = 1) const;
    /// Calls `visit(target, interval)` for each table.
    void each_table(const auto& visit) const {
        for (std::size_t index = 0; index < targets_.size(); ++index) {
            visit(targets_[index], intervals_[index]);
        }
    }
    /// Finds a long record that came from a table.
    [[nodiscard]] BitSpan locate(RecordBits record) const {
        return encoders_[record.place() - first_place].long_records()[record];
    }

private:
    static constexpr std::size_t line_tables = RecordTable::stride;

    void choose_tables(Demand& demand);
    /// Fills the tables of one interval.
    void encode(std::span<const TableEncoder::Target> targets, std::uint32_t interval);

    const SnapshotHistory* history_;
    SnapshotNumber built_ = 0;
    /// The tables, and the interval of each. Those of one interval stand together.
    std::vector<TableEncoder::Target> targets_;
    std::vector<std::uint32_t> intervals_;
    /// One vector for every eight tables.
    std::vector<std::vector<RecordLine>> lines_;
    /// The changed entities that have their turn with an interval.
    std::vector<EntityIndex> turns_;
    base::Workers<TableEncoder> encoders_;
};

} // namespace entangle::server
