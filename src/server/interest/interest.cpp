#include "server/interest/interest.hpp"

#include "base/assert.hpp"

namespace entangle::interest {
namespace {

/// Mixed, because a set goes by the low bits.
std::uint64_t number_of(Pair pair) {
    return std::uint64_t{pair.viewer} << 32U | (pair.entity + pair.viewer * 0x9E37'79B9U);
}

Pair pair_of(std::uint64_t number) {
    const auto viewer = static_cast<ViewerIndex>(number >> 32U);
    return {viewer, static_cast<EntityIndex>(number) - viewer * 0x9E37'79B9U};
}

} // namespace

Interest::Interest(Settings settings, Listener& listener, Executor& executor)
    : book_{std::move(settings.metric), executor},
      entries_{settings.max_entries},
      listener_{&listener},
      predicate_{std::move(settings.predicate)},
      asks_always_{predicate_ && !settings.remember_answers} {}

void Interest::add(EntityIndex entity) {
    while (entity >= watchers_.size()) {
        watchers_.emplace_back(&pool_);
    }
    book_.add(entity);
}

void Interest::remove(EntityIndex entity) {
    book_.remove(entity);
    watchers_[entity].clear();
}

void Interest::add_viewer(ViewerIndex viewer) {
    alive_.resize(std::max<std::size_t>(alive_.size(), viewer + 1));
    ENTANGLE_ASSERT(alive_[viewer] == 0 && book_.proximity().viewpoints().of(viewer).empty(),
                    "a viewer index is used again only after its removal and an update");
    alive_[viewer] = 1;
    entries_.add_viewer(viewer);
    book_.reconsider_viewer(viewer);
}

void Interest::remove_viewer(ViewerIndex viewer) {
    ENTANGLE_ASSERT(alive_[viewer] != 0, "a viewer is removed once");
    for (const EntityIndex entity : listener_->seen_by(viewer)) {
        if (entity != none) {
            ENTANGLE_ASSERT(find_watcher(viewer, entity) != nullptr,
                            "a viewer's scope holds only entities that the viewer watches");
            auto& watchers = watchers_[entity];
            watchers.erase(std::ranges::lower_bound(watchers, viewer, {}, &Watcher::viewer));
        }
    }
    while (!book_.rooms().rooms_of(viewer).empty()) {
        book_.set_in_room(viewer, book_.rooms().rooms_of(viewer).back(), false);
    }
    entries_.remove_viewer(viewer);
    alive_[viewer] = 0;
}

// The update

void Interest::each_pair(std::span<const Pair> pairs, const auto& visit) {
    // The first three stages only prefetch, each from the addresses that the stage before loaded.
    const Viewpoints& viewpoints = book_.proximity().viewpoints();
    base::pipeline(
        pairs.size(),
        [&](std::size_t index) {
            prefetch(pairs[index].entity);
            book_.prefetch(pairs[index].entity);
            book_.proximity().prefetch_place(pairs[index].entity);
            listener_->prefetch(pairs[index], 0);
        },
        [&](std::size_t index) {
            const std::span<const Watcher> seen_by = watchers(pairs[index].entity);
            base::prefetch(seen_by.data(), std::min<std::size_t>(seen_by.size_bytes(), 512));
            viewpoints.prefetch(pairs[index].viewer, false);
            listener_->prefetch(pairs[index], 1);
        },
        [&](std::size_t index) {
            viewpoints.prefetch(pairs[index].viewer, true);
            listener_->prefetch(pairs[index], 2);
        },
        [&](std::size_t index) { visit(pairs[index]); });
}

void Interest::update() {
    RuleBook::Changes& changes = book_.update();
    // The game's predicate may ask for more to be reconsidered, which then waits for the next.
    entities_.swap(changes.entities);
    viewers_.swap(changes.viewers);
    for (const EntityIndex entity : entities_) {
        if (book_.is_alive(entity)) {
            list_pairs_of_entity(entity, listed_);
            decide_all(listed_);
        }
    }
    decide_all(changes.pairs);
    for (const ViewerIndex viewer : viewers_) {
        if (alive_[viewer] != 0) {
            list_pairs_of_viewer(viewer, listed_);
            decide_all(listed_);
        }
    }
    entities_.clear();
    viewers_.clear();
    if (asks_always_) {
        ask_again();
    }

    const auto enter_all = [&](std::span<const Pair> pairs) {
        const std::size_t others = followers_.size();
        each_pair(pairs, [&](Pair pair) { enter(pair); });
        // Their followers come now, while the leaders are in the cache.
        for (std::size_t index = others; index < followers_.size(); ++index) {
            let_follow(followers_[index]);
        }
        followers_.resize(others);
    };
    enter_all(entries_.take_offers());
    entries_.serve(std::bind_front(&Interest::list_candidates, this), enter_all);
    settle_followers();
}

void Interest::list_pairs_of_entity(EntityIndex entity, Pairs& pairs) {
    const auto add_watchers = [&](EntityIndex watched) {
        for (const Watcher& watcher : watchers(watched)) {
            pairs.push_back({watcher.viewer, entity});
        }
    };
    add_watchers(entity);
    // A viewer that gains the leader later in this update gets its pair from `enter`.
    if (const EntityIndex leader = book_.follows(entity); leader == none) {
        book_.list_viewers(entity, static_cast<ViewerIndex>(alive_.size()), pairs);
    } else if (const Rules& rules = book_.rules(entity); !rules.owner_only) {
        add_watchers(leader);
    } else if (rules.owner != none) {
        pairs.push_back({rules.owner, entity});
    }
    // An army's viewer is listed once for each of its viewpoints nearby.
    is_listed_.resize(alive_.size());
    std::erase_if(pairs, [&](Pair pair) { return std::exchange(is_listed_[pair.viewer], 1) != 0; });
    std::ranges::for_each(pairs, [&](Pair pair) { is_listed_[pair.viewer] = 0; });
}

void Interest::list_pairs_of_viewer(ViewerIndex viewer, Pairs& pairs) {
    if (!entries_.try_defer(viewer)) {
        book_.list_entities(viewer, pairs);
    }
    std::erase_if(pairs, [&](Pair pair) { return find_watcher(viewer, pair.entity) != nullptr; });
    for (const EntityIndex entity : listener_->seen_by(viewer)) {
        if (entity != none) {
            pairs.push_back({viewer, entity});
            // The viewer may have come into their rooms.
            list_followers({viewer, entity});
        }
    }
}

void Interest::decide_all(Pairs& pairs) {
    // A flood can list millions, of which most need no look at what `each_pair` loads.
    constexpr std::size_t batch = 256;
    for (std::size_t first = 0; first < pairs.size(); first += batch) {
        const std::span rest =
            std::span{pairs}.subspan(first, std::min(batch, pairs.size() - first));
        const auto refused = std::ranges::remove_if(rest, [&](Pair pair) {
            return entries_.is_flooded(pair.viewer) && book_.follows(pair.entity) == none &&
                   book_.rules(pair.entity).owner != pair.viewer &&
                   find_watcher(pair.viewer, pair.entity) == nullptr;
        });
        each_pair(rest.first(rest.size() - refused.size()), [&](Pair pair) { decide(pair); });
    }
    pairs.clear();
}

void Interest::decide(Pair pair) {
    if (!book_.is_alive(pair.entity) || alive_[pair.viewer] == 0) {
        return;
    }
    if (book_.follows(pair.entity) != none) {
        followers_.push_back(pair);
        return;
    }
    const Watcher* watcher = find_watcher(pair.viewer, pair.entity);
    if (!may_see(pair, watcher != nullptr)) {
        leave(pair);
    } else if (watcher == nullptr && book_.rules(pair.entity).owner == pair.viewer) {
        enter(pair);
    } else if (watcher == nullptr) {
        offer(pair);
    } else if (!book_.metric().boundaries.empty()) {
        listener_->moved(*watcher, pair.entity);
        list_followers(pair);
    }
}

bool Interest::may_see(Pair pair, bool seen) {
    if (book_.own_verdict(pair.viewer, pair.entity, seen) != Verdict::visible) {
        return false;
    }
    if (!predicate_ || book_.rules(pair.entity).owner == pair.viewer || (asks_always_ && seen)) {
        return true;
    }
    const bool allowed = predicate_(pair.viewer, pair.entity);
    if (!allowed && asks_always_) {
        hidden_.insert(number_of(pair));
    }
    return allowed;
}

void Interest::offer(Pair pair) {
    entries_.offer(pair, 1 + book_.leaders().count_followers(pair.entity),
                   [&] { return book_.distance(pair.viewer, pair.entity); });
}

void Interest::ask_again() {
    for (auto entry = hidden_.begin(); entry != hidden_.end();) {
        const Pair pair = pair_of(*entry);
        const bool is_candidate =
            alive_[pair.viewer] != 0 && book_.is_alive(pair.entity) &&
            book_.follows(pair.entity) == none && book_.rules(pair.entity).owner != pair.viewer &&
            book_.own_verdict(pair.viewer, pair.entity, false) == Verdict::visible;
        if (is_candidate && !predicate_(pair.viewer, pair.entity)) {
            ++entry;
            continue;
        }
        entry = hidden_.erase(entry);
        if (is_candidate) {
            offer(pair);
        }
    }
    for (ViewerIndex viewer = 0; viewer < alive_.size(); ++viewer) {
        for (const EntityIndex entity : listener_->seen_by(viewer)) {
            if (entity != none && book_.follows(entity) == none &&
                book_.rules(entity).owner != viewer && !predicate_(viewer, entity)) [[unlikely]] {
                leave({viewer, entity});
                hidden_.insert(number_of({viewer, entity}));
            }
        }
    }
}

std::size_t Interest::list_candidates(ViewerIndex viewer,
                                      std::vector<EntryQueue::Candidate>& candidates) {
    // Marks are quicker than a search among the watchers of each.
    const auto mark_seen = [&](bool seen) {
        for (const EntityIndex entity : listener_->seen_by(viewer)) {
            if (entity != none) {
                is_seen_[entity] = seen;
            }
        }
    };
    is_seen_.resize(watchers_.size());
    mark_seen(true);
    book_.list_entities(viewer, listed_);
    for (const Pair pair : listed_) {
        const EntityIndex entity = pair.entity;
        if (!is_seen_[entity] && book_.follows(entity) == none && may_see(pair, false)) {
            candidates.push_back({book_.distance(viewer, entity), entity,
                                  1 + book_.leaders().count_followers(entity)});
        }
    }
    for (const EntityIndex leader : listener_->seen_by(viewer)) {
        book_.leaders().each_follower(leader, [&](EntityIndex entity) {
            if (!is_seen_[entity] && book_.follows(entity) != none &&
                book_.access_verdict(viewer, entity) == Verdict::visible) {
                candidates.push_back({book_.distance(viewer, leader), entity,
                                      1 + book_.leaders().count_followers(entity)});
            }
        });
    }
    mark_seen(false);
    const std::size_t looked_at = listed_.size();
    listed_.clear();
    return looked_at;
}

/// All enter before any leaves. So a follower never leaves because its leader has yet to enter,
/// whatever the order of the pairs, and no chain is walked.
void Interest::settle_followers() {
    // NOLINTBEGIN(modernize-loop-convert): each that enters or leaves adds its followers.
    for (std::size_t index = 0, tried = 0; index < followers_.size(); ++index) {
        for (; tried < followers_.size(); ++tried) {
            let_follow(followers_[tried]);
        }
        keep_in_view(followers_[index]);
    }
    for (std::size_t index = 0; index < followers_.size(); ++index) {
        if (!may_follow(followers_[index])) {
            leave(followers_[index]);
        }
    }
    // NOLINTEND(modernize-loop-convert)
    if (!book_.metric().boundaries.empty()) {
        pace_followers();
    }
    followers_.clear();
}

/// A follower is as far away as its leader, so it may have crossed a boundary too.
void Interest::pace_followers() {
    // NOLINTNEXTLINE(modernize-loop-convert): each adds its own followers.
    for (std::size_t index = 0; index < followers_.size(); ++index) {
        const Pair pair = followers_[index];
        if (const Watcher* watcher = find_watcher(pair.viewer, pair.entity);
            watcher != nullptr && paced_.insert(number_of(pair)).second) {
            listener_->moved(*watcher, pair.entity);
            list_followers(pair);
        }
    }
    // To clear the set would cost as much as its largest size ever.
    for (const Pair pair : followers_) {
        paced_.erase(number_of(pair));
    }
}

bool Interest::may_follow(Pair pair) const {
    return book_.access_verdict(pair.viewer, pair.entity) == Verdict::visible &&
           find_watcher(pair.viewer, book_.follows(pair.entity)) != nullptr;
}

void Interest::let_follow(Pair pair) {
    const Rules& rules = book_.rules(pair.entity);
    if (find_watcher(pair.viewer, pair.entity) == nullptr && may_follow(pair) &&
        (rules.grouped || rules.owner == pair.viewer || entries_.try_admit_child(pair.viewer))) {
        enter(pair);
    }
}

/// What is in view does not leave it because its new leader is waiting to enter.
void Interest::keep_in_view(Pair pair) {
    if (backlog(pair.viewer) > 0 && find_watcher(pair.viewer, pair.entity) != nullptr &&
        !may_follow(pair) && verdict(pair.viewer, pair.entity) == Verdict::visible) {
        enter_with_leaders({pair.viewer, book_.follows(pair.entity)});
    }
}

void Interest::enter_with_leaders(Pair pair) {
    for (; pair.entity != none && find_watcher(pair.viewer, pair.entity) == nullptr;
         pair.entity = book_.follows(pair.entity)) {
        enter(pair);
    }
}

void Interest::enter(Pair pair) {
    auto& watchers = watchers_[pair.entity];
    const auto place = std::ranges::lower_bound(watchers, pair.viewer, {}, &Watcher::viewer);
    if (place == watchers.end() || place->viewer != pair.viewer) {
        if (watchers.empty()) {
            newly_seen_.push_back(pair.entity);
        }
        watchers.insert(place, {pair.viewer, listener_->entered(pair.viewer, pair.entity)});
        list_followers(pair);
    }
}

void Interest::leave(Pair pair) {
    auto& watchers = watchers_[pair.entity];
    const auto place = std::ranges::lower_bound(watchers, pair.viewer, {}, &Watcher::viewer);
    if (place != watchers.end() && place->viewer == pair.viewer) {
        listener_->left(*place);
        watchers.erase(place);
        list_followers(pair);
    }
}

void Interest::list_followers(Pair pair) {
    book_.leaders().each_follower(pair.entity, [&](EntityIndex follower) {
        if (book_.follows(follower) != none) {
            followers_.push_back({pair.viewer, follower});
            prefetch(follower);
        }
    });
}

void Interest::let_in(ViewerIndex viewer, EntityIndex entity) {
    if (viewer == none) {
        if (entries_.is_any_behind()) {
            book_.list_viewers(book_.root_of(entity), static_cast<ViewerIndex>(alive_.size()),
                               listed_);
            std::ranges::for_each(listed_, [&](Pair pair) { let_in(pair.viewer, entity); });
            listed_.clear();
        }
    } else if (backlog(viewer) > 0 && find_watcher(viewer, entity) == nullptr &&
               verdict(viewer, entity) == Verdict::visible) {
        enter_with_leaders({viewer, entity});
        settle_followers();
    }
}

// Queries

Verdict Interest::verdict(ViewerIndex viewer, EntityIndex entity) const {
    entity = book_.decider(viewer, entity);
    const Verdict own = book_.own_verdict(viewer, entity, find_watcher(viewer, entity) != nullptr);
    return own != Verdict::visible || !predicate_ || book_.rules(entity).owner == viewer ||
                   predicate_(viewer, entity)
               ? own
               : Verdict::hidden_by_game;
}

const Watcher* Interest::find_watcher(ViewerIndex viewer, EntityIndex entity) const {
    const auto& watchers = watchers_[entity];
    const auto found = std::ranges::lower_bound(watchers, viewer, {}, &Watcher::viewer);
    return found != watchers.end() && found->viewer == viewer ? &*found : nullptr;
}

void Interest::validate() const {
    book_.validate();
    // Trying every pair finds any that a change failed to list.
    const bool is_settled = !predicate_ && !book_.has_changes();
    for (EntityIndex entity = 0; entity < watchers_.size(); ++entity) {
        ENTANGLE_ASSERT(std::ranges::adjacent_find(watchers_[entity], std::greater_equal{},
                                                   &Watcher::viewer) == watchers_[entity].end(),
                        "watchers are sorted by viewer, with none twice");
        for (ViewerIndex viewer = 0; viewer < alive_.size(); ++viewer) {
            const bool seen = find_watcher(viewer, entity) != nullptr;
            const bool exist = alive_[viewer] != 0 && book_.is_alive(entity);
            ENTANGLE_ASSERT(exist || !seen, "only a live viewer watches, and only a live entity");
            ENTANGLE_ASSERT(!exist || !is_settled || (!seen && backlog(viewer) > 0) ||
                                seen == (verdict(viewer, entity) == Verdict::visible),
                            "a viewer watches exactly the entities that the rules let it see");
        }
    }
}

} // namespace entangle::interest
