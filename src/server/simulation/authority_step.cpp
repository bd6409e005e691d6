#include "server/simulation/authority_step.hpp"

#include "server/simulation/active_subset.hpp"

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
    requests_->end_tick(tick());
}

void AuthorityStep::catch_up(const detail::Systems& systems, std::span<const entt::entity> late,
                             Tick first) {
    ActiveSubset subset{registry(), late};
    for (const Tick present = entities_->tick(); first <= present; first += 1) {
        begin(first, false);
        entities_->set_tick(first);
        counter_.clear();
        inputs_->apply(first, &registry().storage<Active>());
        lifecycle_->run(systems, *this);
        lifecycle_->commit();
        rounder_.round();
        // Despawns are carried out by the next whole step, and their entities rest until then.
        for (const auto [entity, expiry] : view<const Expiry>().each()) {
            if (expiry.tick <= first) {
                lifecycle_->queue_despawn(entity);
            }
        }
        subset.leave_out(lifecycle_->queued_despawns());
    }
}

void AuthorityStep::teleport(entt::entity entity) {
    const std::scoped_lock lock{mutex_};
    capture_->note_teleport(entity);
    requests_->note_teleport(entity);
}

Result<> AuthorityStep::spawn_erased(entt::entity source, ArchetypeId id,
                                     std::span<const detail::AnyValue> values,
                                     detail::Initialiser initial) {
    const auto archetype = lifecycle_->check_spawn(id, values);
    if (!archetype) {
        return archetype.error();
    }
    const std::optional<Owner> owner = entities_->owner_component(source);
    const std::optional<InputBuffer::Given> given =
        owner ? inputs_->given_for(source) : std::nullopt;
    // An owner that came in this tick has not predicted what the last one's input makes.
    if (owner && (!given || given->giver == owner->client)) {
        // A late press makes what the client predicted for the tick that it gave the press in.
        const std::scoped_lock lock{mutex_};
        const std::uint32_t name = SpawnCounter::name_of(entities_->ref(source), key_of(source));
        SpawnKey key = given ? counter_.next(given->tick, name + given->repeats, **archetype)
                             : counter_.next(tick(), name, **archetype);
        key.delay = static_cast<std::uint32_t>(std::max<std::int64_t>(tick() - key.tick, 0));
        initial = [this, key, rest = std::move(initial)](entt::handle entity) {
            rest(entity);

            capture_->note_spawn_key(entity, key);
        };
    }
    const Result<NetRef> ref = lifecycle_->queue_spawn(**archetype, std::move(initial), owner);
    return ref ? Result<>{} : ref.error();
}

bool AuthorityStep::rewind(entt::entity viewer, entt::entity target, entt::id_type type,
                           void* value) {
    const schema::Type* component = schema::find(history_->catalog().components, type);
    return component == nullptr ||
           rewinder_.rewind(viewer, target, *component, static_cast<std::byte*>(value));
}

std::optional<SpawnKey> AuthorityStep::key_of(entt::entity entity) const {
    if (const EntityIndex index = history_->index_of(entity); index != none) {
        return history_->info(index).meta.key;
    }
    return capture_->noted_spawn_key(entity);
}

} // namespace entangle::server
