#pragma once

#include "addons/mesh/cluster/roster.hpp"

namespace entangle::mesh {

/// Who owns each cell, and who wants ghosts of what is near it, by the heads in the roster.
class CellMap {
public:
    struct Cell {
        /// The run whose claim it is, and the one that stands for that run now.
        RunId claimant{};
        RunId owner{};
        std::uint64_t fence = 0;
        /// The owner and the watchers, without this server.
        std::vector<RunId> interested;
    };

    CellMap(const CellGrid& grid, const Roster& roster) : grid_{grid}, roster_{&roster} {}

    /// Follows the roster.
    void update();

    [[nodiscard]] std::size_t size() const { return cells_.size(); }
    [[nodiscard]] const Cell& operator[](CellId cell) const { return cells_[to_number(cell)]; }
    [[nodiscard]] bool is_own(CellId cell) const { return (*this)[cell].owner == roster_->self(); }

    [[nodiscard]] CellId at(glm::vec2 position) const {
        return CellId{row_at(position.y) * grid_.columns + column_at(position.x)};
    }
    /// Nothing unless the room is a place of its own.
    [[nodiscard]] std::optional<CellId> of_room(RoomId room) const;

    /// Visits the cells that come within `distance` of the position on both axes.
    void each_near(glm::vec2 position, float distance, const auto& visit) const {
        const std::uint32_t first = column_at(position.x - distance);
        const std::uint32_t last = column_at(position.x + distance);
        for (std::uint32_t row = row_at(position.y - distance), end = row_at(position.y + distance);
             row <= end; ++row) {
            for (std::uint32_t column = first; column <= last; ++column) {
                visit(CellId{row * grid_.columns + column});
            }
        }
    }
    [[nodiscard]] bool owns_any_near(glm::vec2 position, float distance) const;
    /// Its column and row.
    [[nodiscard]] glm::vec2 coordinates(CellId cell) const {
        return {to_number(cell) % grid_.columns, to_number(cell) / grid_.columns};
    }
    [[nodiscard]] bool is_of_rooms(CellId cell) const {
        return to_number(cell) >= grid_.columns * grid_.rows;
    }
    /// The cells that share a side with it. A room's cell has none.
    [[nodiscard]] std::vector<CellId> neighbours(CellId cell) const;

private:
    [[nodiscard]] std::uint32_t index_at(float offset, std::uint32_t count) const {
        const float index = std::min(offset / grid_.cell_size, static_cast<float>(count - 1));
        return index > 0 ? static_cast<std::uint32_t>(index) : 0;
    }
    [[nodiscard]] std::uint32_t column_at(float x) const {
        return index_at(x - grid_.origin.x, grid_.columns);
    }
    [[nodiscard]] std::uint32_t row_at(float y) const {
        return index_at(y - grid_.origin.y, grid_.rows);
    }

    CellGrid grid_;
    const Roster* roster_;
    std::vector<Cell> cells_{grid_.columns * grid_.rows + grid_.room_cells};
    std::uint64_t changes_seen_ = 0;
};

} // namespace entangle::mesh
