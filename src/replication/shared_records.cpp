#include "replication/shared_records.hpp"

#include "replication/parallel.hpp"

namespace entangle::replication {
namespace {

/// The entry of a spilled record has its length in the low bits, and its position above them.
constexpr unsigned spill_length_bits = 24;

} // namespace

bool SharedRecords::Table::copy(std::uint32_t rank, wire::BitWriter& out) const {
    const std::uint64_t length = entries[rank] >> length_shift;
    const std::uint64_t rest = entries[rank] & wire::low_bits(length_shift);
    if (length == spilled) {
        out.append(spills[(rank - 1) / batch_size].padded_bytes(), rest >> spill_length_bits,
                   rest & wire::low_bits(spill_length_bits));
    } else {
        out.put(rest, static_cast<unsigned>(length));
    }
    return length != 0;
}

void SharedRecords::begin_frame() {
    used_ = 0;
}

void SharedRecords::request(const std::array<Frame, 3>& frames, std::size_t slots) {
    if (slots == 0 || store_->frame() - frames[2] >= store_->cadence().window) {
        return;
    }
    const std::span in_use{tables_.data(), used_};
    if (const auto found = std::ranges::find(in_use, frames, &Table::frames);
        found != in_use.end()) {
        found->demand += slots;
    } else if (used_ < max_tables) {
        tables_.resize(std::max(tables_.size(), ++used_));
        tables_[used_ - 1].frames = frames;
        tables_[used_ - 1].demand = slots;
    }
}

void SharedRecords::build(Executor& executor) {
    // Coding in bulk costs well under half as much for each record as coding on demand.
    const std::size_t count = store_->changed().size();
    const std::span in_use{tables_.data(), used_};
    used_ -= std::ranges::partition(in_use, [&](const Table& table) {
                 return table.demand * 2 > count;
             }).size();

    const std::size_t batches = (count + batch_size - 1) / batch_size;
    for (Table& table : in_use.first(used_)) {
        table.entries.resize(std::max(table.entries.size(), std::bit_ceil(count + 1)));
        table.spills.resize(std::max(table.spills.size(), batches));
    }
    run_parts(executor, used_ == 0 ? 0 : batches, [&](std::size_t batch) {
        for (Table& table : in_use.first(used_)) {
            build_batch(table, batch);
        }
    });
}

const SharedRecords::Table* SharedRecords::find(const std::array<Frame, 3>& frames) const {
    const std::span in_use{tables_.data(), used_};
    const auto found = std::ranges::find(in_use, frames, &Table::frames);
    return found == in_use.end() ? nullptr : &*found;
}

void SharedRecords::build_batch(Table& table, std::size_t batch) const {
    const std::array<Frame, 3> frames = table.frames;
    const wire::Predictor predictor{ages_of(frames, store_->frame(), 0, store_->cadence().window)};
    const std::span<const EntityIndex> changed = store_->changed();
    wire::BitWriter& spill = table.spills[batch];
    spill.clear();
    for (std::size_t place = batch * batch_size;
         place < std::min((batch + 1) * batch_size, changed.size()); ++place) {
        const Store::State& state = store_->state(changed[place]);
        std::uint64_t& entry = table.entries[place + 1];
        if (state.reshaped > frames[2] || state.parcel_change > frames[0]) {
            entry = 0;
            continue;
        }
        const Layout& layout = *state.layout->for_others.layout;
        const wire::Baselines baselines = store_->rows_at(state, frames);
        const std::size_t start = spill.size();
        wire::BitCursor out = spill.borrow(max_update_bits(layout) + layout.parcels.size());
        const std::byte* first = out.at;
        if (put_update(out, layout.lanes, state.row, baselines, predictor, false)) {
            for (std::size_t parcel = 0; parcel < layout.parcels.size(); ++parcel) {
                out.put(0, 1);
            }
        }
        const auto length = static_cast<std::uint64_t>(out.at - first) * 8 + out.used;
        if (length <= wire::max_word_bits) {
            std::memcpy(&entry, first, sizeof entry);
            entry = (entry & wire::low_bits(static_cast<unsigned>(length))) | length
                                                                                  << length_shift;
        } else {
            spill.give_back(out);
            spill.pad_to_byte();
            entry = spilled << length_shift | start << spill_length_bits | length;
        }
    }
}

} // namespace entangle::replication
