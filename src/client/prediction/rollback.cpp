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

    // The server sends an owner its predicted entities in every snapshot. A snapshot confirms
    // nothing until the packet with those is here.
    const bool owns_any =
        std::ranges::any_of(simulation_->predicted(), [&](const PredictedEntity& predicted) {
            const Mirror* mirror = replica_->find(predicted.entity);
            return mirror != nullptr && mirror->owned;
        });
    const SnapshotNumber snapshot = owns_any ? newest_owned_ : timeline.newest_snapshot();
    if (snapshot <= reconciled_) {
        return;
    }
    reconciled_ = snapshot;
    const Tick confirmed = timeline.cadence().tick_of(snapshot);
    // The server has stepped the tick of these spawns, and has not made them.
    simulation_->refuse_spawns(
        [&](const PredictedEntity& spawn) { return spawn.key->tick <= confirmed; });
    if (!check(confirmed)) {
        roll_back(confirmed, systems);
    }
}

bool Rollback::check(Tick confirmed) {
    bool all_compared = true;
    for (const PredictedEntity& predicted : simulation_->predicted()) {
        if (predicted.key) {
            continue;
        }
        if (confirmed > entities_->tick() || !predicted.history.has(confirmed)) {
            all_compared = false;
        } else if (std::optional<RollbackReport> report = find_mismatch(predicted, confirmed)) {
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
    return all_compared;
}

void Rollback::roll_back(Tick confirmed, const detail::Systems& systems) {
    const Tick present = entities_->tick();
    presenter_->before_correction();
    for (PredictedEntity& predicted : simulation_->predicted()) {
        restore(predicted, confirmed);
    }
    presenter_->before_step();
    if (confirmed > present ||
        present - confirmed >= static_cast<std::int64_t>(history_depth(entities_->catalog()))) {
        // There are no inputs to replay with, so the server's state is taken as it stands.
        ++statistics_->resynchronisations;
        entities_->set_tick(std::max(present, confirmed));
    } else {
        for (Tick tick = confirmed + 1; tick <= present; tick = tick + 1) {
            simulation_->run(tick, true, systems);
            ++statistics_->ticks_replayed;
        }
    }

    simulation_->refuse_spawns([](const PredictedEntity& spawn) { return spawn.awaits_respawn; });
    presenter_->after_correction();
}

/// Takes one entity back to the end of the tick. The history gives what the server does not send,
/// and the mirror the rest.
void Rollback::restore(PredictedEntity& predicted, Tick tick) {
    // The server marks a despawn a tick after the step that asks for it, so one at `tick` stands.
    predicted.despawned_at = predicted.despawned_at == tick ? predicted.despawned_at : std::nullopt;
    predicted.awaits_respawn = predicted.key.has_value();
    entities_->revive(predicted.entity);
    if (predicted.awaits_respawn) {
        entities_->registry().remove<Active>(predicted.entity);
        return;
    }
    entities_->registry().emplace_or_replace<Active>(predicted.entity);
    predicted.history.restore(predicted.entity, tick);
    simulation_->write_confirmed(*replica_->find(predicted.entity));
    lifecycle_->clear_dead_references(predicted.entity);
    predicted.history.save(predicted.entity, tick);
}

void Rollback::restart_at(Tick tick) {
    simulation_->refuse_spawns();
    for (PredictedEntity& predicted : simulation_->predicted()) {
        predicted.history.clear();
        predicted.despawned_at.reset();
    }
    entities_->set_tick(tick);
    reconciled_ = 0;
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
        if (had != (part != nullptr && !replica_->writer().is_waiting(mirror, *part))) {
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
    // A reference to an entity that is not here matches null, as the game would hold it.
    const auto resolve = [&](NetRef ref) { return entities_->directory().resolve(ref); };
    for (std::uint32_t place = part.first_parcel; place < part.first_parcel + part.parcel_count;
         ++place) {
        const schema::Node& node = *mirror.layout->parcels[place].node;
        const schema::Value& confirmed = mirror.parcels[place];
        codec_.encode(node, object, value_, [&](entt::entity e) { return entities_->ref(e); });
        if (!std::ranges::equal(value_.bits.bytes(), confirmed.bits.bytes()) ||
            !std::ranges::equal(value_.refs, confirmed.refs, {}, resolve, resolve)) {
            return RollbackReport{.field = node.path,
                                  .predicted = schema::to_text(node, value_),
                                  .confirmed = schema::to_text(node, confirmed)};
        }
    }
    return std::nullopt;
}

} // namespace entangle::client
