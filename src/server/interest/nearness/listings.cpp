#include "server/interest/nearness/listings.hpp"

#include "base/assert.hpp"
#include "server/interest/sorted_list.hpp"

#include <utility>

namespace entangle::interest {
namespace {

/// A space with more cells is not swept whole.
constexpr std::size_t max_small_cells = 64;

} // namespace

void Listings::add(ViewpointIndex index, ViewerIndex viewer) {
    while (index >= entries_.size()) {
        entries_.emplace_back(memory_);
    }
    while (viewer >= spaces_.size()) {
        spaces_.push_back({open_space});
    }
}

void Listings::unlist(ViewpointIndex index, std::size_t place) {
    std::pmr::vector<Entry>& entries = entries_[index];
    const auto [cell, offset] = entries[place];
    // Both the cell and the list move their last into the gap, and each knows its place in the
    // other.
    const Cell::Listed moved = grid_->cells()[cell].remove_viewpoint(offset);
    entries_[moved.viewpoint][moved.entry].offset = offset;
    grid_->close_if_empty(cell);
    entries[place] = entries.back();
    entries.pop_back();
    if (place < entries.size()) {
        grid_->cells()[entries[place].cell].set_entry(entries[place].offset,
                                                      static_cast<std::uint32_t>(place));
    }
}

void Listings::relist(ViewpointIndex index, ViewerIndex viewer, const Footprint& before,
                      const Footprint& after) {
    std::pmr::vector<Entry>& entries = entries_[index];
    const Box listed = after.listed();
    for (std::size_t place = entries.size(); place-- > 0;) {
        const Cell& cell = grid_->cells()[entries[place].cell];
        if (grid_->everywhere(cell.space) == entries[place].cell
                ? !is_wide_in(viewer, cell.space, after)
                : cell.level != after.level || !listed.contains(cell.coordinates)) {
            unlist(index, place);
        }
    }
    for (const SpaceIndex space : spaces_[viewer]) {
        list(index, viewer, space, before, after);
    }
}

void Listings::list(ViewpointIndex index, ViewerIndex viewer, SpaceIndex space,
                    const Footprint& before, const Footprint& after) {
    std::pmr::vector<Entry>& entries = entries_[index];
    const auto list_in = [&](CellIndex cell) {
        const Cell::Listed entry{index, static_cast<std::uint32_t>(entries.size())};
        entries.push_back({cell, grid_->cells()[cell].add_viewpoint(entry, viewer)});
    };
    if (!is_wide_in(viewer, space, after)) {
        after.listed().each_outside(
            before.level == after.level ? before.listed() : Box{},
            [&](glm::ivec3 at) { list_in(grid_->open(space, at, after.level)); });
    } else if (!is_wide_in(viewer, space, before)) {
        list_in(grid_->everywhere(space));
    }
}

bool Listings::add_space(ViewerIndex viewer, SpaceIndex space) {
    return set_member(spaces_[viewer], space, true);
}

void Listings::list_in_new_space(ViewpointIndex index, ViewerIndex viewer, SpaceIndex space,
                                 const Footprint& footprint) {
    const std::size_t before = entries_[index].size();
    list(index, viewer, space, {}, footprint);
    for (const Entry entry : std::span{entries_[index]}.subspan(before)) {
        grid_->cells()[entry.cell].move_viewpoint(entry.offset, footprint.reach);
    }
}

void Listings::publish(ViewpointIndex index, const Reach& reach) {
    for (const Entry entry : entries_[index]) {
        grid_->cells()[entry.cell].move_viewpoint(entry.offset, reach);
    }
}

bool Listings::use_space(SpaceIndex space) {
    use_.resize(std::max<std::size_t>(use_.size(), space + 1));
    grid_->add_spaces(space);
    const bool is_large =
        use_[space] == Use::large || grid_->cells_of(space).size() > max_small_cells;
    const Use use = is_large ? Use::large : Use::small;
    return std::exchange(use_[space], use) != use;
}

bool Listings::forget_space(SpaceIndex space) {
    return space < use_.size() && std::exchange(use_[space], Use::unused) != Use::unused;
}

void Listings::set_spaces(ViewerIndex viewer, const RoomTable& rooms) {
    rooms.list_spaces(viewer, spaces_[viewer]);
    std::erase_if(spaces_[viewer], [&](SpaceIndex space) { return !uses(space); });
}

std::size_t Listings::validate(ViewpointIndex index, ViewerIndex viewer, const Footprint& footprint,
                               const Reach* reach) const {
    if (viewer == none) {
        ENTANGLE_ASSERT(entries_[index].empty(), "no cell lists a free viewpoint");
        return 0;
    }
    std::size_t expected = 0;
    for (const SpaceIndex space : spaces_[viewer]) {
        expected += is_wide_in(viewer, space, footprint)
                        ? 1
                        : static_cast<std::size_t>(footprint.listed().volume());
    }
    ENTANGLE_ASSERT(entries_[index].size() == expected,
                    "a viewpoint is listed in every cell of its footprint");
    for (std::uint32_t place = 0; const Entry entry : entries_[index]) {
        const Cell& cell = grid_->cells()[entry.cell];
        ENTANGLE_ASSERT(is_wide_in(viewer, cell.space, footprint)
                            ? entry.cell == grid_->everywhere(cell.space)
                            : cell.level == footprint.level &&
                                  footprint.listed().contains(cell.coordinates),
                        "a viewpoint is listed only in the cells of its footprint");
        cell.validate_viewpoint(entry.offset, {index, place++}, viewer, reach);
    }
    return expected;
}

} // namespace entangle::interest
