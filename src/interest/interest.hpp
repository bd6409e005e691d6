#pragma once

#include "interest/grid.hpp"

#include <entangle/ids.hpp>

#include <functional>
#include <span>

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

struct Rules {
    ViewerIndex owner = none;
    /// The entity whose visibility this one shares.
    EntityIndex leader = none;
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

/// Keeps track of who sees what, and reports the differences.
class Interest {
public:
    class Listener {
    public:
        virtual std::uint32_t entered(ViewerIndex viewer, EntityIndex entity) = 0;
        virtual void left(Watcher watcher) = 0;
        /// The pair may soon enter or leave. This comes twice, the second time `closely`.
        virtual void prefetch(Pair pair, bool closely) const = 0;

    protected:
        ~Listener() = default;
    };

    using Predicate = std::function<bool(ViewerIndex, EntityIndex)>;

    Interest(float hysteresis, glm::vec3 axes, Predicate predicate, Executor& executor);

    void add(EntityIndex entity);
    /// Its watchers are dropped without a report.
    void remove(EntityIndex entity);
    void place(EntityIndex entity, glm::vec3 position);
    /// Does the same where that is simple, or else returns false. Threads may move different
    /// entities; each passes what it gathers in `pairs` to `reconsider` afterwards.
    bool try_move(EntityIndex entity, glm::vec3 position, Pairs& pairs) {
        return grid_.try_move(entity, position, pairs);
    }
    void reconsider(const Pairs& pairs);
    void unplace(EntityIndex entity);
    void set_rules(EntityIndex entity, const Rules& rules);
    [[nodiscard]] const Rules& rules(EntityIndex entity) const { return subjects_[entity].rules; }
    /// Null lifts the restriction.
    void set_rooms(EntityIndex entity, const std::vector<RoomId>* rooms);

    void add_viewer(ViewerIndex viewer);
    /// `seen` is all that it sees, with any number of `none`. They are dropped without a report.
    void remove_viewer(ViewerIndex viewer, std::span<const EntityIndex> seen);
    void set_in_room(ViewerIndex viewer, RoomId room, bool inside);
    [[nodiscard]] std::span<const ViewerIndex> viewers_in(RoomId room) const;

    /// Puts an eye, which the caller names by `key`. One not put again before each update goes.
    void put_eye(std::uint64_t key, ViewerIndex viewer, glm::vec3 position, float radius);

    void update(Listener& listener);

    /// Sorted by viewer.
    [[nodiscard]] std::span<const Watcher> watchers(EntityIndex entity) const {
        return subjects_[entity].watchers;
    }
    [[nodiscard]] const Watcher* find_watcher(ViewerIndex viewer, EntityIndex entity) const;
    [[nodiscard]] Verdict judge(ViewerIndex viewer, EntityIndex entity) const;
    /// The entity whose own rules give that verdict: this one, or one that it follows.
    [[nodiscard]] EntityIndex decider(ViewerIndex viewer, EntityIndex entity) const;
    /// Of the viewer's eye that lacks the least to reach the entity. Both must have a place.
    [[nodiscard]] Grid::Sight best_sight(ViewerIndex viewer, EntityIndex entity) const;
    /// From 1 at one of the viewer's eyes to 0 at the edge of sight; 1 where distance plays no
    /// part.
    [[nodiscard]] float closeness(ViewerIndex viewer, EntityIndex entity) const;
    /// A number that is mostly close for viewers that see the same things.
    [[nodiscard]] std::uint32_t locality(ViewerIndex viewer) const;

    void prefetch(EntityIndex entity) const { base::prefetch(&subjects_[entity]); }
    void prefetch_place(EntityIndex entity) const { grid_.prefetch_entity(entity); }

private:
    struct alignas(64) Subject {
        explicit Subject(std::pmr::memory_resource* memory) : watchers{memory} {}

        std::pmr::vector<Watcher> watchers;
        Rules rules;
        /// `rules.leader`, unless that leads back here.
        EntityIndex follows = none;
        /// Its place in `unbound_`.
        std::uint32_t unbound = none;
        bool alive = false;
        bool has_rooms = false;
        bool has_followers = false;
        bool changed = false;
    };

    struct Viewer {
        std::vector<EyeIndex> eyes;
        std::vector<RoomId> rooms;
        bool alive = false;
        bool changed = false;
    };

    struct EyeState {
        EyeIndex eye = none;
        bool kept = false;
    };

    void mark_changed(EntityIndex entity);
    void set_unbound(EntityIndex entity, bool unbound);
    void drop_eye(EyeIndex eye);
    void resolve_leaders();
    void list_candidates(EntityIndex entity);
    void list_candidates_of_viewer(ViewerIndex viewer);
    /// By the rules that bind a follower too.
    [[nodiscard]] Verdict judge_access(ViewerIndex viewer, EntityIndex entity) const;
    [[nodiscard]] Verdict judge_root(ViewerIndex viewer, EntityIndex entity, bool seen) const;
    [[nodiscard]] std::span<const std::pair<EntityIndex, EntityIndex>>
    followers(EntityIndex leader) const;
    void settle_pairs(Listener& listener);
    void settle(Pair pair, Listener& listener);

    // Small lists come and go all the time, and a pool keeps that off the heap.
    std::pmr::unsynchronized_pool_resource pool_{{0, std::size_t{64} * 1024}};
    Grid grid_;
    Predicate predicate_;
    std::vector<Subject> subjects_;
    std::vector<Viewer> viewers_;
    entt::dense_map<std::uint64_t, EyeState> eyes_;
    entt::dense_map<EntityIndex, std::vector<RoomId>> rooms_;
    entt::dense_map<RoomId, std::vector<ViewerIndex>> occupants_;
    /// Entities that distance does not hide.
    std::vector<EntityIndex> unbound_;
    std::vector<EntityIndex> changed_;
    /// By entity; all false between uses.
    std::vector<bool> listed_;
    /// Entities with a leader, each with a scratch mark; and leader and follower, sorted.
    entt::dense_map<EntityIndex, EntityIndex> led_;
    std::vector<std::pair<EntityIndex, EntityIndex>> links_;
    bool links_changed_ = false;
};

} // namespace entangle::interest
