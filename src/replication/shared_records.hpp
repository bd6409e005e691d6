#pragma once

#include "base/parallel.hpp"
#include "replication/store.hpp"
#include "replication/update_coder.hpp"

namespace entangle::replication {

/// How many slots could use shared records, by the ages of their baselines.
class Demand {
public:
    struct Entry {
        wire::Ages ages{};
        std::size_t slots = 0;
    };

    Demand() { entries_.reserve(max_entries); }

    void add(const Entry& entry);
    void clear() { entries_.clear(); }
    [[nodiscard]] std::span<Entry> entries() { return entries_; }

private:
    /// Ages that are rarer than all these would get no table anyway.
    static constexpr std::size_t max_entries = 64;

    std::vector<Entry> entries_;
};

/// The frame's updates, coded once for all the clients that have the same baselines. A record is
/// the same whether or not it is shared, so which tables exist affects only the time taken.
class SharedRecords {
    static constexpr std::size_t line_tables = 8;

    /// An entity's records in several tables. Clients that stand close together read the same
    /// cache lines, whatever their delay.
    struct alignas(64) Line {
        std::array<Coded, line_tables> records;
    };

public:
    /// The records for one set of ages.
    class Table {
    public:
        Table() = default;
        Table(const Line* lines, std::size_t number) : lines_{lines}, number_{number} {}

        explicit operator bool() const { return lines_ != nullptr; }
        /// There is none for an entity that has not changed, or needs more than an update.
        Coded operator[](EntityIndex entity) const {
            return lines_[entity].records[number_ % line_tables];
        }
        /// Tells it from the frame's other tables.
        [[nodiscard]] std::size_t number() const { return number_; }

    private:
        const Line* lines_ = nullptr;
        std::size_t number_ = 0;
    };

    SharedRecords(const Store& store, Executor& executor);

    /// Fills the tables that paid for themselves in the last frame, since a client's delay changes
    /// slowly. Call it in every frame.
    void build(Demand& demand);
    [[nodiscard]] Table find(const wire::Ages& ages) const;
    /// Of a long record from a table, whose place is never 0.
    [[nodiscard]] BitSpan locate(Coded record) const {
        return coders_[record.place() - 1].longer()[record];
    }

private:
    static constexpr std::size_t max_tables = 4 * line_tables;

    struct Key {
        wire::Ages ages{};
        std::array<Frame, 3> frames{};
        wire::Extrapolator extrapolator;
    };

    void choose_tables(Demand& demand);
    void code(std::span<const EntityIndex> entities, UpdateCoder& coder);

    const Store* store_;
    std::vector<Key> keys_;
    /// For each eight tables, by entity.
    std::vector<std::vector<Line>> lines_;
    base::Team<UpdateCoder> coders_;
};

} // namespace entangle::replication
