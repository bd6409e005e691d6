#include "server/select/beat_records.hpp"

namespace entangle::server {
namespace {

constexpr RecordBits no_record;

bool is_shareable(const Block& block, SlotIndex slot) {
    return ((block.unshareable | block.spawn_unacked) & bit_of(slot)) == 0;
}

/// Slots with such baselines are mostly sent on this beat: the longest of the intervals 1, 2 and 4
/// that divides all three ages.
ENTANGLE_INLINE std::uint32_t common_beat(const wire::Ages& ages) {
    return 1U << std::countr_zero(ages[0] | ages[1] | ages[2] | 4U);
}

} // namespace

ENTANGLE_INLINE BeatRecords::Key BeatRecords::key_of(const wire::Ages& ages) {
    const std::uint32_t second = ages[1] - ages[0] - 1;
    const std::uint32_t third = ages[2] - ages[1] - third_gap;
    const std::uint32_t key = ages[0] << 6U | second << 3U | third;
    return static_cast<Key>(key & (0U - std::uint32_t{(ages[0] >> 1U | second | third) < 8}));
}

void BeatRecords::index_tables(const EncodeContext& context) {
    indexed_ = context.history.newest();
    places_.fill(0);
    sources_[0] = {&no_record, 0};
    std::uint8_t place = 0;
    context.shared.each_table([&](const TableEncoder::Target& target, Subset subset) {
        // Of two tables with the same ages, the first has more entities.
        if (const Key key = key_of(target.ages);
            (subset.by_beat || subset.interval == 1) && key != 0 && places_[key] == 0) {
            places_[key] = ++place;
            sources_[place] = {target.table.first(), RecordTable::stride};
        }
    });
}

void BeatRecords::encode(const EncodeContext& context, std::span<const SlotIndex> slots,
                         EncodedRecords& records) {
    ENTANGLE_ASSERT(slots.size() <= DeltaEncoder::batch_size, "the slots are one batch");
    if (indexed_ != context.history.newest()) {
        index_tables(context);
    }
    // NOLINTBEGIN(*-member-init)
    std::array<const RecordBits*, DeltaEncoder::batch_size> found;
    std::array<SlotIndex, DeltaEncoder::batch_size> missing;
    // NOLINTEND(*-member-init)
    // Neither loop branches: hits and misses come at random, and the loads should overlap.
    base::with_simd([&, now = indexed_, blocks = context.scope.blocks().data(),
                     entities = context.scope.entities().data(), &acks = context.scope.acks()] {
        for (std::size_t index = 0; const SlotIndex slot : slots) {
            const Block& block = blocks[slot / 64];
            const wire::Ages ages = usual_baselines(acks.of(block, slot), now);
            const unsigned key = key_of(ages) * unsigned{is_shareable(block, slot)};
            const Source& source = sources_[places_[key]];
            base::prefetch(found[index++] = source.first + source.stride * entities[slot]);
        }
    });
    std::size_t count = 0;
    RecordBits* const by_slot = records.by_slot();
    for (std::size_t index = 0; const SlotIndex slot : slots) {
        missing[count] = slot;
        count += (by_slot[slot] = *found[index++]) ? 0U : 1U;
    }
    records.encode({missing.data(), count});
}

void BeatRecords::note_demand(const EncodeContext& context, std::span<const SlotIndex> slots,
                              Demand& demand) {
    // A prime, so that no pattern of slots keeps step with the samples.
    constexpr std::size_t sampling = 61;
    const ClientScope& scope = context.scope;
    const SnapshotNumber now = context.history.newest();
    for (unsampled_ += slots.size(); unsampled_ >= sampling; unsampled_ -= sampling) {
        const SlotIndex slot = slots[unsampled_ - sampling];
        const wire::Ages ages = usual_baselines(scope.acked(slot), now);
        if (is_shareable(scope.blocks()[slot / 64], slot) && key_of(ages) != 0) {
            const std::uint32_t beat = common_beat(ages);
            demand.add({ages, sampling, {beat, beat > 1}});
        }
    }
}

} // namespace entangle::server
