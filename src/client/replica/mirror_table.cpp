#include "client/replica/mirror_table.hpp"

namespace entangle::client {

MirrorIndex MirrorTable::add(entt::entity entity, const Layout& layout, const Lane* lanes) {
    if (spare_.empty()) {
        spare_.push_back(static_cast<MirrorIndex>(mirrors_.size()));
        mirrors_.emplace_back();
    }
    const MirrorIndex index = by_entity_[entity] = spare_.back();
    spare_.pop_back();

    Mirror& mirror = mirrors_[index];
    ENTANGLE_ASSERT(mirror.entity == entt::null, "only a spare mirror is given to an entity");
    mirror.entity = entity;
    mirror.layout = &layout;
    mirror.lanes.assign(lanes, lanes + layout.lanes.size());
    mirror.parcels.resize(layout.parcels.size());
    mirror.predicted = mirror.prediction_requested = false;
    mirror.last_tick.reset();
    return index;
}

void MirrorTable::remove(MirrorIndex index) {
    Mirror& mirror = mirrors_[index];
    ENTANGLE_ASSERT(mirror.entity != entt::null, "a mirror is removed only once");
    by_entity_.erase(std::exchange(mirror.entity, entt::null));
    drop_references(index, mirror.parcels);
    mirror.parcels.clear();
    set_slot(index, Mirror::no_slot);
    spare_.push_back(index);
}

void MirrorTable::set_slot(MirrorIndex index, SlotIndex slot) {
    frozen_.erase(index);
    if (const SlotIndex old = std::exchange(mirrors_[index].slot, slot); old != Mirror::no_slot) {
        by_slot_[old] = no_mirror;
    }
    if (slot != Mirror::no_slot) {
        ENTANGLE_ASSERT(in_slot(slot) == no_mirror, "a slot holds one mirror at a time");
        by_slot_.resize(std::max<std::size_t>(by_slot_.size(), slot + std::size_t{1}), no_mirror);
        by_slot_[slot] = index;
    }
}

std::vector<entt::entity> MirrorTable::vacate_slots() {
    std::vector<entt::entity> in_view;
    for (MirrorIndex index = 0; index < mirrors_.size(); ++index) {
        Mirror& mirror = mirrors_[index];
        mirror.snapshot = 0;
        if (mirror.entity != entt::null && mirror.in_view()) {
            in_view.push_back(mirror.entity);
            set_slot(index, Mirror::no_slot);
        }
    }
    return in_view;
}

void MirrorTable::freeze(MirrorIndex index) {
    set_slot(index, Mirror::no_slot);
    frozen_.push(index);
}

void MirrorTable::set_layout(MirrorIndex index, const Layout& layout) {
    drop_references(index, mirrors_[index].move_to(layout));
}

void MirrorTable::set_parcel(MirrorIndex index, std::uint32_t place, const schema::Value& value) {
    schema::Value& parcel = mirrors_[index].parcels[place];
    // A long list of references mostly keeps its two ends.
    std::span<const NetRef> gone = parcel.refs;
    std::span<const NetRef> come = value.refs;
    for (; !gone.empty() && !come.empty() && gone.front() == come.front(); come = come.subspan(1)) {
        gone = gone.subspan(1);
    }
    for (; !gone.empty() && !come.empty() && gone.back() == come.back();
         come = come.first(come.size() - 1)) {
        gone = gone.first(gone.size() - 1);
    }
    drop_references(index, gone);
    for (const NetRef ref : come) {
        if (ref) {
            referrers_.emplace(ref.id, index);
        }
    }
    // A copy, since swapping would in time leave every parcel with the buffer of the largest.
    parcel = value;
}

void MirrorTable::drop_references(MirrorIndex index, std::span<const schema::Value> parcels) {
    for (const schema::Value& parcel : parcels) {
        drop_references(index, parcel.refs);
    }
}

void MirrorTable::drop_references(MirrorIndex index, std::span<const NetRef> refs) {
    for (const NetRef ref : refs) {
        if (ref) {
            ENTANGLE_ASSERT(referrers_.contains({ref.id, index}),
                            "every reference in a mirror is among the referrers");
            referrers_.erase(referrers_.find({ref.id, index}));
        }
    }
}

void MirrorTable::validate() const {
    std::vector<MirrorIndex> spare;
    std::vector<std::pair<NetId, MirrorIndex>> references;
    for (MirrorIndex index = 0; index < mirrors_.size(); ++index) {
        const Mirror& mirror = mirrors_[index];
        ENTANGLE_ASSERT(frozen_.contains(index) ==
                            (mirror.entity != entt::null && !mirror.in_view()),
                        "the frozen mirrors are those that are neither spare nor in view");
        if (mirror.entity == entt::null) {
            ENTANGLE_ASSERT(!mirror.in_view() && mirror.parcels.empty(),
                            "a spare mirror has no slot and no parcels");
            spare.push_back(index);
            continue;
        }
        ENTANGLE_ASSERT(index_of(mirror.entity) == index, "a mirror is found by its entity");
        ENTANGLE_ASSERT(!mirror.in_view() || in_slot(mirror.slot) == index,
                        "a mirror in view is found by its slot");
        ENTANGLE_ASSERT(mirror.lanes.size() == mirror.layout->lanes.size() &&
                            mirror.parcels.size() == mirror.layout->parcels.size(),
                        "a mirror's lanes and parcels fit its layout");
        for (const schema::Value& parcel : mirror.parcels) {
            for (const NetRef ref : parcel.refs) {
                if (ref) {
                    references.emplace_back(ref.id, index);
                }
            }
        }
    }
    for (SlotIndex slot = 0; slot < by_slot_.size(); ++slot) {
        ENTANGLE_ASSERT(by_slot_[slot] == no_mirror || mirrors_[by_slot_[slot]].slot == slot,
                        "a slot leads only to the mirror that is in it");
    }
    ENTANGLE_ASSERT(by_entity_.size() + spare.size() == mirrors_.size(),
                    "only entities that have a mirror are indexed");
    std::vector<MirrorIndex> listed = spare_;
    std::ranges::sort(listed);
    ENTANGLE_ASSERT(listed == spare, "the spare list holds each mirror without an entity, once");
    std::ranges::sort(references);
    ENTANGLE_ASSERT(std::ranges::equal(references, referrers_),
                    "the referrers are exactly the references in the mirrors' parcels");
}

} // namespace entangle::client
