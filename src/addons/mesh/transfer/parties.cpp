#include "addons/mesh/transfer/parties.hpp"

namespace entangle::mesh {

void Parties::update() {
    ending_ = context_.host.lifecycle.queued_despawns();
    attached_.clear();
    links_.clear();
    anchors_.clear();
    places_.clear();
    count_ = 0;
    entt::registry& registry = context_.registry();
    for (const auto [child, parent] : registry.storage<Parent>().each()) {
        join(child, parent.entity);
    }
    for (const auto [member, group] : registry.storage<Group>().each()) {
        join(member, group.leader);
    }
    for (const entt::entity entity : registry.view<Viewpoint>(entt::exclude<Ghost>)) {
        bind(entity);
    }
    for (const entt::entity entity : registry.view<Owner>(entt::exclude<Ghost, Viewpoint>)) {
        bind(entity);
    }
    collect();
}

bool Parties::is_here(entt::entity entity) const {
    return entity != entt::null && !locator_->is_ghost(entity) && !ending_.contains(entity) &&
           context_.host.entities.ref(entity) && !context_.host.entities.is_ending(entity);
}

ClientId Parties::client_of(entt::entity entity) const {
    const detail::ServerHost& host = context_.host;
    if (const auto* viewpoint = std::as_const(context_.registry()).try_get<Viewpoint>(entity)) {
        return viewpoint->client;
    }
    const ClientId owner = host.entities.owner_of(entity);
    if (owner == ClientId::none) {
        return owner;
    }
    const server::EntityIndex index = host.history.index_of(entity);
    const bool is_bound = (index != server::none && host.history.row(index).layout->predicted) ||
                          std::ranges::count(host.inputs.driven_by(owner), entity) > 0 ||
                          !locator_->spot_of(locator_->root_of(entity)).cell;
    return is_bound ? owner : ClientId::none;
}

entt::entity Parties::find(entt::entity entity) {
    for (links_.try_emplace(entity, entity); links_[entity] != entity;) {
        entity = links_[entity] = links_[links_[entity]];
    }
    return entity;
}

void Parties::attach(entt::entity entity) {
    if (context_.registry().valid(entity) && !attached_.contains(entity)) {
        attached_.push(entity);
    }
}

void Parties::join(entt::entity one, entt::entity other) {
    attach(one);
    attach(other);
    if (is_here(one) && is_here(other) && !locator_->is_singleton(one) &&
        !locator_->is_singleton(other)) {
        const entt::entity root = find(other);
        const entt::entity joined = find(one);
        links_[joined] = root;
    }
}

void Parties::bind(entt::entity entity) {
    attach(entity);
    const server::Session* session =
        may_go(entity) ? context_.host.sessions.find_resident(client_of(entity)) : nullptr;
    if (session == nullptr || !session->has_joined()) {
        return;
    }
    const int rank = !locator_->spot_of(locator_->root_of(entity)).cell ? 2
                     : context_.registry().all_of<Viewpoint>(entity)    ? 0
                                                                        : 1;
    auto& [best, anchor] = anchors_.try_emplace(session->id(), rank, entity).first->second;
    entity == anchor ? static_cast<void>(find(entity)) : join(entity, anchor);
    const world::EntityTable& entities = context_.host.entities;
    if (std::pair{rank, entities.ref(entity).id} < std::pair{best, entities.ref(anchor).id}) {
        best = rank;
        anchor = entity;
    }
}

Party& Parties::add() {
    Party& party = count_ < parties_.size() ? parties_[count_] : parties_.emplace_back();
    ++count_;
    party.entities.clear();
    party.clients.clear();
    party.decider = entt::null;
    return party;
}

void Parties::collect() {
    const world::EntityTable& entities = context_.host.entities;
    const auto party_of = [&](entt::entity entity) -> Party& {
        const auto [place, is_new] = places_.try_emplace(find(entity), count_);
        return is_new ? add() : parties_[place->second];
    };
    for (const auto& [client, anchor] : anchors_) {
        Party& party = party_of(anchor.second);
        party.decider = party.clients.empty() ? anchor.second : party.decider;
        party.clients.push_back(client);
    }
    // `find` adds no link for an entity that has one.
    for (const auto& [entity, link] : links_) {
        if (!entities.shared_ref(entity)) {
            continue;
        }
        Party& party = party_of(entity);
        party.entities.push_back(entity);
        // The same on every server, or the party would go back and forth.
        if (party.clients.empty() && (party.decider == entt::null ||
                                      entities.ref(entity).id < entities.ref(party.decider).id)) {
            party.decider = entity;
        }
    }
    for (const ClientId client : context_.host.sessions.clients()) {
        if (!anchors_.contains(client)) {
            add().clients.push_back(client);
        }
    }
}

} // namespace entangle::mesh
