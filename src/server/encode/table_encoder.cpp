#include "server/encode/table_encoder.hpp"

namespace entangle::server {

void TableEncoder::plan(std::span<const Target> targets) {
    targets_ = targets;
    first_ages_ = 0;
    std::uint64_t all = 0;
    for (const Target& target : targets) {
        first_ages_ |= std::uint64_t{1} << target.ages[0];
        for (const std::uint32_t age : target.ages) {
            all |= std::uint64_t{1} << age;
        }
    }
    ages_.clear();
    ages_.reserve(64);
    prefetched_ages_.reserve(64);
    for (std::uint64_t left = all; left != 0; left &= left - 1) {
        ages_.push_back(static_cast<std::uint32_t>(std::countr_zero(left)));
    }
    // Of a row's copies that lie together, the first stands for all.
    prefetched_ages_.assign(ages_.begin(), ages_.end());
    std::erase_if(prefetched_ages_, [&](std::uint32_t age) {
        return (all >> age & 2U) != 0 &&
               (history_->newest() + 1 - age) % RowPages::plane_snapshots != 0;
    });
    jobs_.resize(std::max(jobs_.size(), std::bit_ceil(targets.size())));
    for (std::size_t index = 0; index < targets.size(); ++index) {
        jobs_[index].terms = wire::Extrapolator{targets[index].ages}.repeated();
        std::ranges::transform(
            targets[index].ages, jobs_[index].sets.begin(),
            [&](std::uint32_t age) { return 1 + wire::count_bits(all & wire::low_bits(age)); });
    }
}

void TableEncoder::encode(std::span<const EntityIndex> entities, std::span<const Target> targets) {
    plan(targets);
    base::pipeline(
        entities.size(),
        [&](std::size_t index) { base::prefetch(&history_->row(entities[index])); },
        [&](std::size_t index) { add(entities[index]); });
    flush();
    singles_.flush();
}

ENTANGLE_INLINE void TableEncoder::add(EntityIndex entity) {
    const Row& row = history_->row(entity);
    // If the entity did not change in a first baseline's snapshot, few clients have that as one.
    if ((row.changes & first_ages_) == 0) {
        for (const Target& target : targets_) {
            target.table.place_of(entity) = {};
        }
    } else if (std::max(row.reshaped, row.parcel_change) > history_->newest() - ages_.back()) {
        add_irregular(entity);
    } else {
        base::prefetch(&targets_[0].table.place_of(entity));
        history_->prefetch_past(row, prefetched_ages_);
        batch_[batched_++] = entity;
        if (batched_ == batch_.size()) {
            flush();
        }
    }
}

void TableEncoder::add_irregular(EntityIndex entity) {
    const Row& row = history_->row(entity);
    const std::uint32_t depth = history_->baseline_range(row).depth();
    for (const auto& [table, ages] : targets_) {
        // Which second baseline stands in for one that is too old differs from client to client.
        if ((ages[1] > depth && ages[0] != depth) ||
            row.parcel_change > history_->newest() - ages[0]) {
            table.place_of(entity) = {};
            continue;
        }
        const std::uint32_t second = std::min(ages[1], depth);
        find_delta(row, {ages[0], second, ages[2] <= depth ? ages[2] : second}, singles_.next());
        singles_.add(table.place_of(entity));
    }
}

void TableEncoder::find_delta(const Row& row, const wire::Ages& ages, Delta& delta) const {
    delta.layout = row.layout->for_others.layout;
    delta.row = row.lanes;
    delta.extrapolator = wire::Extrapolator{ages};
    const bool found = history_->find_baselines(row, ages, 0, delta.baselines);
    ENTANGLE_ASSERT(found, "the baselines of a shared record are in the history");
}

ENTANGLE_INLINE void TableEncoder::read_columns(const Layout& layout,
                                                const PackOfEntities& entities) {
    const SnapshotHistory& history = *history_;
    const std::size_t lanes = layout.lanes.size();
    const Row& first = history.row(entities[0]);
    columns_.shape(ages_.size() + 1, lanes);
    wire::PackOfRows present;
    wire::PackOfRows copies;
    bool is_regular = true;
    for (std::size_t place = 0; place < entities.size(); ++place) {
        const Row& row = history.row(entities[place]);
        present[place] = row.lanes;
        copies[place] = row.copies;
        is_regular &=
            row.capacity == first.capacity && history.has_kept_changing(row, ages_.back());
    }
    wire::transpose(present, lanes, columns_[0]);
    for (std::size_t set = 0; set < ages_.size(); ++set) {
        wire::PackOfRows past;
        if (is_regular) {
            const std::size_t offset = history.copy_at(first, ages_[set]);
            std::ranges::transform(copies, past.begin(),
                                   [&](const Lane* row) { return row + offset; });
            wire::transpose(past, lanes, columns_[1 + set]);
        } else {
            std::ranges::transform(entities, past.begin(), [&](EntityIndex entity) {
                return history.lanes_at(history.row(entity), history.newest() - ages_[set]);
            });
            wire::transpose(past, lanes, columns_[1 + set]);
        }
    }
}

ENTANGLE_INLINE void TableEncoder::encode_columns(const Layout& layout,
                                                  const PackOfEntities& entities,
                                                  std::size_t count) {
    coder_.code(layout.lanes, columns_, std::span{jobs_}.first(targets_.size()));
    for (std::size_t index = 0; index < targets_.size(); ++index) {
        const RecordTable table = targets_[index].table;
        const wire::CodedColumns& coded = jobs_[index].coded;
        const PackOfRecords made{coded};
        for (std::size_t row = 0; row < entities.size(); ++row) {
            table.place_of(entities[row]) = made.records[row];
        }
        for (std::size_t row = wire::is_any_set(made.unfinished) ? 0 : count; row < count; ++row) {
            if (wire::lane_of(made.unfinished, row) != 0) {
                Delta delta;
                find_delta(history_->row(entities[row]), targets_[index].ages, delta);
                table.place_of(entities[row]) = singles_.finish(delta, coded, row);
            }
        }
    }
}

void TableEncoder::flush() {
    base::with_simd([&] {
        for (PackSorter sorter{std::exchange(batched_, 0)}; !sorter.is_done();) {
            const PackSorter::Sorted pack = sorter.next([&](std::size_t place) {
                return history_->row(batch_[place]).layout->for_others.layout;
            });
            PackOfEntities entities;
            for (std::size_t row = 0; row < entities.size(); ++row) {
                entities[row] = batch_[pack.places[row]];
            }
            read_columns(*pack.layout, entities);
            encode_columns(*pack.layout, entities, pack.count);
        }
    });
}

} // namespace entangle::server
