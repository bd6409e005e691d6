// How a replica keeps and finds its mirrors.

#include "replication/replica.hpp"

namespace entangle::replication {

const Mirror* Replica::find(entt::entity entity) const {
    const auto found = by_entity_.find(entity);
    return found == by_entity_.end() ? nullptr : &mirrors_[found->second];
}

Mirror* Replica::find(entt::entity entity) {
    const auto found = by_entity_.find(entity);
    return found == by_entity_.end() ? nullptr : &mirrors_[found->second];
}

bool Replica::read(entt::entity entity, entt::id_type type, void* value) const {
    const Mirror* mirror = find(entity);
    const schema::Type* component = schema::find(population_->catalog().components, type);
    const Layout::Part* part =
        mirror != nullptr && component != nullptr ? mirror->layout->find(*component) : nullptr;
    if (part != nullptr) {
        writer_.decode(*mirror, *part, value);
    }
    return part != nullptr;
}

Replica::MirrorIndex Replica::add_mirror(entt::entity entity, const Decoder::Record& record) {
    if (spare_.empty()) {
        spare_.push_back(static_cast<MirrorIndex>(mirrors_.size()));
        mirrors_.emplace_back();
    }
    const MirrorIndex index = spare_.back();
    spare_.pop_back();
    by_entity_[entity] = index;

    const Decoder::Head& head = decoder_->head(record);
    Mirror& mirror = mirrors_[index];
    mirror.entity = entity;
    mirror.frame = frame_;
    mirror.layout = record.layout;
    mirror.lanes.assign(decoder_->lanes(record),
                        decoder_->lanes(record) + record.layout->lanes.size());
    mirror.held = mirror.chosen = false;
    mirror.owned = head.owned;
    mirror.ref = head.ref;
    mirror.profile = head.profile;
    mirror.parcels.resize(record.layout->parcels.size());
    for (std::size_t place = 0; place < record.parcel_count; ++place) {
        take_parcel(index, decoder_->parcel(record, place));
    }
    bind(index, record.slot);
    return index;
}

void Replica::drop_mirror(entt::entity entity) {
    const auto found = by_entity_.find(entity);
    if (found == by_entity_.end()) {
        return;
    }
    const MirrorIndex index = found->second;
    by_entity_.erase(found);
    Mirror& mirror = mirrors_[index];
    for (const schema::Value& value : mirror.parcels) {
        list_references(index, value, false);
    }
    mirror.parcels.clear();
    mirror.entity = entt::null;
    bind(index, Mirror::no_slot);
    came_or_went_.push_back(mirror.ref.id);
    spare_.push_back(index);
}

void Replica::ended(entt::entity entity) {
    // One whose recipe failed was never indexed.
    const Mirror* mirror = find(entity);
    lost_copy_ |= mirror != nullptr && mirror->slot != Mirror::no_slot && population_->ref(entity);
    drop_mirror(entity);
}

void Replica::dismiss(entt::entity entity, Event::Kind event) {
    drop_mirror(entity);
    lifecycle_->dismiss(entity, event);
}

void Replica::bind(MirrorIndex index, SlotIndex slot) {
    if (const SlotIndex old = std::exchange(mirrors_[index].slot, slot); old != Mirror::no_slot) {
        by_slot_[old] = no_mirror;
    }
    if (slot != Mirror::no_slot) {
        by_slot_.resize(std::max<std::size_t>(by_slot_.size(), slot + std::size_t{1}), no_mirror);
        by_slot_[slot] = index;
    }
}

bool Replica::make_room() {
    if (by_entity_.size() < max_entities_.value) {
        return true;
    }
    const auto frozen = std::ranges::find_if(mirrors_, [](const Mirror& mirror) {
        return mirror.entity != entt::null && mirror.slot == Mirror::no_slot;
    });
    if (frozen == mirrors_.end()) {
        return false;
    }
    dismiss(frozen->entity, Event::Kind::forgotten);
    return true;
}

void Replica::take_parcel(MirrorIndex index, const Decoder::Parcel& parcel) {
    schema::Value& held = mirrors_[index].parcels[parcel.index];
    list_references(index, held, false);
    // A swap would in time leave every parcel with the buffer of the largest.
    held = parcel.value;
    list_references(index, held, true);
}

void Replica::list_references(MirrorIndex index, const schema::Value& value, bool adding) {
    for (const NetRef ref : value.refs) {
        if (ref && adding) {
            referrers_.emplace(ref.id, index);
        } else if (ref) {
            referrers_.erase(referrers_.find({ref.id, index}));
        }
    }
}

void Replica::clear() {
    for (const Mirror& mirror : mirrors_) {
        if (mirror.entity != entt::null) {
            dismiss(mirror.entity, Event::Kind::forgotten);
        }
    }
    came_or_went_.clear();
    population_->directory().forget_all();
}

} // namespace entangle::replication
