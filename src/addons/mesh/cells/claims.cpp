#include "addons/mesh/cells/claims.hpp"

namespace entangle::mesh {
namespace {

/// Time for the cells that were last taken to show in every head.
constexpr int checkpoints_per_balance = 5;

} // namespace

const std::map<CellId, std::uint64_t>& Claims::review(bool is_draining) {
    std::erase_if(claims_, [&](const auto& claim) {
        const CellMap::Cell& cell = (*cells_)[claim.first];
        return cell.fence > claim.second ||
               (cell.fence == claim.second && !context_.roster.is_here(cell.claimant) &&
                cell.claimant < context_.self());
    });
    if (is_draining || context_.roster.find(context_.self()) == nullptr) {
        return claims_;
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
    return claims_;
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
        const auto lighter = [&](RunId one, RunId other) {
            return other == RunId::none ||
                           std::pair{loads.at(one), one} < std::pair{loads.at(other), other}
                       ? one
                       : other;
        };
        RunId lightest{};
        for (const auto& [each, load] : loads) {
            lightest = lighter(each, lightest);
        }
        for (const auto& [cell, fence] : member.head.claims) {
            if (to_number(cell) >= cells_->size() || (*cells_)[cell].owner != run) {
                continue;
            }
            // A server with no cell has been started to replace this one.
            RunId heir = loads.at(lightest) == 0 ? lightest : RunId::none;
            for (const CellId beside : cells_->neighbours(cell)) {
                const RunId owner = (*cells_)[beside].owner;
                heir = loads.contains(owner) ? lighter(owner, heir) : heir;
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
    const std::vector<std::uint64_t> loads = cell_loads();
    for (const RunId donor : donors) {
        // A small difference is not worth the hand-offs, and only one server takes from a donor.
        if (totals.at(donor) <= totals.at(self) + totals.at(donor) / 5 ||
            std::ranges::any_of(neighbours_of(donor, totals),
                                [&](RunId other) { return rank(other) < rank(self); })) {
            continue;
        }
        const std::uint64_t whole = (totals.at(donor) - totals.at(self)) / 2;
        std::uint64_t share = whole;
        while (const std::optional<CellId> cell = choose(donor, share, loads)) {
            take(*cell);
            share -= loads[to_number(*cell)];
        }
        if (share < whole) {
            return;
        }
    }
}

std::optional<CellId> Claims::choose(RunId donor, std::uint64_t load,
                                     const std::vector<std::uint64_t>& loads) const {
    const bool has_space = std::ranges::any_of(
        claims_, [&](const auto& claim) { return !cells_->neighbours(claim.first).empty(); });
    std::optional<CellId> best;
    std::int64_t best_score = 0;
    for (std::uint32_t index = 0; index < cells_->size(); ++index) {
        const CellId cell{index};
        if ((*cells_)[cell].owner != donor || claims_.contains(cell) || loads[index] > load) {
            continue;
        }
        const std::vector<CellId> beside = cells_->neighbours(cell);
        const auto own =
            std::ranges::count_if(beside, [&](CellId each) { return claims_.contains(each); });
        const auto theirs = std::ranges::count_if(beside, [&](CellId each) {
            return !claims_.contains(each) && (*cells_)[each].owner == donor;
        });
        // The score is by how much the borders get shorter.
        if ((own > 0 || beside.empty() || !has_space) && (!best || own - theirs > best_score)) {
            best = cell;
            best_score = own - theirs;
        }
    }
    return best;
}

} // namespace entangle::mesh
