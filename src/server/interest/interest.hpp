#pragma once

#include "server/interest/leaders.hpp"
#include "server/interest/viewpoints.hpp"

#include <entangle/ids.hpp>

namespace entangle::interest {

/// Whether a viewer may see an entity, or the first rule that says no.
enum class Verdict : std::uint8_t {
    visible,
    owner_only,
    no_shared_room,
    no_viewpoint,
    too_far,
    hidden_by_game
};

/// What an entity's components say about who may see it, rooms apart.
struct Rules {
    ViewerIndex owner = none;
    /// The entity whose visibility this one shares.
    EntityIndex leader = none;
    /// Distance does not hide the entity.
    bool always = false;
    bool owner_only = false;

    bool operator==(const Rules&) const = default;
};

/// A viewer that sees an entity.
struct Watcher {
    ViewerIndex viewer = 0;
    /// Whatever `Listener::entered` returned.
    std::uint32_t slot = 0;
};

/// Keeps track of which viewer sees which entity, and reports the differences.
///
/// Each change lists the pairs that it could affect, and `update` takes a new verdict on only
/// those. The order of the pairs decides which slots entities get, and so the bytes on the wire.
class Interest {
public:
    /// Is told by `update` of each entity that comes into or goes out of a viewer's sight.
    class Listener {
    public:
        /// Returns the slot to keep in the new `Watcher`.
        virtual std::uint32_t entered(ViewerIndex viewer, EntityIndex entity) = 0;
        virtual void left(Watcher watcher) = 0;
        /// A hint that the pair may soon enter or leave. Each pair is hinted twice, the second time
        /// `closely`, when what the first hint loaded can be read.
        virtual void prefetch(Pair pair, bool closely) const = 0;

    protected:
        ~Listener() = default;
    };

    /// The game's own rule, if any. It is asked about every candidate pair in every update.
    using Predicate = std::function<bool(ViewerIndex, EntityIndex)>;

    /// `hysteresis` is the width of the band beyond a radius, as a share of the radius. `axes` is 1
    /// for each axis that counts towards distance, and 0 for the others.
    Interest(float hysteresis, glm::vec3 axes, Predicate predicate, Executor& executor);

    void add(EntityIndex entity);
    /// Drops the entity's watchers without telling the listener.
    void remove(EntityIndex entity);
    /// Gives the entity a position. Distance never hides an entity that has none.
    void place(EntityIndex entity, glm::vec3 position);
    /// Like `place` for an entity that stays in its cell. Otherwise it returns false, and the
    /// caller must `place` the entity. Threads may move different entities at once, each with
    /// `pairs` of its own, which go to `reconsider` afterwards.
    bool try_move(EntityIndex entity, glm::vec3 position, Pairs& pairs) {
        return grid_.try_move(entity, position, pairs);
    }
    void reconsider(const Pairs& pairs);
    void unplace(EntityIndex entity);
    void set_rules(EntityIndex entity, const Rules& rules);
    [[nodiscard]] const Rules& rules(EntityIndex entity) const { return entities_[entity].rules; }
    /// Only viewers in one of the rooms, and the owner, see the entity. Null lifts the restriction.
    void set_rooms(EntityIndex entity, const std::vector<RoomId>* rooms);

    /// Whether `set_rooms` would change nothing.
    [[nodiscard]] bool has_rooms(EntityIndex entity, const std::vector<RoomId>* rooms) const;

    /// A removed viewer's index may be used again only after an `update`.
    void add_viewer(ViewerIndex viewer);
    /// `seen` must list every entity that the viewer sees, and may hold `none` too. The listener is
    /// not told that they leave.
    void remove_viewer(ViewerIndex viewer, std::span<const EntityIndex> seen);
    void set_in_room(ViewerIndex viewer, RoomId room, bool inside);
    [[nodiscard]] std::span<const ViewerIndex> viewers_in(RoomId room) const;

    /// Adds or moves the viewpoint that the caller names by `key`. An update drops each viewpoint
    /// that was not put since the last. Put viewpoints after all entities are placed or removed.
    void put_viewpoint(std::uint64_t key, ViewerIndex viewer, glm::vec3 position, float radius);

    /// Brings the watchers up to date with every change since the last update.
    void update(Listener& listener);

    /// The viewers that see the entity, sorted by index.
    [[nodiscard]] std::span<const Watcher> watchers(EntityIndex entity) const {
        return entities_[entity].watchers;
    }
    [[nodiscard]] const Watcher* find_watcher(ViewerIndex viewer, EntityIndex entity) const;
    [[nodiscard]] Verdict verdict(ViewerIndex viewer, EntityIndex entity) const;
    /// Whether all rules but the game's predicate let a watcher go on seeing the entity.
    [[nodiscard]] bool stays_in_reach(ViewerIndex viewer, EntityIndex entity) const;
    /// The same, if the entity had no leader.
    [[nodiscard]] bool is_in_own_reach(ViewerIndex viewer, EntityIndex entity) const;
    [[nodiscard]] const Predicate& predicate() const { return predicate_; }
    /// The entity whose own rules give the verdict: this one, or a leader above it.
    [[nodiscard]] EntityIndex decider(ViewerIndex viewer, EntityIndex entity) const;
    /// The sight from the viewpoint that comes closest to reaching the entity. The viewer must have
    /// a viewpoint, and the entity a position.
    [[nodiscard]] Sight best_sight(ViewerIndex viewer, EntityIndex entity) const;
    /// From 1 at one of the viewer's viewpoints to 0 at its radius; 1 where distance plays no part.
    [[nodiscard]] float closeness(ViewerIndex viewer, EntityIndex entity) const;
    /// A sort key that tends to bring together viewers that see the same entities.
    [[nodiscard]] std::uint32_t locality(ViewerIndex viewer) const;

    /// Asserts that the structure is consistent. Call it between updates. It skips the predicate.
    void validate() const;

    void prefetch(EntityIndex entity) const { base::prefetch(&entities_[entity]); }
    void prefetch_place(EntityIndex entity) const { grid_.prefetch_place(entity); }

private:
    /// What interest knows of one entity, in one cache line.
    struct alignas(64) Tracked {
        explicit Tracked(std::pmr::memory_resource* memory) : watchers{memory} {}

        std::pmr::vector<Watcher> watchers;
        Rules rules;
        /// `rules.leader`, or `none` if the entity is part of a cycle of leaders.
        EntityIndex follows = none;
        /// The entity's place in `global_`, or `none`.
        std::uint32_t global_place = none;
        bool alive = false;
        bool has_rooms = false;
        bool has_followers = false;
        /// The entity is in `changed_`.
        bool changed = false;
    };

    struct Viewer {
        std::vector<ViewpointIndex> viewpoints;
        /// Sorted.
        std::vector<RoomId> rooms;
        bool alive = false;
        /// The viewer is new, or has changed rooms, since the last update.
        bool changed = false;
    };

    struct KeyedViewpoint {
        ViewpointIndex index = none;
        /// `put_viewpoint` has named the key since the last update.
        bool kept = false;
    };

    void mark_changed(EntityIndex entity);
    void set_global(EntityIndex entity, bool global);
    void drop_viewpoint(ViewpointIndex viewpoint);
    void follow_leaders();
    [[nodiscard]] std::span<const LeaderLink> followers(EntityIndex leader) const;

    /// Each adds to `pending_` every pair that a change to the entity or viewer could affect.
    void list_pairs_of_entity(EntityIndex entity);
    void list_pairs_of_viewer(ViewerIndex viewer);
    /// Takes a verdict on each pending pair in order, and reports those that changed.
    void decide_pending(Listener& listener);
    void decide(Pair pair, Listener& listener);

    /// The verdict by owner and rooms alone, which are the rules that bind a follower too.
    [[nodiscard]] Verdict access_verdict(ViewerIndex viewer, EntityIndex entity) const;
    /// The verdicts by the entity's own rules, as if it had no leader: without the predicate, and
    /// with it.
    [[nodiscard]] Verdict reach_verdict(ViewerIndex viewer, EntityIndex entity, bool seen) const;
    [[nodiscard]] Verdict own_verdict(ViewerIndex viewer, EntityIndex entity, bool seen) const;

    void validate_entity(EntityIndex entity) const;
    void validate_viewers() const;
    void validate_verdicts() const;

    /// Small lists come and go all the time, and a pool keeps them off the heap.
    std::pmr::unsynchronized_pool_resource pool_{{0, std::size_t{64} * 1024}};
    Grid grid_;
    Viewpoints viewpoints_;
    Leaders leaders_;
    Predicate predicate_;
    std::vector<Tracked> entities_;
    std::vector<Viewer> viewers_;
    entt::dense_map<std::uint64_t, KeyedViewpoint> keyed_viewpoints_;
    entt::dense_map<EntityIndex, std::vector<RoomId>> rooms_;
    entt::dense_map<RoomId, std::vector<ViewerIndex>> occupants_;
    /// The entities that follow no leader and that distance does not hide.
    std::vector<EntityIndex> global_;
    /// The entities whose rules, rooms or leader changed since the last update.
    std::vector<EntityIndex> changed_;
    /// The pairs that await a verdict.
    Pairs pending_;
    /// Scratch marks by entity, all false between uses.
    std::vector<bool> listed_;
};

} // namespace entangle::interest
