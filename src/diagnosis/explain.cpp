#include "diagnosis/explain.hpp"

namespace entangle::diagnosis {
namespace {

using replication::bit_of;
using replication::EntityIndex;
using replication::Frame;
using replication::Store;
using replication::View;

/// Notes the first component that waits for references and has one that `is_missing`.
template <typename ParcelAt, typename IsMissing>
void find_waiting(const schema::Layout& layout, const ParcelAt& parcel_at,
                  const IsMissing& is_missing, Explanation& explanation) {
    for (const schema::Layout::Part& part : layout.parts) {
        for (std::uint32_t index = 0; part.type->behaviour.waits && index < part.parcel_count;
             ++index) {
            for (const NetRef ref : parcel_at(part.first_parcel + index).refs) {
                if (ref != NetRef{} && is_missing(ref)) {
                    explanation.reason = Reason::waiting_on_reference;
                    explanation.component = part.type->name;
                    explanation.other = ref ? ref : NetRef{};
                    return;
                }
            }
        }
    }
}

Reason reason_for(interest::Verdict verdict) {
    switch (verdict) {
    case interest::Verdict::owner_only:
        return Reason::owner_only;
    case interest::Verdict::no_shared_room:
        return Reason::no_shared_room;
    case interest::Verdict::no_viewpoint:
        return Reason::no_viewpoint;
    case interest::Verdict::too_far:
        return Reason::outside_radius;
    case interest::Verdict::hidden_by_game:
        return Reason::hidden_by_predicate;
    case interest::Verdict::visible:
        break;
    }
    return Reason::before_first_send;
}

Explanation explain_hidden(const replication::Scene& scene, interest::ViewerIndex viewer,
                           EntityIndex entity) {
    Explanation explanation{reason_for(scene.interest->judge(viewer, entity))};
    const EntityIndex decider = scene.interest->decider(viewer, entity);
    if (decider != entity) {
        explanation.other = scene.store->details(decider).ref;
    }
    if (explanation.reason == Reason::outside_radius) {
        const interest::Grid::Sight sight = scene.interest->best_sight(viewer, decider);
        explanation.distance = sight.distance;
        explanation.radius = sight.radius;
    }
    return explanation;
}

/// The first frame with news that the client has not acknowledged; 0 if there is none.
Frame oldest_news(const View& view, replication::SlotIndex slot, const Store::State& state) {
    const View::Slot& entry = view.slot(slot);
    const Frame baseline = view.baselines(slot)[0];
    if (baseline == 0) {
        return entry.opened;
    }
    if (state.concerned[entry.owned ? 1 : 0] <= baseline) {
        return entry.relinked > baseline ? entry.relinked : 0;
    }
    // Beyond the store's history, all that is known is that a change came after the baseline.
    if (baseline < state.forgotten) {
        return baseline + 1;
    }
    const Frame span = state.last_change - baseline;
    return state.last_change + 1 -
           wire::bits_for(span < 64 ? state.changes & wire::low_bits(span) : state.changes);
}

/// When the transfer began that holds up the slot, or a slot that it travels with; else 0.
Frame transfer_start(const View& view, replication::SlotIndex slot, NetId id) {
    const View::Slot& entry = view.slot(slot);
    for (const View::Transit& transit : view.transits()) {
        const View::Slot& other = view.slot(transit.slot);
        if (transit.id == id || (entry.predicted && other.predicted) ||
            (entry.group != NetId::invalid && entry.group == other.group)) {
            return transit.frame;
        }
    }
    return 0;
}

void find_waiting(const replication::Replicator& replicator, const session::Session& session,
                  replication::SlotIndex slot, Explanation& explanation) {
    const replication::Scene scene = replicator.scene();
    const View& view = replicator.view(session.viewer);
    const EntityIndex entity = view.entities()[slot];
    const auto share = scene.store->state(entity).layout->share(view.slot(slot).owned);
    const auto parcel_at = [&](std::uint32_t index) -> const schema::Value& {
        return scene.store->details(entity).parcels[share.first_parcel + index].value;
    };
    const auto is_missing = [&](NetRef ref) {
        if (const interest::Watcher* watcher = scene.watcher(session.viewer, ref)) {
            return (view.block_of(watcher->slot).fresh & bit_of(watcher->slot)) != 0;
        }
        // A frozen copy serves, unless the reference has since been sent as hidden.
        const EntityIndex target = scene.index_of(ref);
        return target == replication::none || (view.block_of(slot).masked & bit_of(slot)) != 0 ||
               !scene.store->state(target).layout->archetype->settings.freeze_out_of_view;
    };
    find_waiting(*share.layout, parcel_at, is_missing, explanation);
}

Explanation explain_seen(const replication::Replicator& replicator, const session::Session& session,
                         replication::SlotIndex slot) {
    const Store& store = replicator.store();
    const View& view = replicator.view(session.viewer);
    const EntityIndex entity = view.entities()[slot];
    const View::Block& block = view.block_of(slot);
    const auto is = [&](replication::Bits bits) { return (bits & bit_of(slot)) != 0; };

    const Frame news = oldest_news(view, slot, store.state(entity));
    Explanation explanation{news == 0 ? Reason::up_to_date : Reason::in_flight, true};
    if (news != 0) {
        explanation.ticks_behind =
            store.cadence().tick_of(store.frame() + 1) - store.cadence().tick_of(news);
    }
    const auto held_up = [&](Reason reason, Frame since) {
        explanation.reason = reason;
        explanation.since = store.cadence().tick_of(since);
    };
    const Frame transfer = transfer_start(view, slot, store.details(entity).ref.id);
    if (news != 0 && (!session.is_reachable() || session.connection.stalled())) {
        explanation.reason = Reason::client_silent;
    } else if (news != 0 && transfer != 0) {
        held_up(Reason::in_transfer, transfer);
    } else if (news != 0 && is(block.owed)) {
        held_up(Reason::waiting_for_budget,
                is(block.waiting) ? view.claim(slot).waiting_since : news);
        explanation.budget = session.connection.statistics().budget;
    } else if (is(block.fresh)) {
        held_up(Reason::spawn_unacknowledged, news);
    } else {
        find_waiting(replicator, session, slot, explanation);
    }
    return explanation;
}

} // namespace

Explanation explain(const replication::Replicator& replicator, const world::Population& population,
                    const session::Session& session, entt::entity entity) {
    const entt::registry& registry = population.registry();
    if (!registry.valid(entity) || registry.all_of<Despawning>(entity)) {
        return {Reason::despawned};
    }
    if (!registry.all_of<Replicated>(entity) || world::is_local(population.ref(entity))) {
        return {Reason::not_replicated};
    }
    const EntityIndex index = replicator.store().index_of(entity);
    if (index == replication::none) {
        return {Reason::before_first_send};
    }
    const interest::Watcher* watcher = replicator.interest().find_watcher(session.viewer, index);
    return watcher != nullptr ? explain_seen(replicator, session, watcher->slot)
                              : explain_hidden(replicator.scene(), session.viewer, index);
}

Explanation explain(const replication::Replica& replica, const world::Population& population,
                    NetRef ref) {
    const entt::entity entity = population.directory().resolve(ref);
    if (entity == entt::null) {
        return {Reason::not_received};
    }
    const replication::Mirror* mirror = replica.find(entity);
    if (mirror == nullptr) {
        return {Reason::not_replicated};
    }
    if (mirror->slot == replication::Mirror::no_slot) {
        return {Reason::frozen};
    }
    Explanation explanation{Reason::up_to_date, true};
    find_waiting(
        *mirror->layout,
        [&](std::uint32_t index) -> const schema::Value& { return mirror->parcels[index]; },
        [&](NetRef other) { return population.directory().resolve(other) == entt::null; },
        explanation);
    return explanation;
}

} // namespace entangle::diagnosis
