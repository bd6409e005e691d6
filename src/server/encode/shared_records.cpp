#include "server/encode/shared_records.hpp"

namespace entangle::server {
namespace {

/// Fewer entities are not worth another thread.
constexpr std::size_t coding_grain = 512;
/// A record for one client costs about as much as this many in a table.
constexpr std::size_t table_gain = 3;

} // namespace

void Demand::add(const Entry& entry) {
    if (const auto found = std::ranges::find_if(entries_,
                                                [&](const Entry& each) {
                                                    return each.ages == entry.ages &&
                                                           each.subset == entry.subset;
                                                });
        found != entries_.end()) {
        found->slots += entry.slots;
    } else if (entries_.size() < max_entries) {
        entries_.push_back(entry);
    }
}

void Demand::fade() {
    std::ranges::sort(entries_, std::greater{}, &Entry::slots);
    entries_.resize(std::min(entries_.size(), max_entries / 2));
    for (Entry& entry : entries_) {
        entry.slots /= 2;
    }
    std::erase_if(entries_, [](const Entry& entry) { return entry.slots == 0; });
}

SharedRecords::SharedRecords(const SnapshotHistory& history, Executor& executor)
    : history_{&history}, encoders_{executor, TableEncoder{history}} {
    targets_.reserve(max_tables);
    subsets_.reserve(max_tables);
    for (std::size_t part = 0; part < encoders_.size(); ++part) {
        encoders_[part] = TableEncoder{history, first_place + part};
    }
}

void SharedRecords::choose_tables(Demand& demand) {
    const std::size_t lasting = history_->changed().size() -
                                std::min(history_->changed().size(), history_->started().size());
    const std::uint32_t depth = std::min(history_->cadence().window, history_->newest());
    const std::span<Demand::Entry> all = demand.entries();
    const auto unpaid = std::ranges::partition(all, [&](const Demand::Entry& entry) {
        return entry.slots * entry.subset.interval * table_gain > lasting && entry.ages[2] < depth;
    });
    std::span chosen = all.first(all.size() - unpaid.size());
    std::ranges::sort(chosen, std::greater{}, &Demand::Entry::slots);
    chosen = chosen.first(std::min(chosen.size(), max_tables));
    std::ranges::sort(chosen, {}, [](const Demand::Entry& entry) {
        return std::pair{entry.subset, ~entry.slots};
    });

    lines_.resize(std::max(lines_.size(), (chosen.size() + line_tables - 1) / line_tables));
    for (std::vector<RecordLine>& lines : lines_) {
        lines.resize(history_->extent() + 1);
        lines[0].records.fill({0, 0});
    }
    targets_.clear();
    subsets_.clear();
    for (const Demand::Entry& entry : chosen) {
        const std::size_t number = targets_.size();
        targets_.push_back({{lines_[number / line_tables].data(), number}, entry.ages});
        subsets_.push_back(entry.subset);
    }
}

void SharedRecords::build(Demand& demand) {
    ENTANGLE_ASSERT(!history_->is_writing() && built_ + 1 == history_->newest(),
                    "records are shared once for each snapshot, after its capture");
    built_ = history_->newest();
    choose_tables(demand);
    const bool has_beats = std::ranges::any_of(subsets_, &Subset::by_beat);
    for (std::vector<RecordLine>& lines : lines_) {
        // The lines of entities that have stopped changing would otherwise keep their last records.
        // A table by beat is asked for entities that are not in it, so all lines are cleared for
        // one.
        for (const EntityIndex entity : history_->changed_before()) {
            if (has_beats || !history_->flags(entity).concerns_others()) {
                lines[entity + 1] = {};
            }
        }
    }
    for (std::size_t part = 0; part < encoders_.size(); ++part) {
        encoders_[part].long_records().clear();
    }
    for (std::size_t first = 0, count = 0; first < targets_.size(); first += count) {
        count = static_cast<std::size_t>(std::ranges::count(subsets_, subsets_[first]));
        encode(std::span{targets_}.subspan(first, count), subsets_[first]);
    }
}

void SharedRecords::encode(std::span<const TableEncoder::Target> targets, Subset subset) {
    std::span<const EntityIndex> entities = history_->changed();
    if (subset.interval > 1) {
        turns_.clear();
        turns_.reserve(history_->extent());
        std::ranges::copy_if(entities, std::back_inserter(turns_),
                             [&, now = built_ % subset.interval](EntityIndex entity) {
                                 const std::uint32_t phase =
                                     subset.by_beat ? history_->priority_inputs(entity).phase
                                                    : entity;
                                 return phase % subset.interval == now;
                             });
        entities = turns_;
    }
    encoders_.run(entities.size(), coding_grain,
                  [&](TableEncoder& encoder, std::size_t first, std::size_t end) {
                      encoder.encode(entities.subspan(first, end - first), targets);
                  });
}

RecordTable SharedRecords::find(const wire::Ages& ages, Subset subset) const {
    ENTANGLE_ASSERT(built_ == 0 || built_ == history_->newest(),
                    "records are shared before packets are written");
    for (std::size_t index = 0; index < targets_.size(); ++index) {
        const wire::Ages& own = targets_[index].ages;
        if (own[0] == ages[0] && own[1] == ages[1] && own[2] == ages[2] &&
            subsets_[index] == subset) {
            return targets_[index].table;
        }
    }
    return {};
}

} // namespace entangle::server
