#pragma once

#include "base/parallel.hpp"
#include "server/encode/table_encoder.hpp"

namespace entangle::server {

/// Which of the changed entities a table has: one in `interval`. They are those whose turn it is
/// (see `Pacing`), or those that have at least this beat.
struct Subset {
    std::uint32_t interval = 1;
    bool by_beat = false;

    auto operator<=>(const Subset&) const = default;
};

/// How many slots could use shared records, by the ages of their baselines.
class Demand {
public:
    struct Entry {
        wire::Ages ages{};
        std::size_t slots = 0;
        Subset subset;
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
    [[nodiscard]] RecordTable find(const wire::Ages& ages, Subset subset = {}) const;
    /// Calls `visit(target, subset)` for each table.
    void each_table(const auto& visit) const {
        for (std::size_t index = 0; index < targets_.size(); ++index) {
            visit(targets_[index], subsets_[index]);
        }
    }
    /// Finds a long record that came from a table.
    [[nodiscard]] BitSpan locate(RecordBits record) const {
        return encoders_[record.place() - first_place].long_records()[record];
    }

private:
    static constexpr std::size_t line_tables = RecordTable::stride;

    void choose_tables(Demand& demand);
    /// Fills the tables of one subset.
    void encode(std::span<const TableEncoder::Target> targets, Subset subset);

    const SnapshotHistory* history_;
    SnapshotNumber built_ = 0;
    /// The tables, and the subset of each. Those of one subset stand together.
    std::vector<TableEncoder::Target> targets_;
    std::vector<Subset> subsets_;
    /// One vector for every eight tables.
    std::vector<std::vector<RecordLine>> lines_;
    /// The changed entities of a subset.
    std::vector<EntityIndex> turns_;
    base::Workers<TableEncoder> encoders_;
};

} // namespace entangle::server
