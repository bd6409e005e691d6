#pragma once

#include "server/interest/indices.hpp"

#include <entangle/ids.hpp>

#include <entt/container/dense_map.hpp>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

namespace entangle::interest {

/// Who is in which room. Entities that have the same rooms share a *space*, and a viewer is
/// admitted to the spaces that have any of its rooms. So a viewer never meets the entities of the
/// other spaces, however many there are.
///
/// Many sets of rooms may share one crowded room, as parties do a zone. To look into each would
/// cost that room's viewers more than to meet a few strangers, so such spaces are *merged*: their
/// entities lie in the cells of `open_space`.
class RoomTable {
public:
    /// Counts one more entity in the space of these rooms. Null stands for `open_space`.
    SpaceIndex acquire(const std::vector<RoomId>* rooms);
    void release(SpaceIndex space);
    /// Whether `acquire` would return this space.
    [[nodiscard]] bool matches(SpaceIndex space, const std::vector<RoomId>* rooms) const;
    /// Frees the spaces that no entity is in, and calls `freeing(space)` before each. Waiting for
    /// this keeps a space that is often empty from being set up again and again.
    void sweep(const auto& freeing) {
        for (SpaceIndex space = 1; space < spaces_.size(); ++space) {
            if (spaces_[space].entities == 0 && spaces_[space].is_used) {
                freeing(space);
                free(space);
            }
        }
    }

    /// Returns whether that changed anything.
    bool set_in_room(ViewerIndex viewer, RoomId room, bool inside);
    /// Merges the room's spaces if it has just become crowded, and calls `merging(space)` after
    /// each.
    void merge_if_crowded(RoomId room, const auto& merging) {
        if (viewers_in(room).size() == crowd) {
            for (const SpaceIndex space : rooms_.at(room).spaces) {
                if (try_merge(space, room)) {
                    merging(space);
                }
            }
        }
    }
    /// The space in whose cells the entities of this one lie.
    [[nodiscard]] SpaceIndex host_of(SpaceIndex space) const {
        return spaces_[space].is_merged ? open_space : space;
    }
    [[nodiscard]] bool has_spaces(RoomId room) const {
        const auto found = rooms_.find(room);
        return found != rooms_.end() && !found->second.spaces.empty();
    }
    /// Both are sorted.
    [[nodiscard]] std::span<const RoomId> rooms_of(ViewerIndex viewer) const {
        return viewer < by_viewer_.size() ? by_viewer_[viewer] : std::span<const RoomId>{};
    }
    [[nodiscard]] std::span<const ViewerIndex> viewers_in(RoomId room) const;

    [[nodiscard]] bool admits(ViewerIndex viewer, SpaceIndex space) const;
    /// Replaces `spaces` with those that admit the viewer, sorted.
    void list_spaces(ViewerIndex viewer, std::vector<SpaceIndex>& spaces) const;
    /// Visits the viewers that a space other than `open_space` admits, some more than once.
    void each_viewer(SpaceIndex space, const auto& visit) const {
        for (const RoomId room : spaces_[space].rooms) {
            std::ranges::for_each(viewers_in(room), visit);
        }
    }

    /// `entities` is how many the caller has in each space.
    void validate(std::span<const std::size_t> entities) const;
    [[nodiscard]] std::size_t extent() const { return spaces_.size(); }

private:
    /// A room with this many viewers is crowded.
    static constexpr std::size_t crowd = 16;

    struct Space {
        /// Sorted, with none twice.
        std::vector<RoomId> rooms;
        std::size_t entities = 0;
        bool is_used = false;
        bool is_merged = false;
    };

    struct Room {
        std::vector<ViewerIndex> viewers;
        std::vector<SpaceIndex> spaces;
    };

    /// Returns whether one of its rooms has made the space a merged one just now.
    bool try_merge(SpaceIndex space, RoomId room);
    void free(SpaceIndex space);
    void forget_if_empty(RoomId room);

    std::vector<Space> spaces_{1};
    std::vector<SpaceIndex> free_;
    std::map<std::vector<RoomId>, SpaceIndex> by_rooms_;
    entt::dense_map<RoomId, Room> rooms_;
    std::vector<std::vector<RoomId>> by_viewer_;
    std::vector<RoomId> sorted_;
};

} // namespace entangle::interest
