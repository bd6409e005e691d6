#pragma once

#include "server/interest/entry_queue.hpp"
#include "server/interest/rule_book.hpp"

#include <entt/container/dense_set.hpp>

namespace entangle::interest {

/// A viewer that sees an entity.
struct Watcher {
    ViewerIndex viewer = 0;
    /// Whatever `Listener::entered` returned.
    std::uint32_t slot = 0;
};

/// Keeps track of which viewer sees which entity, and reports the differences.
///
/// Each change to the rule book lists the pairs that it could affect, and `update` takes a new
/// verdict on only those. Their order decides which slots entities get, and so the bytes on the
/// wire.
class Interest {
public:
    /// Is told by `update` of each entity that comes into or goes out of a viewer's sight.
    class Listener {
    public:
        /// Returns the slot to keep in the new `Watcher`.
        virtual std::uint32_t entered(ViewerIndex viewer, EntityIndex entity) = 0;
        virtual void left(Watcher watcher) = 0;
        /// An entity that stays in sight may have crossed one of `Metric::boundaries`.
        virtual void moved(Watcher watcher, EntityIndex entity) = 0;
        /// Every entity that the viewer sees, and `none` too. An entity that leaves must not move
        /// the others.
        [[nodiscard]] virtual std::span<const EntityIndex> seen_by(ViewerIndex viewer) const = 0;
        /// A hint that the pair may soon enter or leave. Each pair is hinted with the stages 0
        /// to 2, each when what the one before loaded can be read.
        virtual void prefetch(Pair pair, unsigned stage) const = 0;

    protected:
        ~Listener() = default;
    };

    /// The game's own rule.
    using Predicate = std::function<bool(ViewerIndex, EntityIndex)>;

    struct Settings {
        Metric metric;
        /// As `InterestSettings` has them.
        Predicate predicate;
        bool remember_answers = false;
        std::size_t max_entries = 0;
    };

    Interest(Settings settings, Listener& listener, Executor& executor);

    void add(EntityIndex entity);
    /// Drops the entity's watchers without telling the listener.
    void remove(EntityIndex entity);
    /// A removed viewer's index may be used again only after an `update`.
    void add_viewer(ViewerIndex viewer);
    /// The listener is not told that its entities leave.
    void remove_viewer(ViewerIndex viewer);
    /// Every other change goes here.
    [[nodiscard]] RuleBook& book() { return book_; }
    [[nodiscard]] const RuleBook& book() const { return book_; }

    /// Brings the watchers up to date with every change since the last update, except that not all
    /// entities may enter at once.
    void update();
    /// After an update: lets the entity enter now, if it is only waiting its turn. With `none` for
    /// the viewer, it does so for all.
    void let_in(ViewerIndex viewer, EntityIndex entity);
    /// Visits the entities that have got a watcher, having had none, since the last call.
    void take_newly_seen(const auto& visit) {
        std::ranges::for_each(newly_seen_, visit);
        newly_seen_.clear();
    }
    /// About how many entities are waiting to enter; 0 exactly if none is.
    [[nodiscard]] std::size_t backlog(ViewerIndex viewer) const { return entries_.backlog(viewer); }

    /// The viewers that see the entity, sorted by index.
    [[nodiscard]] std::span<const Watcher> watchers(EntityIndex entity) const {
        return watchers_[entity];
    }
    [[nodiscard]] const Watcher* find_watcher(ViewerIndex viewer, EntityIndex entity) const;
    /// It may ask the predicate.
    [[nodiscard]] Verdict verdict(ViewerIndex viewer, EntityIndex entity) const;
    /// Whether all rules but the game's predicate let a watcher go on seeing the entity.
    [[nodiscard]] bool stays_in_reach(ViewerIndex viewer, EntityIndex entity) const {
        return book_.own_verdict(viewer, book_.decider(viewer, entity), true) == Verdict::visible;
    }
    [[nodiscard]] bool remembers_answers() const { return predicate_ && !asks_always_; }
    [[nodiscard]] const Predicate& predicate() const { return predicate_; }

    /// Asserts that the structure is consistent. Call it between updates. It skips the predicate.
    void validate() const;

    void prefetch(EntityIndex entity) const { base::prefetch(&watchers_[entity]); }

private:
    /// Adds every pair that a change to the entity or viewer could affect.
    void list_pairs_of_entity(EntityIndex entity, Pairs& pairs);
    void list_pairs_of_viewer(ViewerIndex viewer, Pairs& pairs);
    /// Calls `visit(pair)` for each in order, having loaded what that is likely to read.
    void each_pair(std::span<const Pair> pairs, const auto& visit);

    /// Takes a verdict on each pair, and empties the list. What leaves does so at once, what would
    /// enter is offered to the queue, and followers are left for `settle_followers`.
    void decide_all(Pairs& pairs);
    void decide(Pair pair);
    /// For an entity that follows none. If `asks_always_`, `ask_again` asks about one that is seen.
    [[nodiscard]] bool may_see(Pair pair, bool seen);
    void offer(Pair pair);
    void ask_again();
    std::size_t list_candidates(ViewerIndex viewer, std::vector<EntryQueue::Candidate>& candidates);
    void settle_followers();
    void pace_followers();
    [[nodiscard]] bool may_follow(Pair pair) const;
    void let_follow(Pair pair);
    void keep_in_view(Pair pair);
    void enter_with_leaders(Pair pair);

    /// Each does nothing if that has happened already.
    void enter(Pair pair);
    void leave(Pair pair);
    void list_followers(Pair pair);

    std::pmr::unsynchronized_pool_resource pool_{{0, std::size_t{64} * 1024}};
    RuleBook book_;
    EntryQueue entries_;
    Listener* listener_;
    Predicate predicate_;
    /// The predicate's answers can change at any time.
    bool asks_always_;

    /// By entity.
    std::vector<std::pmr::vector<Watcher>> watchers_;
    /// By viewer.
    std::vector<std::uint8_t> alive_;
    /// If `asks_always_`: the unseen pairs that only the predicate has hidden, each as one number.
    entt::dense_set<std::uint64_t> hidden_;

    // Scratch for an update.
    std::vector<EntityIndex> entities_;
    std::vector<ViewerIndex> viewers_;
    Pairs listed_;
    Pairs followers_;
    entt::dense_set<std::uint64_t> paced_;
    std::vector<EntityIndex> newly_seen_;
    /// By entity and by viewer, and all false between uses.
    std::vector<bool> is_seen_;
    std::vector<std::uint8_t> is_listed_;
};

} // namespace entangle::interest
