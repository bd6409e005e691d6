#include "migration/open_references.hpp"

namespace entangle::migration {
namespace {

/// Returns whether the component is done with.
bool close(const detail::ServerHost& host, entt::entity holder, OpenReferences::Fields& fields) {
    const auto has_come = [&](Named named) { return find_here(host, named) != entt::null; };
    if (std::ranges::none_of(fields.awaited, has_come)) {
        return false;
    }
    std::vector<entt::entity*> places;
    if (std::byte* object = host.entities.column(*fields.type).find(holder)) {
        world::each_reference(fields.type->root, object,
                              [&](entt::entity& place) { places.push_back(&place); });
    }
    // The library too replaces handles, but only those that are dead.
    const auto is_as_set = [&](const entt::entity* place, entt::entity held) {
        return *place == held || (held != entt::null && !host.entities.registry().valid(held));
    };
    if (!std::ranges::equal(places, fields.held, is_as_set)) {
        return true;
    }
    for (std::size_t index = 0; index < places.size(); ++index) {
        if (has_come(fields.awaited[index])) {
            *places[index] = fields.held[index] =
                find_here(host, std::exchange(fields.awaited[index], {}));
        }
    }
    return std::ranges::all_of(fields.awaited,
                               [](Named named) { return named.id == NetId::invalid; });
}

} // namespace

entt::entity find_here(const detail::ServerHost& host, Named named) {
    const entt::entity entity = host.entities.directory().find(named.id).entity;
    return entity != entt::null && origin_of(host, entity) == named.origin ? entity : entt::null;
}

void close_references(const detail::ServerHost& host) {
    entt::registry& registry = host.entities.registry();
    for (auto [holder, open] : registry.view<OpenReferences>().each()) {
        std::vector<OpenReferences::Fields>& components = open.components;
        for (auto fields = components.begin(); fields != components.end();) {
            fields = close(host, holder, *fields) ? components.erase(fields) : fields + 1;
        }
        if (components.empty()) {
            registry.remove<OpenReferences>(holder);
        }
    }
}

} // namespace entangle::migration
