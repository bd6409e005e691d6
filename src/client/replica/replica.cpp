#include "client/replica/replica.hpp"

namespace entangle::client {

void Replica::stop() {
    const SafePoints::Hold hold{lifecycle_->safe_points()};
    for (const Mirror& mirror : mirrors()) {
        if (mirror.entity != entt::null) {
            dismiss(mirror.entity, Event::Kind::forgotten);
        }
    }
}

void Replica::start(const Cadence& cadence, mapping::Adaptation* adaptation) {
    ENTANGLE_ASSERT(mirrors_.size() == 0, "no mirror outlives the decoder that owns its layout");
    deferred_.forget_targets();
    entities_->directory().forget_all();
    writer_.start();
    if (adaptation != nullptr) {
        translator_ = std::make_unique<Translator>(*adaptation);
        decoder_.emplace(adaptation->server(), cadence, max_entities_.value, finder(),
                         max_foreign_.value);
        return;
    }
    translator_.reset();
    decoder_.emplace(entities_->catalog(), cadence, max_entities_.value, finder());
}

Decoder::FindMirror Replica::finder() {
    if (translator_) {
        return [this](SlotIndex slot) { return translator_->find(slot); };
    }
    return [this](SlotIndex slot) {
        const MirrorIndex index = mirrors_.in_slot(slot);
        return index == no_mirror ? nullptr : &mirrors_[index];
    };
}

Result<> Replica::take_over(Standby& standby, SnapshotNumber newest) {
    const SafePoints::Hold hold{lifecycle_->safe_points()};
    const std::vector<entt::entity> in_view = mirrors_.vacate_slots();
    if (translator_) {
        translator_->forget_slots();
    } else {
        mirrors_.exchange_layouts(
            [&](const Layout& layout) { return &standby.decoder().own_layout(layout); });
    }
    decoder_ = std::move(standby.decoder());
    decoder_->set_find_mirror(finder());
    // What has left the former server's view may be in this one's. A despawn stands, unless the
    // former server died long ago, and a checkpoint has brought the entity back.
    snapshot_ = newest;
    forget_old_tombstones();
    entities_->directory().forget_left_view();

    const auto apply_as_of = [&](const Mirror& state, const Decoder::Record& record) {
        snapshot_ = state.snapshot;
        translator_ ? apply_foreign(record) : apply_record(record);
    };
    for (const Mirror& state : standby.despawned()) {
        if (Mirror* mirror = find(entities_->directory().resolve(state.ref))) {
            mirror->last_tick = state.last_tick;
            apply_as_of(state, decoder_->recap(state));
            apply_as_of(state, {.op = Op::despawn, .newest = true, .slot = state.slot});
        }
    }
    for (const Mirror& state : standby.mirrors()) {
        if (state.layout != nullptr) {
            apply_as_of(state, decoder_->recap(state));
        }
    }
    snapshot_ = newest;
    for (const entt::entity entity : in_view) {
        lifecycle_->safe_points().end_destroyed();
        if (const Mirror* mirror = find(entity); mirror != nullptr && !mirror->in_view()) {
            apply_removal(mirrors_.index_of(entity), world::Ending::left_view);
        }
    }
    return finish_applying();
}

Decoder::Parsed Replica::parse(wire::BitReader& in, const Decoder::Source& source) {
    ENTANGLE_ASSERT(decoder_, "a replica is started before it is given records");
    snapshot_ = source.snapshot;
    const wire::BitReader start = in;
    const Decoder::Parsed parsed = decoder_->parse(in, source);
    if (parsed == Decoder::Parsed::sound || !decoder_->has_too_many_layouts()) [[likely]] {
        return parsed;
    }
    // Some of them may no longer be in use.
    sweep_layouts(true);
    const Decoder::Parsed again = decoder_->parse(in = start, source);
    return decoder_->has_too_many_layouts() ? Decoder::Parsed::too_many_layouts : again;
}

void Replica::sweep_layouts(bool at_once) {
    const auto list_mirrors = [&](auto keep) {
        for (const Mirror& mirror : mirrors()) {
            keep(mirror.entity != entt::null ? mirror.layout : nullptr);
        }
    };
    if (translator_) {
        translator_->sweep_layouts(at_once, *decoder_, list_mirrors);
    } else {
        decoder_->sweep_layouts(at_once, list_mirrors);
    }
}

Result<> Replica::apply(Horizon oldest) {
    const SafePoints::Hold hold{lifecycle_->safe_points()};
    // The warning waits until now, since a game that is leaving may well clear its registry.
    if (std::exchange(lost_copy_, false)) {
        warnings_->once("the game has destroyed a copy of a server's entity, which "
                        "will not be back until it next comes into view");
    }

    decoder_->commit(
        oldest, [this](SlotIndex slot, bool lanes) { mirrors_.prefetch(slot, lanes); },
        [this](const Decoder::Record& record) {
            translator_ ? apply_foreign(record) : apply_record(record);
        });
    return finish_applying();
}

/// They guard against nothing, since a packet that old is dropped as too late.
void Replica::forget_old_tombstones() {
    entities_->directory().forget_before(tick() - std::int64_t{decoder_->max_lateness() + 1} *
                                                      decoder_->cadence().ticks_per_snapshot);
}

Result<> Replica::finish_applying() {
    fill_in_references();
    sweep_layouts(false);
    forget_old_tombstones();
    if (!room_) {
        return std::exchange(room_, {});
    }
    if (mirrors_.reference_count() > max_references_.value) {
        return max_references_.exceeded();
    }
    return {};
}

void Replica::apply_foreign(const Decoder::Record& record) {
    if (const auto restated = translator_->translate(*decoder_, record, snapshot_)) {
        apply_record(*restated);
    }
    if (room_ && translator_->bytes() > max_foreign_.value) {
        room_ = max_foreign_.exceeded();
    }
}

void Replica::apply_record(const Decoder::Record& record) {
    lifecycle_->safe_points().end_destroyed();
    const MirrorIndex index = mirrors_.in_slot(record.slot);
    if (record.last && index != no_mirror) [[unlikely]] {
        mirrors_[index].last_tick = decoder_->head(record).last_tick;
    }
    if (index == no_mirror) {
        if (record.opens) {
            apply_spawn(record);
        }
    } else if (record.layout == nullptr) {
        apply_removal(index, record.op == Op::despawn ? world::Ending::despawned
                                                      : world::Ending::left_view);
    } else if (!record.newest) {
        // A late state is of use only to interpolation.
        listener_->state_received(mirrors_[index], snapshot_, decoder_->lanes(record));
    } else if (has_shape(record.op)) {
        apply_shape(index, record, Restating::in_its_slot);
    } else {
        apply_state(index, record);
    }
}

/// A component with references waits for `fill_in_references`, so that its targets are there. So
/// does a refined one, whose two parts may both change.
ENTANGLE_INLINE void Replica::write(MirrorIndex index, const Layout::Part& part) {
    const Mirror& mirror = mirrors_[index];
    if (part.refined) [[unlikely]] {
        deferred_.add(index, *mirror.layout->base_of(part).type);
    } else if (part.parcel_count > 0 &&
               std::ranges::any_of(
                   std::span{mirror.layout->parcels}.subspan(part.first_parcel, part.parcel_count),
                   &Layout::ParcelFormat::has_references)) {
        deferred_.add(index, *part.type);
    } else if (!is_set_here(mirror, part)) {
        writer_.write(mirror, part, true);
    }
}

/// Copies the record into the mirror, and writes only the components that differ, so that the game
/// gets an event only for a real change. The record's parcels are in the order of the parts.
ENTANGLE_FLATTEN void Replica::apply_state(MirrorIndex index, const Decoder::Record& record) {
    Mirror& mirror = mirrors_[index];
    const Layout& layout = *record.layout;
    const Lane* row = decoder_->lanes(record);
    mirror.snapshot = snapshot_;
    mirror.interval = record.interval != 0 ? record.interval : mirror.interval;
    std::size_t next_parcel = 0;
    for (const Layout::Part& part : layout.parts) {
        Lane* lanes = mirror.lanes.data() + part.first_lane;
        const Lane* received = row + part.first_lane;
        bool changed = false;
        for (std::uint32_t lane = 0; lane < part.lane_count && !changed; ++lane) {
            changed = received[lane] != lanes[lane];
        }
        wire::copy_lanes(received, changed ? part.lane_count : 0, lanes);
        for (; next_parcel < record.parcel_count; ++next_parcel) {
            const Decoder::DecodedParcel& parcel = decoder_->parcel(record, next_parcel);
            if (parcel.index >= part.first_parcel + part.parcel_count) {
                break;
            }
            // A component that is sent once keeps its first value, though a spawn may be repeated.
            const schema::Value& old = mirror.parcels[parcel.index];
            if (part.once && !old.is_blank() ? old.refs != parcel.value.refs
                                             : old != parcel.value) {
                mirrors_.set_parcel(index, parcel.index, parcel.value);
                changed = true;
            }
        }
        if (changed) {
            write(index, part);
        }
    }
    if (layout.interpolated || mirror.owned || has_shape(record.op)) {
        listener_->state_received(mirror, snapshot_, row);
    }
}

/// A spawn in an empty slot is of a new entity, a later life of a known id, or an entity that is
/// back in view.
void Replica::apply_spawn(const Decoder::Record& record) {
    const Decoder::Head& head = decoder_->head(record);
    const world::SpawnStatus status = entities_->directory().status_of(head.ref, tick());
    if (status == world::SpawnStatus::stale) {
        return;
    }
    if (status == world::SpawnStatus::unknown) {
        create(record);
        return;
    }
    const MirrorIndex known = mirrors_.index_of(entities_->directory().find(head.ref.id).entity);
    ENTANGLE_ASSERT(known != no_mirror, "every entity that has a server's id has a mirror");
    Mirror& mirror = mirrors_[known];
    if (status == world::SpawnStatus::supersedes ||
        mirror.layout->archetype != record.layout->archetype) {
        apply_removal(known, world::Ending::despawned);
        create(record);
    } else if (snapshot_ > mirror.snapshot) {
        // The entity is back in view, whether or not the record of its leaving ever arrived.
        const bool was_frozen = entities_->registry().remove<OutOfView>(mirror.entity) > 0;
        const bool is_of_former_server = mirror.snapshot == 0 && !was_frozen;
        if (was_frozen) {
            events_->add(Event::Kind::returned, mirror.entity);
        }
        mirrors_.set_slot(known, record.slot);
        apply_shape(known, record,
                    is_of_former_server ? Restating::on_another_server : Restating::back_in_view);
    }
}

/// Spawns the record's entity, or takes over the predicted entity that stood in for it.
void Replica::create(const Decoder::Record& record) {
    room_ = room_ ? make_room() : room_;
    if (!room_) {
        return;
    }
    lifecycle_->safe_points().end_destroyed();
    const Decoder::Head& head = decoder_->head(record);
    const schema::Archetype& archetype = *record.layout->archetype;
    MirrorIndex index = no_mirror;
    const entt::entity match = head.meta.key
                                   ? listener_->match_predicted_spawn(archetype, *head.meta.key)
                                   : entt::entity{entt::null};
    if (match != entt::null) {
        entities_->rename(match, head.ref);
        index = add_mirror(match, record, true);
        events_->add(Event::Kind::spawn_confirmed, match);
    } else {
        const world::SpawnSpec spec{&archetype, head.ref,
                                    head.owned ? Role::autonomous : Role::simulated, false};
        const Result<entt::entity> entity = lifecycle_->spawn(
            spec, [&](entt::entity made) { index = add_mirror(made, record, false); });
        if (!lifecycle_->succeeded(entity)) {
            return;
        }
        events_->add(Event::Kind::spawned, *entity);
    }
    deferred_.target_came_or_went(head.ref.id);
    listener_->mirror_reshaped(mirrors_[index], Motion::continuous);
    listener_->state_received(mirrors_[index], snapshot_, decoder_->lanes(record));
}

/// Applies a record that states the owner and components of an entity that has a mirror.
void Replica::apply_shape(MirrorIndex index, const Decoder::Record& record, Restating why) {
    Mirror& mirror = mirrors_[index];
    const Decoder::Head& head = decoder_->head(record);
    const Layout& before = *mirror.layout;
    const Layout& after = *record.layout;
    if (why == Restating::in_its_slot && head.meta.reshapes == mirror.meta.reshapes) {
        // The server repeats a shape until it is acknowledged.
        apply_state(index, record);
        return;
    }
    if (&before != &after) {
        mirrors_.set_layout(index, after);
    }
    const EntityMeta old = std::exchange(mirror.meta, head.meta);
    mirror.owned = head.owned;
    if (old.owner != head.meta.owner) {
        write_owner(mirror);
        entities_->set_role(mirror.entity, mirror.role());
        events_->add(Event::Kind::owner_changed, head.meta.owner, mirror.entity);
    }
    const bool jumped = why == Restating::back_in_view ||
                        (why == Restating::in_its_slot && old.teleports != head.meta.teleports);
    listener_->mirror_reshaped(mirror, jumped ? Motion::jumped : Motion::continuous);
    for (const Layout::Part& part : before.parts) {
        if (after.find(*part.type) == nullptr && !mirror.predicts(part)) {
            writer_.remove(mirror, *part.type, true);
        }
    }
    // A tag, or a new component whose lanes are all zero, will not count as a change.
    for (const Layout::Part& part : after.parts) {
        const std::span lanes{decoder_->lanes(record) + part.first_lane, part.lane_count};
        if (before.find(*part.type) == nullptr && part.parcel_count == 0 &&
            std::ranges::all_of(lanes, std::logical_not{})) {
            write(index, part);
        }
    }
    apply_state(index, record);
    // A component whose refinement has gone takes the value that all others have.
    for (const Layout::Part& part : after.parts) {
        if (const Layout::Part* was = before.find(*part.type);
            was != nullptr && was->refined != part.refined) {
            write(index, part);
        }
        // A new owner starts from the server's value, and a former one goes back to that.
        if (part.type->is_written_by_owner() && old.owner != head.meta.owner) {
            writer_.write(mirror, part, false);
        }
    }
    // A new parcel that takes no bits did not count as a change.
    for (const Layout::Part& part : after.parts) {
        if (before.find(*part.type) == nullptr && part.parcel_count > 0 &&
            !entities_->column(*part.type).has(mirror.entity)) {
            write(index, part);
        }
    }
}

/// The entity freezes, lingers until the listener dismisses it, or is dismissed now.
void Replica::apply_removal(MirrorIndex index, world::Ending ending) {
    Mirror& mirror = mirrors_[index];
    const entt::entity entity = mirror.entity;
    const bool despawned = ending == world::Ending::despawned;
    const Event::Kind event = despawned ? Event::Kind::despawned : Event::Kind::left_view;
    // A `leave` may be repeated after the entity is back in another slot, so its tombstone bars
    // only the spawns up to the entity's last state.
    const Tick last_seen = decoder_->cadence().tick_of(mirror.snapshot);
    entities_->directory().add_tombstone(mirror.ref, despawned ? tick() : last_seen, ending);
    if (despawned) {
        write_last_state(index);
    }
    if (!despawned && mirror.layout->archetype->settings.freeze_out_of_view) {
        mirrors_.freeze(index);
        listener_->mirror_reshaped(mirror, Motion::frozen);
        entities_->set_tag<OutOfView>(entity);
        events_->add(event, entity);
    } else if (listener_->postpone_end(entity, tick(), event)) {
        if (entities_->registry().valid(entity)) {
            entities_->directory().add_ended(mirror.ref, entity);
        }
        drop_mirror(entity);
        entities_->retire(entity);
        entities_->unindex(entity);
    } else {
        dismiss(entity, event);
    }
}

/// Writes the components that prediction or `fill_in_references` would have, had the mirror lasted.
void Replica::write_last_state(MirrorIndex index) {
    const Mirror& mirror = mirrors_[index];
    for (const Layout::Part& part : mirror.layout->parts) {
        if (mirror.predicts(part) ||
            (mirror.last_tick && (part.parcel_count > 0 || part.refined))) {
            writer_.write(mirror, part, false);
        }
    }
}

void Replica::write_owner(const Mirror& mirror) {
    if (mirror.meta.owner == ClientId::none) {
        entities_->registry().remove<Owner>(mirror.entity);
    } else {
        entities_->put(mirror.entity, Owner{mirror.meta.owner});
    }
}

void Replica::fill_in_references() {
    const SafePoints::Hold hold{lifecycle_->safe_points()};
    // The writes run the game's listeners, which may destroy further targets.
    for (lifecycle_->safe_points().end_destroyed(); !deferred_.is_idle();
         lifecycle_->safe_points().end_destroyed()) {
        deferred_.flush([this](const Mirror& mirror, const Layout::Part& part) {
            if (!is_set_here(mirror, part)) {
                writer_.write(mirror, part, true);
            }
        });
    }
}

/// Fails unless another entity fits. A frozen one is forgotten if that is needed.
Result<> Replica::make_room() {
    if (mirrors_.size() >= max_entities_.value) {
        const std::optional<MirrorIndex> frozen = mirrors_.longest_frozen();
        if (!frozen) {
            return max_entities_.exceeded();
        }
        dismiss(mirrors_[*frozen].entity, Event::Kind::forgotten);
    }
    return entities_->capacity().check(1);
}

/// Gives the entity a mirror of the record, and writes its components. An entity that was
/// `predicted` keeps its prediction.
MirrorIndex Replica::add_mirror(entt::entity entity, const Decoder::Record& record,
                                bool predicted) {
    const MirrorIndex index = mirrors_.add(entity, *record.layout, decoder_->lanes(record));
    const Decoder::Head& head = decoder_->head(record);
    Mirror& mirror = mirrors_[index];
    mirror.snapshot = snapshot_;
    mirror.interval = record.interval;
    mirror.owned = head.owned;
    mirror.ref = head.ref;
    mirror.meta = head.meta;
    for (std::size_t place = 0; place < record.parcel_count; ++place) {
        const Decoder::DecodedParcel& parcel = decoder_->parcel(record, place);
        mirrors_.set_parcel(index, parcel.index, parcel.value);
    }
    mirrors_.set_slot(index, record.slot);
    write_owner(mirror);
    for (const Layout::Part& part : record.layout->parts) {
        if (!predicted || !part.predicted()) {
            writer_.write(mirror, part, false);
        }
    }
    return index;
}

void Replica::drop_mirror(entt::entity entity) {
    if (const MirrorIndex index = mirrors_.index_of(entity); index != no_mirror) {
        deferred_.target_came_or_went(mirrors_[index].ref.id);
        mirrors_.remove(index);
    }
}

void Replica::dismiss(entt::entity entity, Event::Kind event) {
    drop_mirror(entity);
    lifecycle_->dismiss(entity, event);
}

/// The replica drops a mirror before it ends the entity, so one that is left was lost by the game.
void Replica::entity_unindexed(entt::entity entity) {
    const Mirror* mirror = find(entity);
    lost_copy_ |= mirror != nullptr && mirror->in_view();
}

const Mirror* Replica::find(entt::entity entity) const {
    const MirrorIndex index = mirrors_.index_of(entity);
    return index == no_mirror ? nullptr : &mirrors()[index];
}

Mirror* Replica::find(entt::entity entity) {
    return const_cast<Mirror*>(std::as_const(*this).find(entity));
}

bool Replica::read(entt::entity entity, entt::id_type type, void* value) const {
    const Mirror* mirror = find(entity);
    const schema::Type* component = schema::find(entities_->catalog().components, type);
    const Layout::Part* part =
        mirror != nullptr && component != nullptr ? mirror->layout->find(*component) : nullptr;
    if (part != nullptr) {
        writer_.decode(*mirror, *part, value);
    }
    return part != nullptr;
}

void Replica::validate() const {
    ENTANGLE_ASSERT(decoder_ || mirrors().empty(), "there are no mirrors before the first join");
    std::vector<const Layout*> held;
    for (const Mirror& mirror : mirrors()) {
        if (mirror.entity != entt::null) {
            ENTANGLE_ASSERT(entities_->registry().valid(mirror.entity),
                            "a mirror's entity is in the registry");
            ENTANGLE_ASSERT(entities_->directory().resolve(mirror.ref) == mirror.entity,
                            "a mirror's reference resolves to its entity");
            held.push_back(mirror.layout);
        }
    }
    // The layouts are checked first, since the table's check reads them.
    if (translator_) {
        translator_->validate(*decoder_, std::move(held));
    } else if (decoder_) {
        decoder_->validate(std::move(held));
    }
    mirrors_.validate();
    ENTANGLE_ASSERT(!deferred_.has_components(),
                    "no component waits to be written between updates");
}

} // namespace entangle::client
