#include "replication/shared_records.hpp"

namespace entangle::replication {
namespace {

/// Fewer entities are not worth another thread.
constexpr std::size_t coding_grain = 512;

} // namespace

void Demand::add(const Entry& entry) {
    if (const auto found = std::ranges::find(entries_, entry.ages, &Entry::ages);
        found != entries_.end()) {
        found->slots += entry.slots;
    } else if (entries_.size() < max_entries) {
        entries_.push_back(entry);
    }
}

SharedRecords::SharedRecords(const Store& store, Executor& executor)
    : store_{&store}, coders_{executor, UpdateCoder{}} {
    keys_.reserve(max_tables);
    for (std::size_t part = 0; part < coders_.size(); ++part) {
        coders_[part] = UpdateCoder{part + 1};
    }
}

void SharedRecords::choose_tables(Demand& demand) {
    const std::size_t lasting =
        store_->changed().size() - std::min(store_->changed().size(), store_->woken().size());
    const Frame now = store_->frame();
    keys_.clear();
    std::ranges::sort(demand.entries(), std::greater{}, &Demand::Entry::slots);
    for (const auto& [ages, slots] : demand.entries()) {
        if (slots > lasting && ages[2] < store_->cadence().window && keys_.size() < max_tables) {
            keys_.push_back(
                {ages, {now - ages[0], now - ages[1], now - ages[2]}, wire::Extrapolator{ages}});
        }
    }
}

void SharedRecords::build(Demand& demand) {
    choose_tables(demand);
    lines_.resize(std::max(lines_.size(), (keys_.size() + line_tables - 1) / line_tables));
    for (std::vector<Line>& lines : lines_) {
        lines.resize(store_->extent());
        for (const EntityIndex entity : store_->changed_before()) {
            if (store_->news(entity).concerns_others == 0) {
                lines[entity] = {};
            }
        }
    }
    if (!keys_.empty()) {
        coders_.run(store_->changed().size(), coding_grain,
                    [&](UpdateCoder& coder, std::size_t first, std::size_t end) {
                        code(store_->changed().subspan(first, end - first), coder);
                    });
    }
}

SharedRecords::Table SharedRecords::find(const wire::Ages& ages) const {
    const auto place =
        static_cast<std::size_t>(std::ranges::find(keys_, ages, &Key::ages) - keys_.begin());
    return place == keys_.size() ? Table{} : Table{lines_[place / line_tables].data(), place};
}

void SharedRecords::code(std::span<const EntityIndex> entities, UpdateCoder& coder) {
    const auto age = [](std::size_t which) {
        return [which](const Key& key) { return key.ages[which]; };
    };
    const std::uint32_t newest = std::ranges::min(keys_, {}, age(0)).ages[0];
    const std::uint32_t oldest = std::ranges::max(keys_, {}, age(2)).ages[2];
    const auto add_entity = [&](EntityIndex entity) {
        const Store::State& state = store_->state(entity);
        const Layout* layout = state.layout->for_others.layout;
        for (std::size_t table = 0; const Key& key : keys_) {
            Coded& record = lines_[table / line_tables][entity].records[table % line_tables];
            ++table;
            // One that did not change in the newest baseline's frame was hardly sent in it.
            if ((state.changes >> key.ages[0] & 1U) == 0 || state.reshaped > key.frames[2] ||
                state.parcel_change > key.frames[0]) {
                record = {};
                continue;
            }
            Update& update = coder.next();
            update.layout = layout;
            update.row = state.row;
            store_->find_rows(state, key.frames, 0, update.baselines);
            update.extrapolator = key.extrapolator;
            coder.add(record);
        }
    };
    coder.longer().clear();
    base::pipeline(
        entities.size(),
        [&](std::size_t index) { base::prefetch(&store_->state(entities[index])); },
        [&](std::size_t index) {
            base::prefetch(&lines_[0][entities[index]]);
            if (const Store::State& state = store_->state(entities[index]);
                state.changes >> newest != 0) {
                store_->prefetch_past(state, newest, oldest);
            }
        },
        [&](std::size_t index) { add_entity(entities[index]); });
    coder.flush();
}

} // namespace entangle::replication
