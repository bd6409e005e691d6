#include "addons/mesh/cells/claims.hpp"

#include <glm/geometric.hpp>

#include <queue>

namespace entangle::mesh {
namespace {

/// Time for the cells that were last taken to show in every head.
constexpr int checkpoints_per_balance = 5;

/// `other` may be none.
RunId lighter(const std::map<RunId, std::uint64_t>& loads, RunId one, RunId other) {
    return other == RunId::none || std::pair{loads.at(one), one} < std::pair{loads.at(other), other}
               ? one
               : other;
}

} // namespace

ByCell Claims::review(bool is_draining) {
    std::erase_if(claims_, [&](const auto& claim) {
        const CellMap::Cell& cell = (*cells_)[claim.first];
        return cell.fence > claim.second ||
               (cell.fence == claim.second && !context_.roster.is_here(cell.claimant) &&
                cell.claimant < context_.self());
    });
    if (is_draining || context_.roster.find(context_.self()) == nullptr) {
        return {claims_.begin(), claims_.end()};
    }
    if (!std::exchange(has_taken_home_, true)) {
        std::ranges::for_each(context_.settings.cells, [&](CellId cell) { take(cell); });
    }
    take_over_drained();
    if (context_.settings.balances && context_.now >= next_balance_) {
        next_balance_ =
            context_.now + checkpoints_per_balance * context_.settings.checkpoint_interval;
        balance();
    }
    return {claims_.begin(), claims_.end()};
}

/// The fence rises, so that the claim holds against all that the dead run's did.
void Claims::inherit(const Head& dead) {
    for (const auto& [cell, fence] : dead.claims) {
        if (to_number(cell) < cells_->size() && (*cells_)[cell].claimant == dead.run) {
            claims_[cell] = std::max(claims_[cell], dead.run == RunId::genesis ? fence : fence + 1);
        }
    }
}

std::vector<std::uint64_t> Claims::cell_loads() const {
    std::vector<std::uint64_t> loads(cells_->size(), 1);
    for (const auto& [run, member] : context_.roster.members()) {
        for (const auto& [cell, load] : member.head.loads) {
            if (to_number(cell) < loads.size() && context_.roster.successor(run) == run) {
                loads[to_number(cell)] += load;
            }
        }
    }
    return loads;
}

std::map<RunId, std::uint64_t> Claims::server_loads() const {
    std::map<RunId, std::uint64_t> totals{{context_.self(), 0}};
    for (const auto& [run, member] : context_.roster.members()) {
        if (context_.is_open(run)) {
            totals.emplace(run, 0);
        }
    }
    for (std::uint32_t index = 0; const std::uint64_t load : cell_loads()) {
        const CellId cell{index++};
        const auto owner =
            totals.find(claims_.contains(cell) ? context_.self() : (*cells_)[cell].owner);
        if (owner != totals.end()) {
            owner->second += load;
        }
    }
    return totals;
}

/// Every server works out the same shares: each cell goes to the owner beside it that has the least
/// load, or else to whoever has the least of all.
void Claims::take_over_drained() {
    for (const auto& [run, member] : context_.roster.members()) {
        if (!member.head.is_draining || member.head.is_over() || member.head.claims.empty()) {
            continue;
        }
        const std::map<RunId, std::uint64_t> loads = server_loads();
        RunId lightest{};
        for (const auto& [each, load] : loads) {
            lightest = lighter(loads, each, lightest);
        }
        for (const auto& [cell, fence] : member.head.claims) {
            if (to_number(cell) >= cells_->size() || (*cells_)[cell].owner != run) {
                continue;
            }
            // A server with no cell has been started to replace this one.
            RunId heir = loads.at(lightest) == 0 ? lightest : RunId::none;
            for (const CellId beside : cells_->neighbours(cell)) {
                const RunId owner = (*cells_)[beside].owner;
                heir = loads.contains(owner) ? lighter(loads, owner, heir) : heir;
            }
            if ((heir != RunId::none ? heir : lightest) == context_.self()) {
                take(cell);
            }
        }
    }
}

std::set<RunId> Claims::neighbours_of(RunId run, const std::map<RunId, std::uint64_t>& all) const {
    std::set<RunId> beside;
    std::set<RunId> in_space;
    for (std::uint32_t index = 0; index < cells_->size(); ++index) {
        const RunId owner = (*cells_)[CellId{index}].owner;
        for (const CellId neighbour : cells_->neighbours(CellId{index})) {
            in_space.insert(owner);
            if ((*cells_)[neighbour].owner == run) {
                beside.insert(owner);
            }
        }
    }
    std::set<RunId> found;
    for (const auto& [other, load] : all) {
        if (other != run &&
            (beside.contains(other) || !in_space.contains(other) || !in_space.contains(run))) {
            found.insert(other);
        }
    }
    return found;
}

void Claims::balance() {
    const RunId self = context_.self();
    const std::map<RunId, std::uint64_t> totals = server_loads();
    const auto rank = [&](RunId run) { return std::pair{totals.at(run), run}; };
    const std::set<RunId> around = neighbours_of(self, totals);
    std::vector<RunId> donors{around.begin(), around.end()};
    std::ranges::sort(donors, std::greater{}, rank);
    for (const RunId donor : donors) {
        // A small difference is not worth the hand-offs, and only one server takes from a donor.
        if (totals.at(donor) <= totals.at(self) + totals.at(donor) / 5 ||
            std::ranges::any_of(neighbours_of(donor, totals),
                                [&](RunId other) { return rank(other) < rank(self); })) {
            continue;
        }
        if (take_from(donor, (totals.at(donor) - totals.at(self)) / 2)) {
            return;
        }
    }
}

std::optional<glm::vec2> Claims::middle_of(const std::function<bool(CellId)>& test) const {
    glm::vec2 sum{};
    float count = 0;
    for (std::uint32_t index = 0; index < cells_->size(); ++index) {
        if (!cells_->is_of_rooms(CellId{index}) && test(CellId{index})) {
            sum += cells_->coordinates(CellId{index});
            ++count;
        }
    }
    return count > 0 ? std::optional{sum / count} : std::nullopt;
}

bool Claims::take_from(RunId donor, std::uint64_t load) {
    const auto is_own = [&](CellId cell) { return claims_.contains(cell); };
    const auto is_donors = [&](CellId cell) {
        return (*cells_)[cell].owner == donor && !is_own(cell);
    };
    const std::optional<glm::vec2> own_middle = middle_of(is_own);
    const glm::vec2 donors_middle = middle_of(is_donors).value_or(glm::vec2{});
    std::priority_queue<std::pair<float, CellId>> offers;
    const auto offer = [&](CellId cell) {
        const std::vector<CellId> beside =
            is_donors(cell) ? cells_->neighbours(cell) : std::vector<CellId>{};
        const auto own = std::ranges::count_if(beside, is_own);
        if (is_donors(cell) && (own > 0 || beside.empty() || !own_middle)) {
            // The best cell shortens the border, and is nearer to this server's cells than to the
            // donor's.
            const glm::vec2 at = cells_->coordinates(cell);
            offers.emplace(static_cast<float>(own - std::ranges::count_if(beside, is_donors)) +
                               glm::distance(at, donors_middle) -
                               glm::distance(at, own_middle.value_or(glm::vec2{})),
                           cell);
        }
    };
    for (std::uint32_t index = 0; index < cells_->size(); ++index) {
        offer(CellId{index});
    }
    const std::vector<std::uint64_t> loads = cell_loads();
    const std::size_t before = claims_.size();
    while (!offers.empty()) {
        const CellId cell = offers.top().second;
        offers.pop();
        if (!is_own(cell) && loads[to_number(cell)] <= load) {
            take(cell);
            load -= loads[to_number(cell)];
            std::ranges::for_each(cells_->neighbours(cell), offer);
        }
    }
    return claims_.size() > before;
}

} // namespace entangle::mesh
