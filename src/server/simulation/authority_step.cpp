#include "server/simulation/authority_step.hpp"

#include "schema/blend.hpp"

namespace entangle::server {

void AuthorityStep::run(const detail::Systems& systems) {
    begin(entities_->tick() + 1, false);
    counter_.clear();
    lifecycle_->begin_step(tick());
    lifecycle_->ensure_singletons();
    inputs_->apply(tick());
    lifecycle_->run(systems, *this);
    lifecycle_->end_step();
    // A minute is long enough for an export that is on its way to be checked against the
    // tombstones.
    entities_->directory().forget_before(tick() -
                                         60 * std::int64_t{entities_->catalog().tick_rate});
    rounder_.round();
    inputs_->requests().end_tick(tick());
}

void AuthorityStep::teleport(entt::entity entity) {
    const std::scoped_lock lock{mutex_};
    capture_->note_teleport(entity);
    inputs_->requests().note_teleport(entity);
}

Result<> AuthorityStep::spawn_erased(entt::entity source, ArchetypeId id,
                                     std::span<const detail::AnyValue> values,
                                     detail::Initialiser initial) {
    const auto archetype = lifecycle_->check_spawn(id, values);
    if (!archetype) {
        return archetype.error();
    }
    const std::optional<Owner> owner = entities_->owner_component(source);
    if (owner) {
        // A late press makes what the client predicted for the tick that it gave the press in.
        const std::optional<InputBuffer::Given> given = inputs_->given_for(source);
        const SpawnKey* born = keys_.contains(source) ? &keys_.get(source) : nullptr;
        const std::uint32_t name = SpawnCounter::name_of(
            entities_->ref(source), born != nullptr ? std::optional{*born} : std::nullopt);
        const std::scoped_lock lock{mutex_};
        const SpawnKey key =
            counter_.next(given && given->pressed ? given->tick : tick(), name, **archetype);
        initial = [this, key, rest = std::move(initial)](entt::handle entity) {
            rest(entity);
            keys_.emplace(entity, key);
            capture_->note_spawn_key(entity, key);
        };
    }
    const Result<NetRef> ref = lifecycle_->queue_spawn(**archetype, std::move(initial), owner);
    return ref ? Result<>{} : ref.error();
}

bool AuthorityStep::rewind(entt::entity viewer, entt::entity target, entt::id_type type,
                           void* value) {
    const std::optional<InputBuffer::Given> given = inputs_->given_for(viewer);
    const schema::Type* component = schema::find(history_->catalog().components, type);
    if (!given || component == nullptr) {
        return true;
    }
    const Sight& sight = given->sight;
    const double oldest = static_cast<double>(tick()) - max_rewind_ticks_;
    if (component->behaviour.predicted && sight.predicts) {
        const ClientId shooter = entities_->owner_of(viewer);
        if (entities_->owner_of(target) == shooter) {
            return true;
        }
        if (const world::TickHistory* ticks = inputs_->requests().find(shooter, target)) {
            return !sight.predicted_tick ||
                   ticks->sample(*component, std::max(*sight.predicted_tick, oldest),
                                 static_cast<std::byte*>(value));
        }
    }
    const EntityIndex index = history_->index_of(target);
    if (index == none) {
        return !entities_->shared_ref(target);
    }
    const Row& row = history_->row(index);
    const schema::Layout::Part* part = row.layout->find(*component);
    if (part == nullptr || part->lane_count == 0) {
        return part != nullptr;
    }

    const Cadence& cadence = history_->cadence();
    const double seen = std::max(sight.tick, oldest) - static_cast<double>(cadence.start);
    const double newest = history_->newest();
    const double snapshot = std::clamp(seen / cadence.ticks_per_snapshot,
                                       std::max(newest - (cadence.window - 1), 0.0), newest);
    const auto earlier = static_cast<SnapshotNumber>(snapshot);
    if (earlier < history_->info(index).added) {
        return false;
    }
    component->dequantise(history_->lanes_at(row, earlier) + part->first_lane, value);
    if (history_->info(index).teleported != earlier + 1) {
        const std::scoped_lock lock{mutex_};
        auto* object = static_cast<std::byte*>(value);
        component->dequantise(history_->lanes_at(row, earlier + 1) + part->first_lane,
                              scratch_[component->index][0]);
        schema::blend(*component, object, scratch_[component->index][0], snapshot - earlier,
                      object);
    }
    return true;
}

} // namespace entangle::server
