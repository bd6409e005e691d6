#include "prediction/authority_step.hpp"

#include "prediction/blend.hpp"
#include "world/tick_rate.hpp"

namespace entangle::prediction {

using replication::Frame;

AuthorityStep::AuthorityStep(world::Lifecycle& lifecycle, replication::Replicator& replicator,
                             InputBuffer& inputs, double max_rewind_ticks)
    : Step{lifecycle.population().registry(),
           world::TickRate{lifecycle.population().catalog().tick_rate}.dt()},
      lifecycle_{&lifecycle},
      replicator_{&replicator},
      inputs_{&inputs},
      max_rewind_ticks_{max_rewind_ticks},
      scratch_{world::one_of_each(lifecycle.population().catalog().components)} {}

void AuthorityStep::run(const detail::Systems& systems) {
    begin(lifecycle_->population().tick() + 1, false);
    counter_.clear();
    lifecycle_->begin_step(tick());
    inputs_->apply(tick());
    lifecycle_->run(systems, *this);
    lifecycle_->end_step();
    for (const schema::Type& type : lifecycle_->population().catalog().components) {
        if (type.behaviour.predicted && !type.leaves.empty()) {
            round_predicted(type);
        }
    }
}

void AuthorityStep::round_predicted(const schema::Type& type) {
    const world::Population& population = lifecycle_->population();
    const auto round = [&](entt::entity entity) {
        if (std::byte* object = population.column(type).find(entity)) {
            round_to_wire(type, object, [&](const schema::Leaf& leaf) {
                lifecycle_->population().warnings().misfit(leaf.path);
            });
        }
    };
    for (const schema::Archetype& archetype : population.catalog().archetypes) {
        if (archetype.settings.predictable) {
            for (const entt::entity entity : population.members(archetype.id)) {
                // Rounding a rotation twice is not always the same as rounding it once.
                if (!registry().all_of<Owner>(entity)) {
                    round(entity);
                }
            }
        }
    }
    std::ranges::for_each(registry().view<Owner>(), round);
}

void AuthorityStep::teleport(entt::entity entity) {
    const std::scoped_lock lock{mutex_};
    replicator_->note_jump(entity);
}

Result<> AuthorityStep::spawn_erased(entt::entity source, ArchetypeId id,
                                     std::span<const detail::AnyValue> values,
                                     detail::Initialiser initial) {
    const auto archetype = lifecycle_->check_spawn(id, values);
    if (!archetype) {
        return archetype.error();
    }
    if (const auto* owner = std::as_const(registry()).try_get<Owner>(source)) {
        const std::scoped_lock lock{mutex_};
        const replication::SpawnKey key{tick(), counter_.next(owner->client, **archetype)};
        initial = [this, key, owner = *owner, rest = std::move(initial)](entt::handle entity) {
            entity.emplace<Owner>(owner);
            rest(entity);
            replicator_->note_key(entity, key);
        };
    }
    const Result<NetRef> ref = lifecycle_->queue_spawn(**archetype, std::move(initial));
    return ref ? Result<>{} : ref.error();
}

bool AuthorityStep::rewind(entt::entity viewer, entt::entity target, entt::id_type type,
                           void* value) {
    const replication::Store& store = replicator_->store();
    const world::Population& population = lifecycle_->population();
    const std::optional<double> lag = inputs_->lag_of(viewer);
    const schema::Type* component = schema::find(store.catalog().components, type);
    // A client sees what it predicts in the present.
    const bool own = population.owner_of(target) == population.owner_of(viewer);
    if (!lag || component == nullptr || (own && component->behaviour.predicted)) {
        return true;
    }
    const replication::EntityIndex index = store.index_of(target);
    if (index == replication::none) {
        return !population.shared_ref(target);
    }
    const replication::Store::State& state = store.state(index);
    const schema::Layout::Part* part = state.layout->find(*component);
    if (part == nullptr || part->lane_count == 0) {
        return part != nullptr;
    }

    const replication::Cadence& cadence = store.cadence();
    const double seen =
        static_cast<double>(tick() - cadence.start) - std::min(*lag, max_rewind_ticks_);
    const double newest = store.frame();
    const double frame = std::clamp(seen / cadence.ticks_per_frame,
                                    std::max(newest - (cadence.window - 1), 0.0), newest);
    const auto earlier = static_cast<Frame>(frame);
    if (earlier < store.details(index).born) {
        return false;
    }
    component->dequantise(store.row_at(state, earlier) + part->first_lane, value);
    if (store.details(index).jumped != earlier + 1) {
        const std::scoped_lock lock{mutex_};
        auto* object = static_cast<std::byte*>(value);
        component->dequantise(store.row_at(state, earlier + 1) + part->first_lane,
                              scratch_[component->index][0]);
        blend(*component, object, scratch_[component->index][0], frame - earlier, object);
    }
    return true;
}

} // namespace entangle::prediction
