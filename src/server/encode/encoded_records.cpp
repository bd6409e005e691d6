#include "server/encode/encoded_records.hpp"

namespace entangle::server {

void EncodedRecords::begin(const EncodeContext& context) {
    context_ = &context;
    if (const std::size_t slots = context.scope.entities().size(); records_.size() < slots) {
        records_.resize(2 * slots);
    }
    encoder_.long_records().clear();
}

void EncodedRecords::encode(std::span<const SlotIndex> slots) {
    constexpr std::size_t batch = DeltaEncoder::batch_size;
    for (std::size_t first = 0; first < slots.size(); first += batch) {
        encode_batch(slots.subspan(first, std::min(batch, slots.size() - first)));
    }
}

/// Plain deltas go through the batch encoder, and the rest are then written one by one.
void EncodedRecords::encode_batch(std::span<const SlotIndex> slots) {
    const EncodeContext& context = *context_;
    const EntityIndex* entities = context.scope.entities().data();
    for (const SlotIndex slot : slots) {
        if (entities[slot] != none) {
            base::prefetch(&context.history.row(entities[slot]));
        }
    }
    const std::uint64_t unplanned = base::with_simd([&] {
        std::uint64_t others = 0;
        for (std::size_t index = 0; index < slots.size(); ++index) {
            if (const SlotIndex slot = slots[index];
                entities[slot] != none &&
                RecordWriter{context, slot, entities[slot]}.plan(encoder_.next())) {
                encoder_.add(records_[slot]);
            } else {
                others |= std::uint64_t{1} << index;
            }
        }
        return others;
    });
    encoder_.flush();
    prefetch_parcels(slots, unplanned);
    each_slot(0, unplanned, [&](std::size_t index) {
        LongRecords& longer = encoder_.long_records();
        const std::size_t from = longer.stream().size();
        RecordWriter::write(context, slots[index], longer.stream());
        records_[slots[index]] = longer.keep(from);
    });
}

/// Each stage needs the addresses that the one before has loaded.
void EncodedRecords::prefetch_parcels(std::span<const SlotIndex> slots,
                                      std::uint64_t chosen) const {
    const auto each_parcel = [&](const auto& visit) {
        each_slot(0, chosen, [&](std::size_t index) {
            if (const EntityIndex entity = context_->scope.entities()[slots[index]];
                entity != none) {
                std::ranges::for_each(context_->history.info(entity).parcels, visit);
            }
        });
    };
    each_parcel([](const StoredParcel& parcel) { base::prefetch_object(parcel); });
    each_parcel([](const StoredParcel& parcel) { parcel.prefetch(); });
    each_parcel([&](const StoredParcel& parcel) {
        if (parcel.value().refs.size() == 1) {
            base::prefetch(context_->scopes.find_watcher(context_->viewer, parcel.value().refs[0]));
        }
    });
}

void EncodedRecords::take_shared(std::size_t block, Bits slots) {
    // A loop of its own, apart from packing, so that these loads overlap.
    base::with_simd([=, table = context_->table, entities = context_->scope.entities().data(),
                     records = records_.data()] {
        each_slot(block, slots, [&](SlotIndex slot) { records[slot] = table[entities[slot]]; });
    });
}

void EncodedRecords::take_shared_turns(std::vector<Bits>& taken) {
    const ClientScope& scope = context_->scope;
    const SnapshotNumber now = context_->history.newest();
    taken.assign(scope.pacing().intervals().empty() ? 0 : scope.blocks().size(), 0);
    for (std::size_t which = 0; const std::uint8_t interval : scope.pacing().intervals()) {
        const std::span<const Bits> turn = scope.pacing().turn(which++, now);
        const wire::Ages ages = scope.acks().steady_ages(now, interval);
        const SharedRecords::Table table = context_->shared.find(ages, interval);
        for (std::size_t block = 0; table && block < turn.size(); ++block) {
            const Block& bits = scope.blocks()[block];
            Bits found = 0;
            each_slot(
                block,
                turn[block] & scope.pacing().steady(block) & bits.singles() & ~bits.unshareable &
                    ~bits.in_transfer,
                [&, entities = scope.entities().data(), records = records_.data()](SlotIndex slot) {
                    ENTANGLE_ASSERT(
                        scope.acked(slot) ==
                            (AckedSnapshots{now - ages[0], now - ages[1], now - ages[2]}),
                        "a steady slow slot has its last three turns as baselines");
                    found |= Bits{static_cast<bool>(records[slot] = table[entities[slot]])}
                             << slot % 64;
                });
            taken[block] |= found;
        }
    }
}

} // namespace entangle::server
