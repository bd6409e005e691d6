#include "server/interest/room_table.hpp"

#include "base/assert.hpp"
#include "server/interest/sorted_list.hpp"

namespace entangle::interest {

SpaceIndex RoomTable::acquire(const std::vector<RoomId>* rooms) {
    if (rooms == nullptr) {
        return open_space;
    }
    sorted_ = *rooms;
    std::ranges::sort(sorted_);
    sorted_.erase(std::ranges::unique(sorted_).begin(), sorted_.end());
    const auto [entry, is_new] = by_rooms_.try_emplace(sorted_);
    if (is_new) {
        if (free_.empty()) {
            free_.push_back(static_cast<SpaceIndex>(spaces_.size()));
            spaces_.emplace_back();
        }
        entry->second = free_.back();
        free_.pop_back();
        spaces_[entry->second] = {.rooms = sorted_, .is_used = true};
        for (const RoomId room : sorted_) {
            set_member(rooms_[room].spaces, entry->second, true);
            try_merge(entry->second, room);
        }
    }
    ++spaces_[entry->second].entities;
    return entry->second;
}

bool RoomTable::try_merge(SpaceIndex space, RoomId room) {
    return spaces_[space].rooms.size() > 1 && viewers_in(room).size() >= crowd &&
           !std::exchange(spaces_[space].is_merged, true);
}

void RoomTable::release(SpaceIndex space) {
    spaces_[space].entities -= space != open_space ? 1 : 0;
}

void RoomTable::free(SpaceIndex space) {
    by_rooms_.erase(spaces_[space].rooms);
    for (const RoomId room : spaces_[space].rooms) {
        set_member(rooms_[room].spaces, space, false);
        forget_if_empty(room);
    }
    spaces_[space] = {};
    free_.push_back(space);
}

void RoomTable::forget_if_empty(RoomId room) {
    if (rooms_[room].viewers.empty() && rooms_[room].spaces.empty()) {
        rooms_.erase(room);
    }
}

bool RoomTable::matches(SpaceIndex space, const std::vector<RoomId>* rooms) const {
    if (rooms == nullptr || space == open_space) {
        return rooms == nullptr && space == open_space;
    }
    const std::vector<RoomId>& known = spaces_[space].rooms;
    if (*rooms == known) {
        return true;
    }
    std::vector<RoomId> given = *rooms;
    std::ranges::sort(given);
    return std::ranges::equal(std::span{given.begin(), std::ranges::unique(given).begin()}, known);
}

bool RoomTable::set_in_room(ViewerIndex viewer, RoomId room, bool inside) {
    by_viewer_.resize(std::max<std::size_t>(by_viewer_.size(), viewer + 1));
    set_member(rooms_[room].viewers, viewer, inside);
    forget_if_empty(room);
    return set_member(by_viewer_[viewer], room, inside);
}

std::span<const ViewerIndex> RoomTable::viewers_in(RoomId room) const {
    const auto found = rooms_.find(room);
    return found != rooms_.end() ? found->second.viewers : std::span<const ViewerIndex>{};
}

bool RoomTable::admits(ViewerIndex viewer, SpaceIndex space) const {
    std::span<const RoomId> fewer = spaces_[space].rooms;
    std::span<const RoomId> more = rooms_of(viewer);
    if (fewer.size() > more.size()) {
        std::swap(fewer, more);
    }
    return space == open_space || std::ranges::any_of(fewer, [&](RoomId room) {
               return std::ranges::binary_search(more, room);
           });
}

void RoomTable::list_spaces(ViewerIndex viewer, std::vector<SpaceIndex>& spaces) const {
    spaces.assign(1, open_space);
    for (const RoomId room : rooms_of(viewer)) {
        const std::vector<SpaceIndex>& more = rooms_.at(room).spaces;
        spaces.insert(spaces.end(), more.begin(), more.end());
    }
    std::ranges::sort(spaces);
    spaces.erase(std::ranges::unique(spaces).begin(), spaces.end());
}

void RoomTable::validate(std::span<const std::size_t> entities) const {
    std::size_t memberships = 0;
    for (ViewerIndex viewer = 0; viewer < by_viewer_.size(); ++viewer) {
        for (const RoomId room : by_viewer_[viewer]) {
            ENTANGLE_ASSERT(std::ranges::binary_search(viewers_in(room), viewer),
                            "a room lists each viewer in it");
            ++memberships;
        }
    }
    for (SpaceIndex space = 1; space < spaces_.size(); ++space) {
        ENTANGLE_ASSERT(spaces_[space].entities == entities[space], "a space counts its entities");
        for (const RoomId room : spaces_[space].rooms) {
            ENTANGLE_ASSERT(std::ranges::binary_search(rooms_.at(room).spaces, space),
                            "a room lists each space that has it");
            ++memberships;
        }
    }
    for (const auto& [id, room] : rooms_) {
        ENTANGLE_ASSERT(!room.viewers.empty() || !room.spaces.empty(),
                        "an unused room is forgotten");
        memberships -= room.viewers.size() + room.spaces.size();
    }
    ENTANGLE_ASSERT(memberships == 0, "a room lists only its own viewers and spaces");
}

} // namespace entangle::interest
