#include "addons/mesh/cells/cell_map.hpp"

namespace entangle::mesh {

void CellMap::update() {
    if (std::exchange(changes_seen_, roster_->layout_changes()) == roster_->layout_changes()) {
        return;
    }
    // A fence only rises, so a cell keeps its owner while the watch has yet to bring a new claim.
    for (Cell& cell : cells_) {
        cell.interested.clear();
    }
    std::vector<bool> is_claimed(cells_.size());
    for (const auto& [run, member] : roster_->members()) {
        const Head& head = member.head;
        const RunId owner =
            roster_->successor(head.seized_by != RunId::none ? head.seized_by : run);
        for (const auto& [id, fence] : head.claims) {
            const std::uint32_t index = to_number(id);
            // Of two equal claims, that of the earlier run holds.
            if (index < cells_.size() && (fence > cells_[index].fence ||
                                          (fence == cells_[index].fence && !is_claimed[index]))) {
                is_claimed[index] = true;
                cells_[index].claimant = run;
                cells_[index].owner = owner;
                cells_[index].fence = fence;
            }
        }
    }
    const auto add = [&](CellId id, RunId run) {
        if (to_number(id) < cells_.size() && run != roster_->self() && run != RunId::none &&
            !roster_->is_over(run)) {
            cells_[to_number(id)].interested.push_back(run);
        }
    };
    for (std::uint32_t index = 0; index < cells_.size(); ++index) {
        add(CellId{index}, cells_[index].owner);
    }
    for (const auto& [run, member] : roster_->members()) {
        for (const CellId id : member.head.watched) {
            add(id, run);
        }
    }
}

std::optional<CellId> CellMap::of_room(RoomId room) const {
    if (grid_.room_cells == 0 || room < grid_.first_room) {
        return std::nullopt;
    }
    return CellId{grid_.columns * grid_.rows +
                  (to_number(room) - to_number(grid_.first_room)) % grid_.room_cells};
}

bool CellMap::owns_any_near(glm::vec2 position, float distance) const {
    bool owns_any = false;
    each_near(position, distance, [&](CellId cell) { owns_any |= is_own(cell); });
    return owns_any;
}

std::vector<CellId> CellMap::neighbours(CellId cell) const {
    const std::uint32_t index = to_number(cell);
    const std::uint32_t column = index % grid_.columns;
    const std::uint32_t row = index / grid_.columns;
    std::vector<CellId> found;
    for (const auto& [exists, neighbour] : {std::pair{column > 0, index - 1},
                                            {column + 1 < grid_.columns, index + 1},
                                            {row > 0, index - grid_.columns},
                                            {row + 1 < grid_.rows, index + grid_.columns}}) {
        if (exists && row < grid_.rows) {
            found.push_back(CellId{neighbour});
        }
    }
    return found;
}

} // namespace entangle::mesh
