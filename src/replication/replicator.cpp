#include "replication/replicator.hpp"

namespace entangle::replication {
namespace {

glm::vec3 mask_of(Axes axes) {
    return {1, axes == Axes::xz ? 0 : 1, axes == Axes::xy ? 0 : 1};
}

} // namespace

Replicator::Replicator(world::Population& population, const Cadence& cadence,
                       const InterestSettings& settings, Executor& executor)
    : population_{&population},
      store_{population.catalog(), cadence},
      interest_{settings.hysteresis, mask_of(settings.axes), adapt(settings), executor},
      shared_{store_, executor},
      capture_{population, store_, interest_, executor} {}

interest::Interest::Predicate Replicator::adapt(const InterestSettings& settings) {
    if (!settings.predicate) {
        return nullptr;
    }
    return [this, predicate = settings.predicate](ViewerIndex viewer, EntityIndex entity) {
        return store_.state(entity).layout->singleton ||
               predicate(clients_[viewer],
                         {population_->registry(), store_.details(entity).entity});
    };
}

ViewerIndex Replicator::add_viewer(ClientId client) {
    if (free_viewers_.empty()) {
        free_viewers_.push_back(static_cast<ViewerIndex>(views_.size()));
        views_.emplace_back(&view_memory_);
        clients_.emplace_back();
    }
    const ViewerIndex viewer = free_viewers_.back();
    free_viewers_.pop_back();
    clients_[viewer] = client;
    viewers_[client] = viewer;
    interest_.add_viewer(viewer);
    return viewer;
}

void Replicator::remove_viewer(ViewerIndex viewer) {
    interest_.remove_viewer(viewer, views_[viewer].entities());
    views_[viewer] = View{&view_memory_};
    viewers_.erase(std::exchange(clients_[viewer], ClientId::none));
    leaving_viewers_.push_back(viewer);
}

void Replicator::next_frame(world::PhaseTimer& timer) {
    store_.begin_frame();
    take_journal();
    capture_.read_changes();
    if (feed_) {
        feed_(store_);
    }
    take_notes();
    rules_.read();
    store_.end_frame();
    timer.end(&PhaseTimes::capture);

    for (const auto changed : {capture_.reshaped(), rules_.reclassified()}) {
        for (const EntityIndex entity : changed) {
            for (const interest::Watcher watcher : interest_.watchers(entity)) {
                classify(watcher, entity);
            }
        }
    }
    interest_.update(*this);
    wake_watchers();
    free_viewers_.insert(free_viewers_.end(), leaving_viewers_.begin(), leaving_viewers_.end());
    leaving_viewers_.clear();
    timer.end(&PhaseTimes::interest);
}

void Replicator::wake_watchers() {
    const std::span<const EntityIndex> woken = store_.woken();
    base::pipeline(
        woken.size(),
        [&](std::size_t index) {
            interest_.prefetch(woken[index]);
            base::prefetch(&store_.state(woken[index]));
        },
        [&](std::size_t index) { base::prefetch(interest_.watchers(woken[index]).data(), 128); },
        [&](std::size_t index) {
            for (const interest::Watcher watcher : interest_.watchers(woken[index])) {
                base::prefetch(&views_[watcher.viewer].block_of(watcher.slot).owed);
            }
        },
        [&](std::size_t index) {
            // A lone change is simply owed. Only one that goes on is worth a look in every frame.
            const Store::State& state = store_.state(woken[index]);
            const bool lone = (state.changes & 2U) == 0 &&
                              std::min(state.concerned[0], state.concerned[1]) == store_.frame();
            for (const interest::Watcher watcher : interest_.watchers(woken[index])) {
                View& view = views_[watcher.viewer];
                lone ? view.owe(watcher.slot) : view.wake(watcher.slot);
            }
        });
}

void Replicator::take_journal() {
    world::Population::Journal& journal = population_->journal();
    for (const entt::entity entity : journal.departures) {
        if (const EntityIndex index = store_.index_of(entity); index != none) {
            for (const interest::Watcher watcher : interest_.watchers(index)) {
                views_[watcher.viewer].close(watcher.slot, true);
            }
            capture_.remove(index);
        }
    }
    for (const entt::entity entity : journal.arrivals) {
        const NetRef ref = population_->ref(entity);
        if (ref && store_.index_of(entity) == none &&
            !population_->registry().all_of<Despawning>(entity)) {
            capture_.add(entity, ref);
        }
    }
    journal.departures.clear();
    journal.arrivals.clear();
}

void Replicator::take_notes() {
    for (const auto& [entity, key] : keys_) {
        if (const EntityIndex index = store_.index_of(entity); index != none) {
            store_.details(index).profile.key = key;
        }
    }
    for (const entt::entity entity : jumps_) {
        const EntityIndex index = store_.index_of(entity);
        if (index != none && store_.details(index).born != store_.frame()) {
            store_.reshape(index, *store_.state(index).layout);
            ++store_.details(index).profile.jumps;
            store_.details(index).jumped = store_.frame();
        }
    }
    keys_.clear();
    jumps_.clear();
}

bool Replicator::is_predicted(ViewerIndex viewer, EntityIndex entity) const {
    return interest_.rules(entity).owner == viewer &&
           (store_.state(entity).layout->predicted || store_.details(entity).profile.key);
}

void Replicator::classify(interest::Watcher watcher, EntityIndex entity) {
    views_[watcher.viewer].classify(watcher.slot, interest_.rules(entity).owner == watcher.viewer,
                                    is_predicted(watcher.viewer, entity),
                                    store_.details(entity).group);
}

std::uint32_t Replicator::entered(ViewerIndex viewer, EntityIndex entity) {
    const Bits reserved = has_prediction_ && !is_predicted(viewer, entity) ? View::front_slots : 0;
    const SlotIndex slot = views_[viewer].open(entity, store_.frame(), reserved);
    classify({viewer, slot}, entity);
    return slot;
}

void Replicator::left(interest::Watcher watcher) {
    views_[watcher.viewer].close(watcher.slot, false);
}

void Replicator::prefetch(interest::Pair pair, bool closely) const {
    const View& view = views_[pair.viewer];
    if (!closely) {
        base::prefetch_object(view);
    } else if (const interest::Watcher* watcher =
                   interest_.find_watcher(pair.viewer, pair.entity)) {
        view.prefetch_closing(watcher->slot);
    } else {
        view.prefetch_opening();
        base::prefetch(&store_.details(pair.entity).group);
    }
}

} // namespace entangle::replication
