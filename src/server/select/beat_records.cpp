#include "server/select/beat_records.hpp"

namespace entangle::server {
namespace {

constexpr RecordBits no_record;

bool is_shareable(const Block& block, SlotIndex slot) {
    return ((block.unshareable | block.spawn_unacked) & bit_of(slot)) == 0;
}

ENTANGLE_INLINE std::uint32_t common_beat(std::uint32_t phase, const wire::Ages& ages) {
    return beat_of(phase | ages[0] | ages[1] | ages[2]);
}

} // namespace

ENTANGLE_INLINE BeatRecords::Key BeatRecords::key_of(const wire::Ages& ages, std::uint32_t beat) {
    const std::uint32_t second = ages[1] - ages[0] - 1;
    const std::uint32_t third = ages[2] - ages[1] - third_gap;
    const std::uint32_t key = ages[0] << 8U | second << 5U | third << 2U | beat >> 1U;
    return static_cast<Key>(key & (0U - std::uint32_t{(ages[0] >> 1U | second | third) < 8}));
}

void BeatRecords::index_tables(const EncodeContext& context) {
    indexed_ = context.history.newest();
    places_.fill(0);
    sources_[0] = {&no_record, 0};
    std::uint8_t place = 0;
    context.shared.each_table([&](const TableEncoder::Target& target, std::uint32_t interval) {
        if (const Key key = key_of(target.ages, interval); key != 0 && beat_of(interval) == interval) {
            sources_[++place] = {target.table.first(), RecordTable::stride};
            // The table has the entities with a longer beat too.
            for (std::uint32_t beat = interval; beat <= beat_of(0); beat *= 2) {
                places_[key_of(target.ages, beat)] = place;
            }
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
            const Key key = key_of(ages, common_beat(now - entities[slot], ages));
            const Source& source = sources_[places_[key * unsigned{is_shareable(block, slot)}]];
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
        const std::uint32_t beat = common_beat(now - scope.entities()[slot], ages);
        if (is_shareable(scope.blocks()[slot / 64], slot) && key_of(ages, beat) != 0) {
            demand.add({ages, sampling, beat});
        }
    }
}

} // namespace entangle::server
