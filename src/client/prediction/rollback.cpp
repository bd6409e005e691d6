#include "client/prediction/rollback.hpp"

namespace entangle::client {
namespace {

RollbackReport presence_report(std::string what, bool predicted) {
    return {.field = std::move(what),
            .predicted = predicted ? "present" : "absent",
            .confirmed = predicted ? "absent" : "present"};
}

} // namespace

void Rollback::reconcile(const ClientTimeline& timeline, const detail::Systems& systems) {
    // The server sends a client its predicted entities together, in every snapshot. A snapshot
    // confirms nothing until the packet with those is here.
    bool owns_any = false;
    SnapshotNumber newest = 0;
    for (PredictedEntity& predicted : simulation_->predicted()) {
        if (const Mirror* mirror = replica_->find(predicted.entity)) {
            owns_any |= mirror->owned;
            newest = std::max(newest, mirror->snapshot);
            simulation_->announce_components(predicted, *mirror);
        }
    }
    const bool must_replay = simulation_->take_started() || jumped_;
    jumped_ = false;
    // A server that ignores the request to predict an entity says nothing of it while it rests.
    resting_before_ = timeline.resting_before();
    SnapshotNumber snapshot = owns_any ? newest_owned_ : newest;
    if (!owns_any && (newest == 0 || newest < resting_before_ || must_replay)) {
        snapshot = timeline.newest_snapshot();
    }
    if (snapshot <= reconciled_ && !must_replay) {
        return;
    }
    reconciled_ = snapshot;
    const Tick confirmed = timeline.cadence().tick_of(snapshot);
    // The server has stepped the tick of these spawns, and has not made them.
    simulation_->refuse_spawns([&](const PredictedEntity& spawn) {
        return spawn.key->tick <= confirmed &&
               !inputs_->may_apply_later(spawn.key->tick, confirmed);
    });
    if (!check(confirmed) || must_replay) {
        roll_back(confirmed, systems);
    }
}

bool Rollback::check(Tick confirmed) {
    bool all_hold = true;
    for (PredictedEntity& predicted : simulation_->predicted()) {
        if (predicted.key) {
            continue;
        }
        if (confirmed > entities_->tick() || !predicted.history.has(confirmed)) {
            all_hold = false;
            continue;
        }
        // The mirror is of another tick until the server has heard that the client predicts the
        // entity.
        if (!is_current(*replica_->find(predicted.entity))) {
            continue;
        }
        std::optional<RollbackReport> report = find_mismatch(predicted, confirmed);
        if (std::exchange(predicted.is_guess, false)) {
            all_hold = all_hold && !report;
        } else if (report) {
            report->entity = predicted.entity;
            report->tick = confirmed;
            ++statistics_->rollbacks;
            if (settings_->on_rollback) {
                settings_->on_rollback(*report);
            }
            observers_->notify(&world::Observer::rolled_back, *report);
            return false;
        }
    }
    return all_hold;
}

void Rollback::roll_back(Tick confirmed, const detail::Systems& systems) {
    const Tick present = entities_->tick();
    presenter_->before_correction();
    for (PredictedEntity& predicted : simulation_->predicted()) {
        if (predicted.key) {
            restore_spawn(predicted, confirmed);
        } else {
            restore(predicted, confirmed);
        }
    }
    if (confirmed == present) {
        // With nothing to replay, the last tick still leads on from the one before it.
        presenter_->cut_at_jumps();
    } else {
        presenter_->before_step();
    }
    const bool is_too_old =
        present - confirmed >= static_cast<std::int64_t>(history_depth(entities_->catalog()));
    if (is_too_old && !simulation_->predicted().empty()) {
        warnings_->once(
            "the server's state arrives more than 3 seconds behind the prediction, which is the "
            "limit, so nothing is predicted; the round trip is too long, or the budget too small");
    }
    if (confirmed > present || is_too_old) {
        // There are no inputs to replay with, so the server's state is taken as it stands.
        ++statistics_->resynchronisations;
        entities_->set_tick(std::max(present, confirmed));
    } else if (!simulation_->predicted().empty()) {
        simulation_->locals().restore(confirmed);
        for (Tick tick = confirmed + 1; tick <= present; tick = tick + 1) {
            simulation_->run(tick, true, systems);
            ++statistics_->ticks_replayed;
        }
    }

    simulation_->refuse_spawns([](const PredictedEntity& spawn) { return spawn.awaits_respawn; });
    for (PredictedEntity& predicted : simulation_->predicted()) {
        if (std::exchange(predicted.sits_out, false) &&
            !entities_->registry().all_of<Despawning>(predicted.entity)) {
            entities_->set_tag<Active>(predicted.entity);
        }
    }
    presenter_->after_correction();
}

/// Takes one entity back to the end of the tick. The history gives what the server does not send,
/// and the mirror the rest.
void Rollback::restore(PredictedEntity& predicted, Tick tick) {
    const Mirror& mirror = *replica_->find(predicted.entity);
    // The server marks a despawn a tick after the step that asks for it, so one at `tick` stands.
    predicted.despawned_at = predicted.despawned_at == tick ? predicted.despawned_at : std::nullopt;
    entities_->revive(predicted.entity);
    entities_->set_tag<Active>(predicted.entity);
    predicted.history.restore(predicted.entity, tick);
    if (is_current(mirror) || !predicted.history.has(tick)) {
        predicted.is_guess = !is_current(mirror);
        simulation_->write_confirmed(mirror);
    }
    lifecycle_->clear_dead_references(predicted.entity);
    predicted.history.save(predicted.entity, tick);
}

/// The replay repeats a spawn that is younger than the tick. An older one waits for a late press,
/// and goes on from its own history.
void Rollback::restore_spawn(PredictedEntity& spawn, Tick tick) {
    spawn.awaits_respawn =
        spawn.key->tick > tick && spawn.history.has(spawn.key->tick) && !spawn.is_guess;
    spawn.sits_out = !spawn.awaits_respawn && !spawn.history.has(tick);
    if (!spawn.sits_out) {
        spawn.despawned_at = spawn.despawned_at <= tick ? spawn.despawned_at : std::nullopt;
        entities_->revive(spawn.entity);
    }
    const bool is_stepped = !spawn.awaits_respawn && !spawn.sits_out;
    entities_->set_tag<Active>(spawn.entity, is_stepped);
    if (is_stepped) {
        spawn.history.restore(spawn.entity, tick);
    }
}

void Rollback::jump_to(Tick tick) {
    jumped_ = true;
    if (tick < entities_->tick()) {
        // These ticks will be stepped again, with other inputs. Only their presses still count.
        simulation_->refuse_spawns([&](const PredictedEntity& spawn) {
            return spawn.key->tick > tick && !inputs_->may_apply_later(spawn.key->tick, tick);
        });
        for (PredictedEntity& predicted : simulation_->predicted()) {
            predicted.history.clear();
            predicted.is_guess = true;
            if (predicted.despawned_at) {
                predicted.despawned_at = predicted.key ? std::optional{tick} : std::nullopt;
            }
        }
    }
    entities_->set_tick(tick);
}

/// The first difference between the entity's history at the tick and its mirror.
std::optional<RollbackReport> Rollback::find_mismatch(const PredictedEntity& predicted, Tick tick) {
    ENTANGLE_ASSERT(replica_->find(predicted.entity) != nullptr,
                    "a predicted entity has a mirror once its spawn is confirmed");
    const Mirror& mirror = *replica_->find(predicted.entity);
    if (predicted.despawned_at && *predicted.despawned_at < tick) {
        return presence_report(mirror.layout->archetype->name, false);
    }
    for (std::size_t index = 0; index < simulation_->columns().size(); ++index) {
        const schema::Type& type = simulation_->columns()[index].type();
        if (!is_confirmed(mirror, type)) {
            continue;
        }
        const Layout::Part* part = mirror.layout->find(type);
        const bool had = predicted.history.had(index, tick);
        if (had != replica_->writer().has(mirror, type)) {
            return presence_report(type.name, had);
        }
        if (auto report =
                had ? compare(predicted.history.value(index, tick), mirror, *part) : std::nullopt) {
            return report;
        }
    }
    return std::nullopt;
}

/// The first field in which a predicted component differs from the mirror's.
std::optional<RollbackReport> Rollback::compare(const std::byte* object, const Mirror& mirror,
                                                const Layout::Part& part) {
    for (const schema::Leaf& leaf : part.type->leaves) {
        std::array<Lane, wire::Scalar::max_lanes> lanes{};
        leaf.scalar.quantise(object, lanes.data());
        const Lane* confirmed = &mirror.lanes[part.first_lane + leaf.first_lane];
        if (!std::equal(confirmed, confirmed + leaf.scalar.lane_count(), lanes.begin())) {
            return RollbackReport{.field = leaf.path,
                                  .predicted = leaf.scalar.to_text(lanes.data()),
                                  .confirmed = leaf.scalar.to_text(confirmed)};
        }
    }
    if (const Layout::Part* fine = mirror.layout->refinement_of(part)) {
        if (std::optional<RollbackReport> report = compare(object, mirror, *fine)) {
            report->field = part.type->name + report->field.substr(fine->type->name.size());
            return report;
        }
    }
    // A reference to an entity that is not here matches null, as the game would hold it.
    const auto resolve = [&](NetRef ref) { return entities_->directory().resolve(ref); };
    for (std::uint32_t place = part.first_parcel; place < part.first_parcel + part.parcel_count;
         ++place) {
        const schema::Node& node = *mirror.layout->parcels[place].node;
        const schema::Value& confirmed = mirror.parcels[place];
        const auto ref_of = [&](entt::entity entity) { return entities_->ref(entity); };
        const auto matches = [&](const schema::Value& other) {
            return std::ranges::equal(value_.bits.bytes(), other.bits.bytes()) &&
                   std::ranges::equal(value_.refs, other.refs, {}, resolve, resolve);
        };
        // Nor would the game hold an entry whose key is such an entity.
        const auto as_held = [&]() -> const schema::Value& {
            codec_.decode(node, confirmed, blanks_[part.type->index][0], resolve);
            codec_.encode(node, blanks_[part.type->index][0], held_, ref_of);
            return held_;
        };
        codec_.encode(node, object, value_, ref_of);
        if (!matches(confirmed) && !(node.has_keys() && matches(as_held()))) {
            return RollbackReport{.field = node.path,
                                  .predicted = schema::to_text(node, value_),
                                  .confirmed = schema::to_text(node, confirmed)};
        }
    }
    return std::nullopt;
}

} // namespace entangle::client
