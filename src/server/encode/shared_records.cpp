#include "server/encode/shared_records.hpp"

namespace entangle::server {
namespace {

/// Fewer entities are not worth another thread.
constexpr std::size_t coding_grain = 512;

} // namespace

void Demand::add(const Entry& entry) {
    if (const auto found = std::ranges::find_if(entries_,
                                                [&](const Entry& each) {
                                                    return each.ages == entry.ages &&
                                                           each.interval == entry.interval;
                                                });
        found != entries_.end()) {
        found->slots += entry.slots;
    } else if (entries_.size() < max_entries) {
        entries_.push_back(entry);
    }
}

SharedRecords::SharedRecords(const SnapshotHistory& history, Executor& executor)
    : history_{&history}, encoders_{executor, DeltaEncoder{}} {
    keys_.reserve(max_tables);
    for (std::size_t part = 0; part < encoders_.size(); ++part) {
        encoders_[part] = DeltaEncoder{part + 1};
    }
}

void SharedRecords::choose_tables(Demand& demand) {
    // A table pays for itself if more slots will read it than it has entities that keep changing.
    const std::size_t lasting = history_->changed().size() -
                                std::min(history_->changed().size(), history_->started().size());

    keys_.clear();
    std::ranges::sort(demand.entries(), std::greater{}, &Demand::Entry::slots);
    for (const auto& [ages, slots, interval] : demand.entries()) {
        if (slots * interval > lasting &&
            ages[2] < std::min<std::uint32_t>(history_->cadence().window, history_->newest()) &&
            keys_.size() < max_tables) {
            keys_.push_back(
                {ages, wire::Extrapolator{ages}, interval, history_->newest() % interval});
        }
    }
}

void SharedRecords::build(Demand& demand) {
    ENTANGLE_ASSERT(!history_->is_writing() && built_ + 1 == history_->newest(),
                    "records are shared once for each snapshot, after its capture");
    built_ = history_->newest();
    choose_tables(demand);
    lines_.resize(std::max(lines_.size(), (keys_.size() + line_tables - 1) / line_tables));
    for (std::vector<Line>& lines : lines_) {
        lines.resize(history_->extent());
        // The lines of entities that have stopped changing would otherwise keep their last records.
        for (const EntityIndex entity : history_->changed_before()) {
            if (!history_->flags(entity).concerns_others()) {
                lines[entity] = {};
            }
        }
    }
    if (!keys_.empty()) {
        encoders_.run(history_->changed().size(), coding_grain,
                      [&](DeltaEncoder& encoder, std::size_t first, std::size_t end) {
                          encode(history_->changed().subspan(first, end - first), encoder);
                      });
    }
}

SharedRecords::Table SharedRecords::find(const wire::Ages& ages, std::uint32_t interval) const {
    ENTANGLE_ASSERT(built_ == 0 || built_ == history_->newest(),
                    "records are shared before packets are written");
    const auto place = static_cast<std::size_t>(
        std::ranges::find_if(
            keys_, [&](const Key& key) { return key.ages == ages && key.interval == interval; }) -
        keys_.begin());
    return place == keys_.size() ? Table{} : Table{lines_[place / line_tables].data(), place};
}

void SharedRecords::encode(std::span<const EntityIndex> entities, DeltaEncoder& encoder) {
    const auto age = [](std::size_t which) {
        return [which](const Key& key) { return key.ages[which]; };
    };
    const std::uint32_t newest = std::ranges::min(keys_, {}, age(0)).ages[0];
    const std::uint32_t oldest = std::ranges::max(keys_, {}, age(2)).ages[2];
    const auto add_entity = [&](EntityIndex entity) {
        const Row& row = history_->row(entity);
        const Layout* layout = row.layout->for_others.layout;
        for (std::size_t table = 0; const Key& key : keys_) {
            RecordBits& record = lines_[table / line_tables][entity].records[table % line_tables];
            ++table;
            if (key.interval > 1 && entity % key.interval != key.phase) {
                continue;
            }
            // If the entity did not change in the first baseline's snapshot, few clients have that
            // as a baseline, so no record is shared.
            const BaselineRange range = history_->baseline_range(row);
            if ((row.changes >> key.ages[0] & 1U) == 0 ||
                !range.contains(range.now - key.ages[2]) ||
                row.parcel_change > range.now - key.ages[0]) {
                record = {};
                continue;
            }
            Delta& delta = encoder.next();
            delta.layout = layout;
            delta.row = row.lanes;
            delta.extrapolator = key.extrapolator;
            const bool found = history_->find_baselines(row, key.ages, 0, delta.baselines);
            ENTANGLE_ASSERT(found, "the baselines of a shared record are in the history");
            encoder.add(record);
        }
    };
    encoder.long_records().clear();
    base::pipeline(
        entities.size(),
        [&](std::size_t index) { base::prefetch(&history_->row(entities[index])); },
        [&](std::size_t index) {
            base::prefetch(&lines_[0][entities[index]]);
            if (const Row& row = history_->row(entities[index]); row.changes >> newest != 0) {
                history_->prefetch_past(row, newest, oldest);
            }
        },
        [&](std::size_t index) { add_entity(entities[index]); });
    encoder.flush();
}

} // namespace entangle::server
