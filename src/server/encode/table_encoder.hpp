#pragma once

#include "server/encode/delta_encoder.hpp"
#include "server/history/snapshot_history.hpp"

namespace entangle::server {

/// An entity's records in several tables. Clients that stand close together read the same cache
/// lines, whatever their delay.
struct alignas(64) RecordLine {
    std::array<RecordBits, 8> records;
};

/// Where the records for one set of baselines are, by entity.
class RecordTable {
public:
    RecordTable() = default;
    /// The first line is for `none`, and has records of no bits. The others are by entity.
    RecordTable(RecordLine* lines, std::size_t number) : lines_{lines}, number_{number} {}

    explicit operator bool() const { return lines_ != nullptr; }
    /// There is no record for an entity that has not changed, or that has other baselines or
    /// parcels.
    RecordBits operator[](EntityIndex entity) const { return place_of(entity); }
    /// The record of entity 0. Each further entity's is `stride` records on.
    [[nodiscard]] const RecordBits* first() const { return &place_of(0); }
    static constexpr std::size_t stride = std::tuple_size_v<decltype(RecordLine::records)>;
    /// Tells this table from the snapshot's others.
    [[nodiscard]] std::size_t number() const { return number_; }

private:
    friend class TableEncoder;

    [[nodiscard]] RecordBits& place_of(EntityIndex entity) const {
        return lines_[entity + EntityIndex{1}].records[number_ % std::size(lines_->records)];
    }

    RecordLine* lines_ = nullptr;
    std::size_t number_ = 0;
};

/// Encodes entities against several sets of baselines. Each past row is read once for all the
/// tables that have it as a baseline.
class TableEncoder {
public:
    /// A table, and the ages of its baselines, which must be within the history.
    struct Target {
        RecordTable table;
        wire::Ages ages{};
    };

    /// `place` tells this encoder's long records from those of others.
    explicit TableEncoder(const SnapshotHistory& history, std::size_t place = 0)
        : history_{&history}, singles_{place} {}

    /// Gives each entity a record, or none, in every table.
    void encode(std::span<const EntityIndex> entities, std::span<const Target> targets);
    [[nodiscard]] LongRecords& long_records() { return singles_.long_records(); }
    [[nodiscard]] const LongRecords& long_records() const { return singles_.long_records(); }

private:
    using PackOfEntities = std::array<EntityIndex, wire::pack_lanes>;

    void plan(std::span<const Target> targets);
    void add(EntityIndex entity);
    /// Encodes an entity that has fewer baselines than some tables, or a changed parcel.
    ENTANGLE_OUT_OF_LINE void add_irregular(EntityIndex entity);
    ENTANGLE_OUT_OF_LINE void flush();
    void read_columns(const Layout& layout, const PackOfEntities& entities);
    void encode_columns(const Layout& layout, const PackOfEntities& entities, std::size_t count);
    void find_delta(const Row& row, const wire::Ages& ages, Delta& delta) const;

    const SnapshotHistory* history_;
    std::span<const Target> targets_;
    /// For each target.
    std::vector<wire::ColumnCoder::Job> jobs_;
    /// The ages of all baselines, rising. Their columns follow those of the present rows.
    std::vector<std::uint32_t> ages_;
    std::vector<std::uint32_t> prefetched_ages_;
    /// A bit for the age of each target's first baseline.
    std::uint64_t first_ages_ = 0;
    wire::Columns columns_;
    wire::ColumnCoder coder_;
    /// The entities that wait to be encoded together.
    std::array<EntityIndex, 32> batch_{};
    std::size_t batched_ = 0;
    DeltaEncoder singles_;
};

} // namespace entangle::server
