#include "replication/replica.hpp"

namespace entangle::replication {
namespace {

bool has_references(const Layout& layout, const Layout::Part& part) {
    return std::ranges::any_of(
        std::span{layout.parcels}.subspan(part.first_parcel, part.parcel_count),
        &Layout::Parcel::has_references);
}

bool is_held(const Mirror& mirror, const Layout::Part& part) {
    return mirror.held && part.predicted();
}

/// The mirror's state in another layout, keeping what the two have in common.
Mirror rearranged(Mirror& old, const Layout& layout) {
    Mirror fresh;
    fresh.lanes.resize(layout.lanes.size());
    fresh.parcels.resize(layout.parcels.size());
    for (const Layout::Part& part : layout.parts) {
        if (const Layout::Part* kept =
                old.layout != nullptr ? old.layout->find(*part.type) : nullptr) {
            std::copy_n(old.lanes.begin() + kept->first_lane, part.lane_count,
                        fresh.lanes.begin() + part.first_lane);
            const auto first = old.parcels.begin() + kept->first_parcel;
            std::swap_ranges(first, first + part.parcel_count,
                             fresh.parcels.begin() + part.first_parcel);
        }
    }
    return fresh;
}

} // namespace

Replica::Replica(world::Lifecycle& lifecycle, const ClientLimits& limits, Observer& observer)
    : lifecycle_{&lifecycle},
      population_{&lifecycle.population()},
      observer_{&observer},
      max_entities_{limits.max_entities, "ClientLimits::max_entities"},
      max_references_{limits.max_references, "ClientLimits::max_references"},
      writer_{lifecycle} {
    population_->on_end().connect<&Replica::ended>(*this);
}

Replica::~Replica() {
    population_->on_end().disconnect(this);
}

inline void Replica::prefetch(SlotIndex slot, bool closely) const {
    if (slot < by_slot_.size() && by_slot_[slot] != no_mirror) {
        const Mirror& mirror = mirrors_[by_slot_[slot]];
        base::prefetch(closely ? static_cast<const void*>(mirror.lanes.data()) : &mirror);
    }
}

Result<> Replica::apply(Decoder& decoder, Frame frame, Horizon oldest) {
    // Said only now, as a game that is leaving may well clear its registry.
    if (std::exchange(lost_copy_, false)) {
        population_->warnings().once("the game has destroyed a copy of a server's entity, which "
                                     "will not be back until it next comes into view");
    }
    decoder_ = &decoder;
    frame_ = frame;
    tick_ = decoder.cadence().tick_of(frame);
    full_ = false;
    decoder.commit(
        oldest, [this](SlotIndex slot, bool closely) { prefetch(slot, closely); },
        [this](const Decoder::Record& record) { take(record); });
    relink();
    decoder.sweep_layouts([&](auto keep) {
        for (const Mirror& mirror : mirrors_) {
            keep(mirror.entity != entt::null ? mirror.layout : nullptr);
        }
    });
    // A packet from before this would be dropped as too late.
    population_->directory().forget_before(tick_ - std::int64_t{max_lateness + 1} *
                                                       decoder.cadence().ticks_per_frame);
    if (full_) {
        return max_entities_.exceeded();
    }
    if (referrers_.size() > max_references_.value) {
        return max_references_.exceeded();
    }
    return {};
}

void Replica::take(const Decoder::Record& record) {
    const MirrorIndex index = record.slot < by_slot_.size() ? by_slot_[record.slot] : no_mirror;
    if (index == no_mirror) {
        if (record.opens) {
            arrive(record);
        }
    } else if (record.layout == nullptr) {
        end(index, record.op == Op::despawn ? world::Ending::despawned : world::Ending::left_view);
    } else if (!record.newest) {
        observer_->sampled(mirrors_[index], frame_, decoder_->lanes(record));
    } else if (record.op == Op::spawn || record.op == Op::reshape) {
        reshape(index, record, false);
    } else {
        update(index, record);
    }
}

ENTANGLE_INLINE void Replica::write(MirrorIndex index, const Layout::Part& part) {
    const Mirror& mirror = mirrors_[index];
    if (part.parcel_count > 0 && has_references(*mirror.layout, part)) {
        deferred_.emplace_back(index, part.type);
    } else if (!is_held(mirror, part)) {
        writer_.write(mirror, part, true);
    }
}

ENTANGLE_FLATTEN void Replica::update(MirrorIndex index, const Decoder::Record& record) {
    Mirror& mirror = mirrors_[index];
    const Layout& layout = *record.layout;
    const Lane* fresh = decoder_->lanes(record);
    mirror.frame = frame_;
    std::size_t next_parcel = 0;
    for (const Layout::Part& part : layout.parts) {
        Lane* lanes = mirror.lanes.data() + part.first_lane;
        const Lane* news = fresh + part.first_lane;
        bool changed = false;
        for (std::uint32_t lane = 0; lane < part.lane_count && !changed; ++lane) {
            changed = news[lane] != lanes[lane];
        }
        wire::copy_lanes(news, changed ? part.lane_count : 0, lanes);
        for (; next_parcel < record.parcel_count; ++next_parcel) {
            const Decoder::Parcel& parcel = decoder_->parcel(record, next_parcel);
            if (parcel.index >= part.first_parcel + part.parcel_count) {
                break;
            }
            // A component that is sent once keeps its first value, though a spawn may be repeated.
            const schema::Value& held = mirror.parcels[parcel.index];
            if (part.once && !held.is_blank() ? held.refs != parcel.value.refs
                                              : held != parcel.value) {
                take_parcel(index, parcel);
                changed = true;
            }
        }
        if (changed) {
            write(index, part);
        }
    }
    if (layout.interpolated || mirror.owned) {
        observer_->sampled(mirror, frame_, fresh);
    }
}

void Replica::arrive(const Decoder::Record& record) {
    const Decoder::Head& head = decoder_->head(record);
    const world::Novelty novelty = population_->directory().judge(head.ref, tick_);
    if (novelty == world::Novelty::stale) {
        return;
    }
    if (novelty == world::Novelty::fresh) {
        create(record);
        return;
    }
    const MirrorIndex known = by_entity_.at(population_->directory().find(head.ref.id).entity);
    Mirror& mirror = mirrors_[known];
    if (novelty == world::Novelty::supersedes ||
        mirror.layout->archetype != record.layout->archetype) {
        end(known, world::Ending::despawned);
        create(record);
    } else if (frame_ > mirror.frame) {
        // It is back in view, whether or not the news that it left got here.
        if (population_->registry().remove<OutOfView>(mirror.entity) > 0) {
            lifecycle_->events().add(Event::Kind::returned, mirror.entity);
        }
        bind(known, record.slot);
        reshape(known, record, true);
    }
}

void Replica::create(const Decoder::Record& record) {
    full_ = full_ || !make_room();
    if (full_) {
        return;
    }
    const Decoder::Head& head = decoder_->head(record);
    const schema::Archetype& archetype = *record.layout->archetype;
    MirrorIndex index = no_mirror;
    const auto fill = [&](entt::entity entity, bool predicted) {
        index = add_mirror(entity, record);
        set_owner(mirrors_[index]);
        for (const Layout::Part& part : record.layout->parts) {
            if (!predicted || !part.predicted()) {
                writer_.write(mirrors_[index], part, false);
            }
        }
    };

    const entt::entity claimed = head.profile.key ? observer_->claim(archetype, *head.profile.key)
                                                  : entt::entity{entt::null};
    if (claimed != entt::null) {
        population_->rename(claimed, head.ref);
        fill(claimed, true);
        lifecycle_->events().add(Event::Kind::spawn_confirmed, claimed);
    } else {
        const world::Birth birth{&archetype, head.ref,
                                 head.owned ? Role::autonomous : Role::simulated, false};
        const Result<entt::entity> entity =
            lifecycle_->spawn(birth, [&](entt::entity made) { fill(made, false); });
        if (!lifecycle_->succeeded(entity)) {
            return;
        }
        lifecycle_->events().add(Event::Kind::spawned, *entity);
    }
    came_or_went_.push_back(head.ref.id);
    observer_->shaped(mirrors_[index], false);
    observer_->sampled(mirrors_[index], frame_, decoder_->lanes(record));
}

void Replica::reshape(MirrorIndex index, const Decoder::Record& record, bool jumped) {
    Mirror& mirror = mirrors_[index];
    const Decoder::Head& head = decoder_->head(record);
    const Layout& before = *mirror.layout;
    const Layout& after = *record.layout;
    if (!jumped && head.profile.serial == mirror.profile.serial) {
        update(index, record);
        return;
    }
    if (&before != &after) {
        Mirror fresh = rearranged(mirror, after);
        for (const schema::Value& dropped : mirror.parcels) {
            list_references(index, dropped, false);
        }
        mirror.lanes = std::move(fresh.lanes);
        mirror.parcels = std::move(fresh.parcels);
        mirror.layout = &after;
    }
    const Profile old = std::exchange(mirror.profile, head.profile);
    mirror.owned = head.owned;
    if (old.owner != head.profile.owner) {
        set_owner(mirror);
        population_->set_role(mirror.entity,
                              mirror.owned || mirror.chosen ? Role::autonomous : Role::simulated);
        lifecycle_->events().add(Event::Kind::owner_changed, head.profile.owner, mirror.entity);
    }
    observer_->shaped(mirror, jumped || old.jumps != head.profile.jumps);
    for (const Layout::Part& part : before.parts) {
        if (after.find(*part.type) == nullptr && !is_held(mirror, part)) {
            writer_.remove(mirror, *part.type, true);
        }
    }
    update(index, record);
    for (const Layout::Part& part : after.parts) {
        if (before.find(*part.type) == nullptr &&
            !population_->column(*part.type).has(mirror.entity)) {
            write(index, part);
        }
    }
}

void Replica::end(MirrorIndex index, world::Ending ending) {
    Mirror& mirror = mirrors_[index];
    const entt::entity entity = mirror.entity;
    const bool despawned = ending == world::Ending::despawned;
    const Event::Kind event = despawned ? Event::Kind::despawned : Event::Kind::left_view;
    // A removal may be repeated after the entity is back in another slot, so its tick is no bar.
    const Tick last_seen = decoder_->cadence().tick_of(mirror.frame);
    population_->directory().bury(mirror.ref, despawned ? tick_ : last_seen, ending);
    if (!despawned && mirror.layout->archetype->settings.freeze_out_of_view) {
        bind(index, Mirror::no_slot);
        observer_->froze(mirror);
        population_->registry().emplace_or_replace<OutOfView>(entity);
        lifecycle_->events().add(event, entity);
    } else if (observer_->ending(entity, frame_, event)) {
        drop_mirror(entity);
        population_->retire(entity);
        population_->unindex(entity);
    } else {
        dismiss(entity, event);
    }
}

void Replica::set_owner(const Mirror& mirror) {
    if (mirror.profile.owner == ClientId::none) {
        population_->registry().remove<Owner>(mirror.entity);
    } else {
        population_->registry().emplace_or_replace<Owner>(mirror.entity, mirror.profile.owner);
    }
}

void Replica::relink() {
    for (const NetId id : came_or_went_) {
        for (auto entry = referrers_.lower_bound({id, 0});
             entry != referrers_.end() && entry->first == id; ++entry) {
            const Mirror& mirror = mirrors_[entry->second];
            const auto names_it = [&](const schema::Value& value) {
                return std::ranges::count(value.refs, id, &NetRef::id) > 0;
            };
            for (const Layout::Part& part : mirror.layout->parts) {
                if (std::ranges::any_of(
                        std::span{mirror.parcels}.subspan(part.first_parcel, part.parcel_count),
                        names_it)) {
                    deferred_.emplace_back(entry->second, part.type);
                }
            }
        }
    }
    came_or_went_.clear();
    std::ranges::sort(deferred_);
    deferred_.erase(std::ranges::unique(deferred_).begin(), deferred_.end());
    for (const auto& [index, type] : deferred_) {
        const Mirror& mirror = mirrors_[index];
        const Layout::Part* part =
            mirror.entity != entt::null ? mirror.layout->find(*type) : nullptr;
        if (part != nullptr && !is_held(mirror, *part)) {
            writer_.write(mirror, *part, true);
        }
    }
    deferred_.clear();
}

} // namespace entangle::replication
