#pragma once

#include "server/interest/leaders.hpp"
#include "server/interest/nearness/proximity.hpp"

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

/// What an entity's components say about who may see it, apart from its rooms and its range.
struct Rules {
    ViewerIndex owner = none;
    /// The entity whose visibility this one shares.
    EntityIndex leader = none;
    /// Distance does not hide the entity.
    bool always = false;
    bool owner_only = false;
    /// The leader is that of a group, so the entity enters view in the same update.
    bool grouped = false;

    bool operator==(const Rules&) const = default;
};

/// Holds all that decides who may see what, apart from the game's predicate, and lists the pairs
/// that each change could affect. It does not know who sees what now.
class RuleBook {
public:
    RuleBook(Metric metric, Executor& executor);

    void add(EntityIndex entity);
    void remove(EntityIndex entity);
    /// Gives the entity a position. Distance never hides an entity that has none.
    void place(EntityIndex entity, glm::vec3 position);
    /// Like `place` for an entity that stays in its cell. Otherwise it returns false, and the
    /// caller must `place` the entity. Threads may move different entities at once, each with
    /// `pairs` of its own, which go to `reconsider` afterwards.
    bool try_move(EntityIndex entity, glm::vec3 position, Pairs& pairs) {
        return proximity_.try_move(entity, position, pairs);
    }
    void unplace(EntityIndex entity);
    void set_rules(EntityIndex entity, const Rules& rules);
    /// Only viewers in one of the rooms, and the owner, see the entity. Null lifts the restriction.
    void set_rooms(EntityIndex entity, const std::vector<RoomId>* rooms);
    /// The entity is seen as far as this, in place of each viewpoint's radius.
    void set_range(EntityIndex entity, std::optional<float> range);

    void set_in_room(ViewerIndex viewer, RoomId room, bool inside);
    /// As `Proximity` has it. Put viewpoints after all entities are placed or removed.
    void put_viewpoint(std::uint64_t key, std::span<const ViewerIndex> viewers, glm::vec3 position,
                       float radius) {
        proximity_.put_viewpoint(key, viewers, position, radius);
    }

    /// These have the next update take new verdicts: on some pairs, or on all of an entity's or a
    /// viewer's.
    void reconsider(const Pairs& pairs);
    void reconsider_entity(EntityIndex entity);
    void reconsider_viewer(ViewerIndex viewer) { changes_.viewers.push_back(viewer); }

    /// All whose verdicts may differ from those before the last update.
    struct Changes {
        Pairs pairs;
        /// These two have none twice.
        std::vector<EntityIndex> entities;
        std::vector<ViewerIndex> viewers;
    };

    /// Brings distances and leaders up to date. The caller must empty the result.
    Changes& update();
    [[nodiscard]] bool has_changes() const;

    /// Adds a pair for each viewer that could see the entity by its own rules. Of the viewers in
    /// no room, there are `extent`.
    void list_viewers(EntityIndex entity, ViewerIndex extent, Pairs& pairs) const;
    /// Adds a pair, once, for each entity that the viewer could see by its own rules, unless that
    /// is for owning it.
    void list_entities(ViewerIndex viewer, Pairs& pairs);

    [[nodiscard]] bool is_alive(EntityIndex entity) const { return entities_[entity].alive; }
    [[nodiscard]] const Rules& rules(EntityIndex entity) const { return entities_[entity].rules; }
    /// The leader in the entity's rules, or `none` if the entity is part of a cycle of leaders.
    [[nodiscard]] EntityIndex follows(EntityIndex entity) const {
        return entities_[entity].follows;
    }
    /// Whether `set_rooms` would change nothing.
    [[nodiscard]] bool has_rooms(EntityIndex entity, const std::vector<RoomId>* rooms) const {
        return rooms_.matches(entities_[entity].space, rooms);
    }
    [[nodiscard]] const Leaders& leaders() const { return leaders_; }
    [[nodiscard]] const RoomTable& rooms() const { return rooms_; }
    [[nodiscard]] const Proximity& proximity() const { return proximity_; }
    [[nodiscard]] const Metric& metric() const { return metric_; }

    /// The verdict by owner and rooms alone, which are the rules that bind a follower too.
    [[nodiscard]] Verdict access_verdict(ViewerIndex viewer, EntityIndex entity) const {
        const Entry& entry = entities_[entity];
        if (entry.rules.owner == viewer) {
            return Verdict::visible;
        }
        if (entry.rules.owner_only) {
            return Verdict::owner_only;
        }
        return entry.space == open_space || rooms_.admits(viewer, entry.space)
                   ? Verdict::visible
                   : Verdict::no_shared_room;
    }
    /// The verdict by the entity's own rules, as if it had no leader.
    [[nodiscard]] Verdict own_verdict(ViewerIndex viewer, EntityIndex entity, bool seen) const;
    /// The entity itself, or the leader above it that follows none.
    [[nodiscard]] EntityIndex root_of(EntityIndex entity) const;
    /// The entity whose own rules give the verdict: this one, or a leader above it.
    [[nodiscard]] EntityIndex decider(ViewerIndex viewer, EntityIndex entity) const;

    // For an entity that the viewer may see. One that distance plays no part for counts as at hand.

    [[nodiscard]] float distance(ViewerIndex viewer, EntityIndex entity) const;
    /// From 1 at one of the viewer's viewpoints to 0 as far as it can be seen.
    [[nodiscard]] float closeness(ViewerIndex viewer, EntityIndex entity) const;
    /// The last of `Metric::boundaries` that the entity is beyond, or 0.
    [[nodiscard]] float boundary_passed(ViewerIndex viewer, EntityIndex entity) const;

    /// A sort key that tends to bring together viewers that see the same entities.
    [[nodiscard]] std::uint32_t locality(ViewerIndex viewer) const;

    void prefetch(EntityIndex entity) const { base::prefetch(&entities_[entity]); }
    void validate() const;

private:
    struct alignas(32) Entry {
        Rules rules;
        EntityIndex follows = none;
        SpaceIndex space = open_space;
        /// The entity's place in its space's list in `anywhere_`, or `none`.
        std::uint32_t place = none;
        bool alive = false;
        /// The entity is in `Changes::entities`.
        bool changed = false;
    };

    /// The first entity from some follower up that is no follower, or has rules that may hide it
    /// where its leader is seen.
    struct Shortcut {
        EntityIndex to = none;
        std::uint64_t version = 0;
    };

    /// Whether `list_entities` finds the entity through `anywhere_`, and not by its position.
    [[nodiscard]] bool is_anywhere(EntityIndex entity) const;
    void merge(SpaceIndex space);
    void set_anywhere(EntityIndex entity, bool anywhere);
    [[nodiscard]] bool goes_by_distance(ViewerIndex viewer, EntityIndex entity) const;
    [[nodiscard]] EntityIndex shortcut(EntityIndex entity) const;

    /// Small lists come and go all the time, and a pool keeps them off the heap.
    std::pmr::unsynchronized_pool_resource pool_{{0, std::size_t{64} * 1024}};
    Metric metric_;
    RoomTable rooms_;
    Proximity proximity_;
    Leaders leaders_;
    std::vector<Entry> entities_;
    /// By space.
    std::vector<std::vector<EntityIndex>> anywhere_;
    Changes changes_;
    std::uint64_t updates_ = 0;
    std::vector<SpaceIndex> spaces_;
    /// By entity. They keep a long chain from being walked for each member, until a rule changes.
    mutable std::vector<Shortcut> shortcuts_;
    std::uint64_t version_ = 1;
};

} // namespace entangle::interest
