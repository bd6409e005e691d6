#include "server/encode/encoded_records.hpp"

namespace entangle::server {

void EncodedRecords::begin(const EncodeContext& context) {
    context_ = &context;
    if (const std::size_t slots = context.scope.entities().size(); records_.size() < slots) {
        records_.resize(2 * slots);
    }
    encoder_.long_records().clear();
    const SnapshotHistory& history = context.history;
    cache_.begin(history.newest());
    turn_tables_.resize(context.scope.pacing().intervals().size());
    std::ranges::transform(
        context.scope.pacing().intervals(), turn_tables_.begin(), [&](std::uint8_t interval) {
            return context.shared.find(context.scope.acks().steady_ages(
                                           history.newest(), history.cadence().window, interval),
                                       {interval});
        });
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
    if (unplanned != 0 && context.history.has_parcels()) {
        prefetch_parcels(slots, unplanned);
    }
    each_slot(0, unplanned,
              [&](std::size_t index) { records_[slots[index]] = write(slots[index]); });
}

RecordBits EncodedRecords::write(SlotIndex slot) {
    const ClientScope& scope = context_->scope;
    if (scope.entities()[slot] == none && !scope.lacks_last_state(slot, context_->history)) {
        const Op op = scope.slots()[slot].destroyed ? Op::despawn : Op::leave;
        wire::WordWriter word{0, terse_escape_bits};
        put_op(word, op);
        return {word.bits, word.size};
    }
    const EntityIndex entity = scope.slots().source_of(slot);
    const RecordWriter writer{*context_, slot, entity};
    const auto write_record = [&](wire::BitWriter& out) { writer.write(out, scratch_); };
    return writer.is_common() ? cache_.get(entity, writer.acked(), write_record)
                              : encoder_.long_records().make(write_record);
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
            base::prefetch(
                context_->scopes.find_in_snapshot(context_->viewer, parcel.value().refs[0]));
        }
    });
}

Bits EncodedRecords::take_shared(std::size_t block, Bits slots) {
    // With this many, to take all 64 is quicker than to pick.
    constexpr int most_slots = 48;
    return base::with_simd([slots, table = context_->table,
                            entities = &context_->scope.entities()[block * 64],
                            records = &records_[block * 64]] {
        Bits missing = 0;
        if (std::popcount(slots) < most_slots) {
            each_slot(0, slots, [&](SlotIndex at) {
                records[at] = table[entities[at]];
                missing |= Bits{!records[at]} << at;
            });
            return missing;
        }
        for (std::size_t at = 0; at < 64; ++at) {
            records[at] = table[entities[at]];
            if (!records[at]) [[unlikely]] {
                missing |= bit_of(static_cast<SlotIndex>(at));
                base::keep_branch();
            }
        }
        return missing & slots;
    });
}

std::size_t EncodedRecords::count_ops(std::size_t block, Bits slots) const {
    std::size_t count = 0;
    if (wire::count_bits(slots) < 24) {
        each_slot(block, slots,
                  [&](SlotIndex slot) { count += records_[slot].has_op() ? 1U : 0U; });
        return count;
    }
    // Of many, one in eight tells enough.
    const std::size_t phase = context_->history.newest() % 8;
    const RecordBits* sampled = &records_[block * 64 + phase];
    for (std::size_t at = 0; at < 64; at += 8) {
        count += static_cast<std::size_t>(Bits{sampled[at].has_op()} & slots >> phase >> at);
    }
    return 8 * count;
}

Bits EncodedRecords::take_shared_turns(std::size_t block) {
    const ClientScope& scope = context_->scope;
    const Block& bits = scope.blocks()[block];
    const Bits steady =
        scope.pacing().steady(block) & bits.singles() & ~bits.unshareable & ~bits.in_transfer;
    Bits found = 0;
    for (std::size_t which = 0; steady != 0 && which < turn_tables_.size(); ++which) {
        const RecordTable table = turn_tables_[which];
        each_slot(
            block,
            table ? steady & scope.pacing().turn(which, context_->history.newest())[block] : 0,
            [&, entities = scope.entities().data(), records = records_.data()](SlotIndex slot) {
                found |= Bits{static_cast<bool>(records[slot] = table[entities[slot]])}
                         << slot % 64;
            });
    }
    return found;
}

} // namespace entangle::server
