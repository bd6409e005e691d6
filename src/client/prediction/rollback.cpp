#include "client/prediction/rollback.hpp"

namespace entangle::client {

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
    const Tick confirmed = timeline.cadence().tick_of(snapshot);
    if (confirmed >= distrusted_.first && confirmed < distrusted_.second) {
        jumped_ = must_replay;
        return;
    }
    reconciled_ = snapshot;
    // A replay for a newly predicted entity may start at an earlier snapshot, if packets are late.
    simulation_->external().forget_before(confirmed - entities_->catalog().tick_rate / 4);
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
        const bool holds = comparer_->matches(predicted, confirmed);
        if (std::exchange(predicted.is_guess, false)) {
            all_hold = all_hold && holds;
        } else if (!holds) {
            ++statistics_->rollbacks;
            report(predicted, confirmed);
            return false;
        }
    }
    return all_hold;
}

/// A game that predicts other players rolls back in most ticks, so no text is made for nobody.
void Rollback::report(const PredictedEntity& predicted, Tick tick) {
    if (!settings_->on_rollback && observers_->empty()) {
        return;
    }
    RollbackReport mismatch{.entity = predicted.entity, .tick = tick};
    comparer_->matches(predicted, tick, &mismatch);
    if (settings_->on_rollback) {
        settings_->on_rollback(mismatch);
    }
    observers_->notify(&world::Observer::rolled_back, mismatch);
}

void Rollback::roll_back(Tick confirmed, const detail::Systems& systems) {
    const Tick present = entities_->tick();
    presenter_->blender().before_correction();
    for (PredictedEntity& predicted : simulation_->predicted()) {
        if (predicted.key) {
            restore_spawn(predicted, confirmed);
        } else {
            restore(predicted, confirmed);
        }
    }
    if (confirmed == present) {
        // With nothing to replay, the last tick still leads on from the one before it.
        presenter_->blender().cut_at_jumps();
    } else {
        presenter_->blender().before_step();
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
        simulation_->external().restore(confirmed);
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
    presenter_->blender().after_correction();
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

} // namespace entangle::client
