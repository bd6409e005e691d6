#pragma once

#include "addons/mesh/cells/cell_map.hpp"
#include "addons/mesh/context.hpp"

namespace entangle::mesh {

/// Decides which cells this server claims. Nobody gives a cell away: a server takes it with a
/// higher fencing number, and its entities follow as any others that are in a foreign cell.
class Claims {
public:
    Claims(const Context& context, const CellMap& cells) : context_{context}, cells_{&cells} {}

    /// For each checkpoint. A server that is draining takes nothing.
    ByCell review(bool is_draining);
    void inherit(const Head& dead);

    /// By open server, this one too: the load of its cells, whoever has their entities by now.
    [[nodiscard]] std::map<RunId, std::uint64_t> server_loads() const;

private:
    /// An empty cell counts for 1, so that an empty world is shared by area.
    [[nodiscard]] std::vector<std::uint64_t> cell_loads() const;
    void take(CellId cell) { claims_[cell] = (*cells_)[cell].fence + 1; }
    /// Takes this server's share of the cells of those that are draining.
    void take_over_drained();
    void balance();
    /// Whether a server has a cell beside one of the other's. One with no cell of space is beside
    /// all.
    [[nodiscard]] std::set<RunId> neighbours_of(RunId run,
                                                const std::map<RunId, std::uint64_t>& all) const;
    /// Takes cells with up to `load` in all, so that both servers' cells stay close together.
    /// Returns whether it has taken any.
    bool take_from(RunId donor, std::uint64_t load);
    /// The mean of the coordinates of the cells of space that pass the test, if any do.
    [[nodiscard]] std::optional<glm::vec2> middle_of(const std::function<bool(CellId)>& test) const;

    Context context_;
    const CellMap* cells_;
    std::map<CellId, std::uint64_t> claims_;
    bool has_taken_home_ = false;
    Time next_balance_{};
};

} // namespace entangle::mesh
