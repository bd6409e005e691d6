#include "server/scope/scopes.hpp"

namespace entangle::server {

Scopes::Scopes(const SnapshotHistory& history, const world::Directory& directory,
               const entt::registry& registry, const InterestSettings& settings, Executor& executor)
    : history_{&history},
      directory_{&directory},
      sending_{executor},
      asks_about_ended_{settings.ask_about_ended},
      interest_{{{settings.hysteresis,
                  {1, settings.axes == Axes::xz ? 0 : 1, settings.axes == Axes::xy ? 0 : 1},
                  history.catalog().boundaries},
                 adapt(settings, registry),
                 settings.remember_answers,
                 settings.max_entries},
                *this,
                executor} {}

interest::Interest::Predicate Scopes::adapt(const InterestSettings& settings,
                                            const entt::registry& registry) {
    if (!settings.predicate) {
        return nullptr;
    }
    return
        [this, &registry, predicate = settings.predicate](ViewerIndex viewer, EntityIndex entity) {
            const entt::entity subject = history_->subject(entity);
            return subject == entt::null || predicate(clients_[viewer], {registry, subject});
        };
}

ViewerIndex Scopes::add_viewer(ClientId client) {
    if (free_viewers_.empty()) {
        free_viewers_.push_back(static_cast<ViewerIndex>(scopes_.size()));
        scopes_.emplace_back(history_->catalog(), &memory_);
        clients_.emplace_back();
    }
    const ViewerIndex viewer = free_viewers_.back();
    free_viewers_.pop_back();
    clients_[viewer] = client;
    viewers_[client] = viewer;
    interest_.add_viewer(viewer);
    note_client(client);
    return viewer;
}

void Scopes::remove_viewer(ViewerIndex viewer) {
    interest_.remove_viewer(viewer);
    note_client(clients_[viewer]);
    scopes_[viewer] = ClientScope{history_->catalog(), &memory_};
    viewers_.erase(std::exchange(clients_[viewer], ClientId::none));
    leaving_viewers_.push_back(viewer);
}

void Scopes::note_client(ClientId client) {
    came_or_went_.insert(std::ranges::upper_bound(came_or_went_, client), client);
}

void Scopes::remove_entity(EntityIndex entity) {
    for (const interest::Watcher watcher : interest_.watchers(entity)) {
        scopes_[watcher.viewer].close(watcher.slot, true);
    }
    interest_.remove(entity);
}

void Scopes::set_predicted(ViewerIndex viewer, EntityIndex entity, bool predicted) {
    sending_.finish();
    if (const interest::Watcher* watcher =
            entity == none ? nullptr : interest_.find_watcher(viewer, entity)) {
        scopes_[viewer].set_predicted_on_request(watcher->slot, predicted);
        pace(*watcher, entity);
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
    interest_.update();
    ended_.allow_living_targets(
        [&](ViewerIndex viewer, NetRef ref) { return find_watcher(viewer, ref) != nullptr; });
    mark_started();
    free_viewers_.insert(free_viewers_.end(), leaving_viewers_.begin(), leaving_viewers_.end());
    leaving_viewers_.clear();
    came_or_went_.clear();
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
                              (!has_intervals_ || row.layout->archetype->intervals.empty()) &&
                              std::min(row.concerned[0], row.concerned[1]) == history_->newest();
            for (const interest::Watcher watcher : interest_.watchers(started[index])) {
                ClientScope& scope = scopes_[watcher.viewer];
                lone ? scope.set_must_send(watcher.slot) : scope.set_maybe_changed(watcher.slot);
            }
        });
}

bool Scopes::is_predicted(ViewerIndex viewer, EntityIndex entity) const {
    return interest_.book().rules(entity).owner == viewer &&
           (history_->row(entity).layout->predicted || history_->info(entity).meta.key);
}

void Scopes::classify(interest::Watcher watcher, EntityIndex entity) {
    scopes_[watcher.viewer].classify(
        watcher.slot, interest_.book().rules(entity).owner == watcher.viewer,
        is_predicted(watcher.viewer, entity), history_->info(entity).group);
    pace(watcher, entity);
}

void Scopes::pace(interest::Watcher watcher, EntityIndex entity) {
    const Layout* layout = has_intervals_ ? history_->row(entity).layout : nullptr;
    if (layout == nullptr || layout->archetype->intervals.empty()) {
        return;
    }
    ClientScope& scope = scopes_[watcher.viewer];
    const bool is_exempt =
        scope.slots().is(&Block::grouped, watcher.slot) || scope.slots().is_owned(watcher.slot);
    const float distance = is_exempt ? 0 : interest_.book().boundary_passed(watcher.viewer, entity);
    scope.set_interval(watcher.slot, is_exempt ? 1 : layout->archetype->interval_beyond(distance),
                       layout->interpolated, history_->newest());
}

std::uint32_t Scopes::entered(ViewerIndex viewer, EntityIndex entity) {
    const Bits reserved =
        has_prediction_ && !is_predicted(viewer, entity) ? SlotTable::front_slots : 0;
    const SlotIndex slot =
        scopes_[viewer].open(entity, history_->newest(), history_->is_reshaped(entity), reserved);
    classify({viewer, slot}, entity);
    return slot;
}

void Scopes::prefetch(interest::Pair pair, unsigned stage) const {
    const ClientScope& scope = scopes_[pair.viewer];
    if (stage == 0) {
        scope.prefetch_tables();
        history_->prefetch_flags(pair.entity);
    } else if (stage == 1) {
        scope.slots().prefetch_vacancy();
    } else if (const interest::Watcher* watcher =
                   interest_.find_watcher(pair.viewer, pair.entity)) {
        scope.slots().prefetch_slot(watcher->slot);
    } else {
        scope.prefetch_open();
        base::prefetch(&history_->info(pair.entity).group);
        if (has_intervals_ || has_prediction_ || history_->flags(pair.entity).started != 0) {
            base::prefetch(&history_->row(pair.entity));
        }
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
            ENTANGLE_ASSERT(slots[slot].owned == (interest_.book().rules(entity).owner == viewer) &&
                                slots[slot].group == history_->info(entity).group,
                            "a slot has its entity's owner and group");
            --visible;
        }
    }
    ENTANGLE_ASSERT(visible == 0, "every open slot has a watcher");
}

} // namespace entangle::server
