#include "addons/mesh/transfer/survey.hpp"

namespace entangle::mesh {
namespace {

/// A client costs a server about as much as this many entities.
constexpr std::uint64_t client_load = 16;
/// Of those with no client. The rest wait, so that taking a cell does not stall a tick.
constexpr std::size_t max_moves = 2048;

} // namespace

Survey::Survey(const Context& context, const CellMap& cells, const Locator& locator,
               const Parties& parties, const GhostTable& ghosts, const Travellers& travellers,
               std::optional<RunId> heir)
    : context_{context},
      cells_{&cells},
      locator_{&locator},
      parties_{&parties},
      ghosts_{&ghosts},
      travellers_{&travellers},
      heir_{heir} {
    watch();
    for (const Party& party : parties_->all()) {
        const RunId to = weigh(party.entities, party.clients, party.decider);
        if (to != RunId::none && (!party.clients.empty() || moves.size() < max_moves)) {
            moves.push_back({to, party});
        }
    }
    for (const entt::entity entity : context.registry().view<Replicated>(entt::exclude<Ghost>)) {
        if (count_if_at_home(entity)) [[likely]] {
            continue;
        }
        const RunId to = parties_->is_alone(entity) ? weigh({&entity, 1}, {}, entity) : RunId::none;
        if (to != RunId::none && moves.size() < max_moves) {
            moves.push_back({to, {{entity}, {}, entity}});
        }
    }
    for (std::uint32_t cell = 0; cell < cell_loads_.size(); ++cell) {
        if (cell_loads_[cell] > 0) {
            loads.emplace_back(CellId{cell}, cell_loads_[cell]);
        }
    }
}

bool Survey::count_if_at_home(entt::entity entity) {
    const std::optional<CellId> cell =
        parties_->is_unattached(entity) ? locator_->spot_of(entity).cell : std::nullopt;
    if (!cell || !cells_->is_own(*cell)) {
        return false;
    }
    ++entities;
    ++cell_loads_[to_number(*cell)];
    return true;
}

RunId Survey::weigh(std::span<const entt::entity> members, std::span<const ClientId> clients,
                    entt::entity decider) {
    const Spot spot =
        decider != entt::null ? locator_->spot_of(locator_->root_of(decider)) : Spot{};
    entities += members.size();
    if (spot.cell) {
        cell_loads_[to_number(*spot.cell)] += members.size() + client_load * clients.size();
    }
    const RunId begun =
        clients.empty() ? RunId::none : travellers_->redirects.destination(clients.front());
    RunId to = drawn_to(members, clients);
    if (to == RunId::none && !spot.cell) {
        to = heir_.value_or(RunId::none);
    } else if (to == RunId::none && !cells_->is_own(*spot.cell)) {
        to = (*cells_)[*spot.cell].owner;
        if (!heir_ && begun == RunId::none && spot.position &&
            cells_->owns_any_near(*spot.position, context_.settings.hysteresis)) {
            return RunId::none;
        }
    }
    // A player who is quicker through a cell than a connection is made would otherwise never go.
    to = to != RunId::none && context_.is_open(begun) ? begun : to;
    const auto must_stay = [&](entt::entity member) {
        return (!heir_ && context_.registry().all_of<Pinned>(member)) ||
               travellers_->residents.has_just_left(context_.host.entities.owner_of(member));
    };
    return to != RunId::none && context_.is_open(to) && std::ranges::none_of(members, must_stay)
               ? to
               : RunId::none;
}

RunId Survey::source_of(entt::entity ghost) const {
    const GhostTable::Entry* entry = ghosts_->find(ghost);
    // While the ghost is on its way here, or nobody speaks of it, the party waits.
    return entry == nullptr          ? RunId::none
           : entry->state != nullptr ? entry->source
                                     : context_.self();
}

RunId Survey::drawn_to(std::span<const entt::entity> members,
                       std::span<const ClientId> clients) const {
    for (const entt::entity member : members) {
        const entt::entity leader = locator_->leader_of(member);
        // A leader that one of the clients owns is coming here.
        if (const RunId source = leader != entt::null ? source_of(leader) : RunId::none;
            source != RunId::none &&
            std::ranges::count(clients, parties_->client_of(leader)) == 0) {
            return source;
        }
        const AbsentOwners& owners = travellers_->absent_owners;
        if (const RunId home = clients.empty() && !owners.empty()
                                   ? owners.server_of(parties_->client_of(member))
                                   : RunId::none;
            home != RunId::none) {
            return home;
        }
    }
    return RunId::none;
}

/// Every server has ghosts up to `ghost_distance` beyond its cells. A client that sees further out
/// needs more.
void Survey::watch() {
    const float distance = context_.settings.ghost_distance;
    const auto add = [&](CellId cell) {
        if (!cells_->is_own(cell)) {
            watched.insert(cell);
        }
    };
    for (const auto [entity, viewpoint] : context_.registry().storage<Viewpoint>().each()) {
        if (context_.host.sessions.find_resident(viewpoint.client) == nullptr) {
            continue;
        }
        const Spot spot = locator_->spot_of(entity);
        if (spot.position &&
            (viewpoint.radius > distance ||
             !cells_->owns_any_near(*spot.position, distance - viewpoint.radius))) {
            cells_->each_near(*spot.position, std::max(viewpoint.radius - distance, 0.0F), add);
        }
    }
    const interest::RoomTable& rooms = context_.host.scopes.interest().book().rooms();
    for (const server::Session* session : context_.host.sessions.all()) {
        for (const RoomId room :
             session->is_resident ? rooms.rooms_of(session->viewer) : std::span<const RoomId>{}) {
            if (const std::optional<CellId> cell = cells_->of_room(room)) {
                add(*cell);
            }
        }
    }
}

} // namespace entangle::mesh
