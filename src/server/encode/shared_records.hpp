#pragma once

#include "base/parallel.hpp"
#include "server/encode/delta_encoder.hpp"
#include "server/history/snapshot_history.hpp"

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
    static constexpr std::size_t line_tables = 8;

    /// An entity's records in several tables. Clients that stand close together read the same cache
    /// lines, whatever their delay.
    struct alignas(64) Line {
        std::array<RecordBits, line_tables> records;
    };

public:
    /// The records for one set of ages.
    class Table {
    public:
        Table() = default;
        Table(const Line* lines, std::size_t number) : lines_{lines}, number_{number} {}

        explicit operator bool() const { return lines_ != nullptr; }
        /// There is no record for an entity that has not changed, or that has other baselines or
        /// parcels.
        RecordBits operator[](EntityIndex entity) const {
            return lines_[entity].records[number_ % line_tables];
        }
        /// Tells this table from the snapshot's others.
        [[nodiscard]] std::size_t number() const { return number_; }

    private:
        const Line* lines_ = nullptr;
        std::size_t number_ = 0;
    };

    SharedRecords(const SnapshotHistory& history, Executor& executor);

    /// Fills a table for each set of ages that was in wide use in the last send, since a client's
    /// delay changes slowly. Once it has been called, it must be called for every snapshot.
    void build(Demand& demand);
    [[nodiscard]] Table find(const wire::Ages& ages, std::uint32_t interval = 1) const;
    /// Finds a long record that came from a table. Its place is never 0.
    [[nodiscard]] BitSpan locate(RecordBits record) const {
        return encoders_[record.place() - 1].long_records()[record];
    }

private:
    static constexpr std::size_t max_tables = 4 * line_tables;

    struct Key {
        wire::Ages ages{};

        wire::Extrapolator extrapolator;
        std::uint32_t interval = 1;
        /// The snapshot's number, modulo the interval.
        std::uint32_t phase = 0;
    };

    void choose_tables(Demand& demand);
    void encode(std::span<const EntityIndex> entities, DeltaEncoder& encoder);

    const SnapshotHistory* history_;
    SnapshotNumber built_ = 0;
    std::vector<Key> keys_;
    /// One vector for every eight tables, each by entity.
    std::vector<std::vector<Line>> lines_;
    base::Workers<DeltaEncoder> encoders_;
};

} // namespace entangle::server
