#include "server/scope/scopes.hpp"

namespace entangle::server {

Scopes::Scopes(const SnapshotHistory& history, const world::Directory& directory,
               const entt::registry& registry, const InterestSettings& settings, Executor& executor)
    : history_{&history},
      directory_{&directory},
      asks_about_ended_{settings.ask_about_ended},
      interest_{settings.hysteresis,
                {1, settings.axes == Axes::xz ? 0 : 1, settings.axes == Axes::xy ? 0 : 1},
                adapt(settings, registry),
                executor} {}

interest::Interest::Predicate Scopes::adapt(const InterestSettings& settings,
                                            const entt::registry& registry) {
    if (!settings.predicate) {
        return nullptr;
    }
    return
        [this, &registry, predicate = settings.predicate](ViewerIndex viewer, EntityIndex entity) {
            return history_->row(entity).layout->singleton ||
                   predicate(clients_[viewer], {registry, history_->info(entity).entity});
        };
}

ViewerIndex Scopes::add_viewer(ClientId client) {
    if (free_viewers_.empty()) {
        free_viewers_.push_back(static_cast<ViewerIndex>(scopes_.size()));
        scopes_.emplace_back(&memory_);
        clients_.emplace_back();
    }
    const ViewerIndex viewer = free_viewers_.back();
    free_viewers_.pop_back();
    clients_[viewer] = client;
    viewers_[client] = viewer;
    interest_.add_viewer(viewer);
    return viewer;
}

void Scopes::remove_viewer(ViewerIndex viewer) {
    interest_.remove_viewer(viewer, scopes_[viewer].entities());
    scopes_[viewer] = ClientScope{&memory_};
    viewers_.erase(std::exchange(clients_[viewer], ClientId::none));
    leaving_viewers_.push_back(viewer);
}

void Scopes::remove_entity(EntityIndex entity) {
    for (const interest::Watcher watcher : interest_.watchers(entity)) {
        scopes_[watcher.viewer].close(watcher.slot, true);
    }
    interest_.remove(entity);
}

void Scopes::remove_ended() {
    for (const EntityIndex entity : history_->ended()) {
        just_ended_.emplace(history_->info(entity).ref, entity);
    }
    for (const EntityIndex entity : history_->ended()) {
        note_seen_targets(entity);
        Ended& ended =
            ended_.emplace_back(Ended{entity, std::pmr::vector<interest::Watcher>{&memory_}});
        ended.awaiting.assign(interest_.watchers(entity).begin(), interest_.watchers(entity).end());
        for (const auto [viewer, slot] : ended.awaiting) {
            scopes_[viewer].close(slot, true,
                                  interest_.stays_in_reach(viewer, entity) ? entity : none);
        }
    }
    // Only now, since one may be the leader of another.
    for (const EntityIndex entity : history_->ended()) {
        interest_.remove(entity);
        just_ended_.erase(history_->info(entity).ref);
    }
}

/// A target may end too, or leave view, before the last state that names it has arrived.
void Scopes::note_seen_targets(EntityIndex ended) {
    SeenTargets seen{&memory_};
    for (const StoredParcel& parcel : history_->info(ended).parcels) {
        for (const NetRef ref : parcel.value.refs) {
            const auto found = just_ended_.find(ref);
            const EntityIndex target = found != just_ended_.end() ? found->second : index_of(ref);
            for (const interest::Watcher watcher : interest_.watchers(ended)) {
                if (target != none && interest_.find_watcher(watcher.viewer, target) != nullptr) {
                    seen.emplace_back(watcher.viewer, ref);
                }
            }
        }
    }
    if (!seen.empty()) {
        std::ranges::sort(seen);
        seen_targets_.emplace(ended, std::move(seen));
    }
}

bool Scopes::saw_at_end(ViewerIndex viewer, EntityIndex ended, NetRef ref) const {
    const auto found = seen_targets_.find(ended);
    return found != seen_targets_.end() &&
           std::ranges::binary_search(found->second, std::pair{viewer, ref});
}

void Scopes::release_last_states(SnapshotHistory& history) {
    for (Ended& ended : ended_) {
        const auto awaits = [&](interest::Watcher watcher) {
            const SlotTable& slots = scopes_[watcher.viewer].slots();
            return watcher.slot < slots.entities().size() &&
                   slots[watcher.slot].last_state == ended.entity;
        };
        while (!ended.awaiting.empty() && !awaits(ended.awaiting.back())) {
            ended.awaiting.pop_back();
        }
        if (ended.awaiting.empty()) {
            seen_targets_.erase(ended.entity);
            history.remove(ended.entity);
        }
    }
    std::erase_if(ended_, [](const Ended& ended) { return ended.awaiting.empty(); });
}

void Scopes::set_predicted(ViewerIndex viewer, EntityIndex entity, bool predicted) {
    if (const interest::Watcher* watcher =
            entity == none ? nullptr : interest_.find_watcher(viewer, entity)) {
        scopes_[viewer].set_predicted_on_request(watcher->slot, predicted);
    }
}

void Scopes::update() {
    ENTANGLE_ASSERT(!history_->is_writing() && !is_up_to_date(),
                    "scopes are updated once for each snapshot, after its capture");
    for (const EntityIndex entity : history_->reclassified()) {
        for (const interest::Watcher watcher : interest_.watchers(entity)) {
            classify(watcher, entity);
        }
    }
    interest_.update(*this);
    mark_started();
    free_viewers_.insert(free_viewers_.end(), leaving_viewers_.begin(), leaving_viewers_.end());
    leaving_viewers_.clear();
    updated_ = history_->newest();
}

/// An entity that goes on changing stays `maybe_changed` in each scope, and costs nothing here. So
/// only the entities that have started to change are passed to their watchers.
void Scopes::mark_started() {
    const std::span<const EntityIndex> started = history_->started();
    base::pipeline(
        started.size(),
        [&](std::size_t index) {
            interest_.prefetch(started[index]);
            base::prefetch(&history_->row(started[index]));
        },
        [&](std::size_t index) { base::prefetch(interest_.watchers(started[index]).data(), 128); },
        [&](std::size_t index) {
            for (const interest::Watcher watcher : interest_.watchers(started[index])) {
                base::prefetch(&scopes_[watcher.viewer].blocks()[watcher.slot / 64].must_send);
            }
        },
        [&](std::size_t index) {
            // A first change makes the slot due once. A second in a row has every send check the
            // slot.
            const Row& row = history_->row(started[index]);
            const bool lone = (row.changes & 2U) == 0 &&
                              std::min(row.concerned[0], row.concerned[1]) == history_->newest();
            for (const interest::Watcher watcher : interest_.watchers(started[index])) {
                ClientScope& scope = scopes_[watcher.viewer];
                lone ? scope.set_must_send(watcher.slot) : scope.set_maybe_changed(watcher.slot);
            }
        });
}

bool Scopes::is_predicted(ViewerIndex viewer, EntityIndex entity) const {
    return interest_.rules(entity).owner == viewer &&
           (history_->row(entity).layout->predicted || history_->info(entity).meta.key);
}

void Scopes::classify(interest::Watcher watcher, EntityIndex entity) {
    scopes_[watcher.viewer].classify(watcher.slot, interest_.rules(entity).owner == watcher.viewer,
                                     is_predicted(watcher.viewer, entity),
                                     history_->info(entity).group);
}

std::uint32_t Scopes::entered(ViewerIndex viewer, EntityIndex entity) {
    const Bits reserved =
        has_prediction_ && !is_predicted(viewer, entity) ? SlotTable::front_slots : 0;
    const SlotIndex slot = scopes_[viewer].open(entity, history_->newest(), reserved);
    classify({viewer, slot}, entity);
    return slot;
}

void Scopes::prefetch(interest::Pair pair, bool closely) const {
    const ClientScope& scope = scopes_[pair.viewer];
    if (!closely) {
        base::prefetch_object(scope);
    } else if (const interest::Watcher* watcher =
                   interest_.find_watcher(pair.viewer, pair.entity)) {
        scope.slots().prefetch_close(watcher->slot);
    } else {
        scope.slots().prefetch_open();
        base::prefetch(&history_->info(pair.entity).group);
    }
}

void Scopes::validate() const {
    interest_.validate();
    std::size_t visible = 0;
    for (const ClientScope& scope : scopes_) {
        scope.validate(*history_);
        visible += scope.slots().visible();
    }
    for (EntityIndex entity = 0; entity < history_->extent(); ++entity) {
        for (const auto [viewer, slot] : interest_.watchers(entity)) {
            const SlotTable& slots = scopes_[viewer].slots();
            ENTANGLE_ASSERT(slot < slots.entities().size() && slots.entities()[slot] == entity,
                            "a watcher's slot holds the entity that it watches");
            ENTANGLE_ASSERT(slots[slot].owned == (interest_.rules(entity).owner == viewer) &&
                                slots[slot].group == history_->info(entity).group,
                            "a slot has its entity's owner and group");
            --visible;
        }
    }
    ENTANGLE_ASSERT(visible == 0, "every open slot has a watcher");
}

} // namespace entangle::server
