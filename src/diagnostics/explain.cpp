// Why a client lacks an entity, or lags on it.

#include "client/client_host.hpp"
#include "server/server_host.hpp"

namespace entangle {
namespace {

using protocol::SlotIndex;
using protocol::SnapshotNumber;
using server::Block;
using server::ClientScope;
using server::EntityIndex;
using server::Scopes;
using server::Slot;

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

Explanation explain_hidden(const Scopes& scopes, interest::ViewerIndex viewer, EntityIndex entity) {
    Explanation explanation{reason_for(scopes.interest().verdict(viewer, entity))};
    const EntityIndex decider = scopes.interest().book().decider(viewer, entity);
    if (decider != entity) {
        explanation.other = scopes.history().info(decider).ref;
    }
    if (explanation.reason == Reason::before_first_send && scopes.interest().backlog(viewer) > 0) {
        explanation.reason = Reason::waiting_to_enter;
    } else if (explanation.reason == Reason::before_first_send &&
               scopes.interest().remembers_answers() && !scopes.interest().book().has_changes()) {
        // The game has changed its answer, and has not called `reconsider`.
        explanation.reason = Reason::hidden_by_predicate;
    }
    if (explanation.reason == Reason::outside_radius) {
        const interest::Sight sight =
            scopes.interest().book().proximity().around(decider).best_sight(viewer, decider);
        explanation.distance = sight.distance;
        explanation.radius = sight.radius;
        explanation.has_range =
            !scopes.interest().book().proximity().has_range(decider, std::nullopt);
    }
    return explanation;
}

void explain_ghost(const Whereabouts& where, Explanation& explanation) {
    explanation.server = where.server;
    if (explanation.reason <= Reason::in_flight && (where.in_transit || where.is_stale)) {
        explanation.reason = where.in_transit ? Reason::in_hand_off : Reason::server_silent;
    }
}

/// The first snapshot with a change that the client has not acknowledged; 0 if there is none.
SnapshotNumber oldest_unacked(const ClientScope& scope, SlotIndex slot, const server::Row& row) {
    const Slot& entry = scope.slots()[slot];
    const SnapshotNumber baseline = scope.acked(slot).newest;
    if (baseline == 0) {
        return entry.opened;
    }
    if (row.concerned[entry.owned ? 1 : 0] <= baseline) {
        return entry.relinked > baseline ? entry.relinked : 0;
    }
    // Beyond the history's window, all that is known is that a change came after the baseline.
    if (baseline < row.forgotten) {
        return baseline + 1;
    }
    return row.first_change_after(baseline);
}

/// When the transfer began that holds up the slot, or a slot that it travels with; else 0.
SnapshotNumber transfer_start(const ClientScope& scope, SlotIndex slot, NetId id) {
    const Slot& entry = scope.slots()[slot];
    for (const server::Transfer& transfer : scope.transfers()) {
        const Slot& other = scope.slots()[transfer.slot];
        if (transfer.id == id || (entry.is_predicted() && other.is_predicted()) ||
            (entry.group != NetId::invalid && entry.group == other.group)) {
            return transfer.snapshot;
        }
    }
    return 0;
}

void find_waiting(const Scopes& scopes, const server::Session& session, SlotIndex slot,
                  Explanation& explanation) {
    const ClientScope& scope = scopes[session.viewer];
    const EntityIndex entity = scope.entities()[slot];
    const auto share = scopes.history().row(entity).layout->share(scope.slots()[slot].owned);
    const auto parcel_at = [&](std::uint32_t index) -> const schema::Value& {
        return scopes.history().info(entity).parcels[share.first_parcel + index].value();
    };
    const auto is_missing = [&](NetRef ref) {
        if (const interest::Watcher* watcher = scopes.find_watcher(session.viewer, ref)) {
            return scope.slots().is(&Block::spawn_unacked, watcher->slot);
        }
        // A frozen copy serves, unless the reference has since been sent as hidden.
        const EntityIndex target = scopes.index_of(ref);
        return target == server::none || scope.slots().is(&Block::has_hidden_ref, slot) ||
               !scopes.history().row(target).layout->archetype->settings.freeze_out_of_view;
    };
    find_waiting(*share.layout, parcel_at, is_missing, explanation);
}

Explanation explain_seen(const Scopes& scopes, const server::Session& session, SlotIndex slot) {
    const server::SnapshotHistory& history = scopes.history();
    const ClientScope& scope = scopes[session.viewer];
    const EntityIndex entity = scope.entities()[slot];
    const server::SlotTable& slots = scope.slots();

    const SnapshotNumber unacked = oldest_unacked(scope, slot, history.row(entity));
    Explanation explanation{unacked == 0 ? Reason::up_to_date : Reason::in_flight, true};
    if (unacked != 0) {
        explanation.ticks_behind =
            history.cadence().tick_of(history.newest() + 1) - history.cadence().tick_of(unacked);
    }
    const auto held_up = [&](Reason reason, SnapshotNumber since) {
        explanation.reason = reason;
        explanation.since = history.cadence().tick_of(since);
    };
    const SnapshotNumber transfer = transfer_start(scope, slot, history.info(entity).ref.id);
    if (unacked != 0 && (!session.is_reachable() || session.connection.stalled())) {
        explanation.reason = Reason::client_silent;
    } else if (unacked != 0 && transfer != 0) {
        held_up(Reason::in_transfer, transfer);
    } else if (unacked != 0 && slots.is(&Block::must_send, slot)) {
        held_up(Reason::waiting_for_budget,
                slots.is(&Block::waiting, slot) ? scope.priorities()[slot].waiting_since : unacked);
        explanation.budget = session.connection.statistics().budget;
    } else if (slots.is(&Block::spawn_unacked, slot)) {
        held_up(Reason::spawn_unacknowledged, unacked);
    } else if (unacked != 0 && slots.is(&Block::deferred, slot) &&
               history.row(entity).last_change > server::Pacing::last_turn(slots, slot)) {
        explanation.reason = Reason::waiting_for_interval;
    } else {
        find_waiting(scopes, session, slot, explanation);
    }
    return explanation;
}

} // namespace

Result<Explanation> Server::explain(ClientId client, entt::entity entity) const {
    finish_send();
    const Result<server::Session*> session = host_->sessions.find_joined(client);
    if (!session) {
        return session.error();
    }
    const Scopes& scopes = host_->scopes;

    if (!registry().valid(entity) || registry().all_of<Despawning>(entity)) {
        return Explanation{Reason::despawned};
    }
    if (!registry().all_of<Replicated>(entity) || world::is_local(ref(entity))) {
        return Explanation{Reason::not_replicated};
    }
    const EntityIndex index = scopes.history().index_of(entity);
    if (index == server::none) {
        return Explanation{Reason::before_first_send};
    }
    const interest::Watcher* watcher = scopes.interest().find_watcher((*session)->viewer, index);
    Explanation explanation = watcher != nullptr
                                  ? explain_seen(scopes, **session, watcher->slot)
                                  : explain_hidden(scopes, (*session)->viewer, index);
    if (host_->partner != nullptr && registry().all_of<Ghost>(entity)) {
        explain_ghost(host_->partner->whereabouts(ref(entity)), explanation);
    }
    return explanation;
}

Explanation Client::explain(NetRef ref) const {
    const entt::entity entity = resolve(ref);
    if (entity == entt::null) {
        return {Reason::not_received};
    }
    const client::Mirror* mirror = host_->replica.find(entity);
    if (mirror == nullptr) {
        return {Reason::not_replicated};
    }
    if (!mirror->in_view()) {
        return {Reason::frozen};
    }
    Explanation explanation{Reason::up_to_date, true};
    find_waiting(
        *mirror->layout,
        [&](std::uint32_t index) -> const schema::Value& { return mirror->parcels[index]; },
        [&](NetRef other) { return resolve(other) == entt::null; }, explanation);
    return explanation;
}

} // namespace entangle
