#include "client/replica/standby.hpp"

namespace entangle::client {

Standby::Standby(const schema::Catalog& catalog, const Cadence& cadence, std::size_t max_entities,
                 std::size_t max_bytes)
    : max_entities_{max_entities},
      decoder_{catalog, cadence, max_entities,
               [this](SlotIndex slot) {
                   const bool is_open = slot < mirrors_.size() && mirrors_[slot].layout != nullptr;
                   return is_open ? &mirrors_[slot] : nullptr;
               },
               max_bytes} {}

void Standby::apply(Horizon oldest) {
    decoder_.commit(
        oldest, [](SlotIndex, bool) {}, [this](const Decoder::Record& record) { take(record); });
}

void Standby::take(const Decoder::Record& record) {
    if (!record.newest) {
        return;
    }
    mirrors_.resize(std::max<std::size_t>(mirrors_.size(), record.slot + std::size_t{1}));
    Mirror& mirror = mirrors_[record.slot];
    if (record.layout == nullptr) {
        if (record.op == Op::despawn && mirror.layout != nullptr) {
            despawned_.emplace_back(std::move(mirror)).snapshot = snapshot_;
        }
        if (despawned_.size() > max_entities_) {
            despawned_.pop_front();
        }
        mirror = {};
        return;
    }
    if (mirror.layout == nullptr) {
        mirror.layout = record.layout;
        mirror.parcels.resize(record.layout->parcels.size());
    } else if (mirror.layout != record.layout) {
        mirror.move_to(*record.layout);
    }
    if (has_shape(record.op)) {
        const Decoder::Head& head = decoder_.head(record);
        mirror.ref = head.ref;
        mirror.meta = head.meta;
        mirror.owned = head.owned;
    }
    if (record.last) {
        mirror.last_tick = decoder_.head(record).last_tick;
    }
    mirror.slot = record.slot;
    mirror.snapshot = snapshot_;
    mirror.interval = record.interval != 0 ? record.interval : mirror.interval;
    mirror.lanes.assign(decoder_.lanes(record),
                        decoder_.lanes(record) + record.layout->lanes.size());
    for (std::size_t place = 0; place < record.parcel_count; ++place) {
        const Decoder::DecodedParcel& parcel = decoder_.parcel(record, place);
        mirror.parcels[parcel.index] = parcel.value;
    }
}

} // namespace entangle::client
