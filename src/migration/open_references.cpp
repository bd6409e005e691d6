#include "migration/open_references.hpp"

namespace entangle::migration {
namespace {

/// The component's references, in order; none if the game has set any since the adoption.
std::vector<entt::entity*> untouched(const detail::ServerHost& host, entt::entity holder,
                                     const OpenReferences::Fields& fields) {
    const world::Column column{host.entities.registry(), *fields.type};
    std::vector<entt::entity*> places = places_in(*fields.type, column.find(holder));
    // The library too replaces handles, but only those that are dead.
    const auto is_as_set = [&](const entt::entity* place, entt::entity held) {
        return *place == held || (held != entt::null && !host.entities.registry().valid(held));
    };
    places.resize(std::ranges::equal(places, fields.held, is_as_set) ? places.size() : 0);
    return places;
}

/// Returns whether the component is done with.
bool close(const detail::ServerHost& host, entt::entity holder, OpenReferences::Fields& fields) {
    const auto has_come = [&](const Named& named) { return find_here(host, named) != entt::null; };
    if (std::ranges::none_of(fields.awaited, has_come)) {
        return false;
    }
    const std::vector<entt::entity*> places = untouched(host, holder, fields);
    for (std::size_t index = 0; index < places.size(); ++index) {
        if (has_come(fields.awaited[index])) {
            *places[index] = fields.held[index] =
                find_here(host, std::exchange(fields.awaited[index], {}));
        }
    }
    return places.empty() ||
           std::ranges::all_of(fields.awaited, [](const Named& named) { return !named.ref; });
}

void list_as_waiting(detail::ServerHost& host, entt::entity holder, const OpenReferences& open) {
    for (const OpenReferences::Fields& fields : open.components) {
        for (const Named& named : fields.awaited) {
            if (named.ref) {
                host.open_references.add(named.ref.id, entt::to_integral(holder));
            }
        }
    }
}

void reopen(detail::ServerHost& host, entt::entity holder, const world::Column& column,
            const entt::sparse_set& ghosts) {
    AwaitedByPlace awaited = awaited_by(host, holder, column.type());
    OpenReferences::Fields fields{&column.type()};
    for (entt::entity* place : places_in(column.type(), column.find(holder))) {
        if (*place != entt::null && ghosts.contains(*place)) {
            awaited[place] = {host.entities.ref(*place), lineage_of(host, *place)};
            *place = entt::null;
        }
        fields.held.push_back(*place);
        fields.awaited.push_back(awaited[place]);
    }
    auto& open = host.entities.registry().get_or_emplace<OpenReferences>(holder);
    std::erase_if(open.components, [&](const auto& each) { return each.type == fields.type; });
    open.components.push_back(std::move(fields));
    list_as_waiting(host, holder, open);
}

} // namespace

entt::entity find_here(const detail::ServerHost& host, const Named& named) {
    const entt::entity entity = host.entities.directory().find(named.ref.id).entity;
    return entity != entt::null && Origin{host.lifecycle.run_of(entity)} == named.lineage.origin
               ? entity
               : entt::null;
}

std::vector<entt::entity*> places_in(const schema::Type& type, std::byte* object) {
    std::vector<entt::entity*> places;
    if (object != nullptr) {
        world::each_reference(
            type.root, object, [&](entt::entity& place) { places.push_back(&place); },
            world::Keys::skip);
    }
    return places;
}

AwaitedByPlace awaited_by(const detail::ServerHost& host, entt::entity holder,
                          const schema::Type& type) {
    const auto* open = std::as_const(host.entities.registry()).try_get<OpenReferences>(holder);
    if (open == nullptr) {
        return {};
    }
    const auto fields = std::ranges::find(open->components, &type, &OpenReferences::Fields::type);
    AwaitedByPlace awaited;
    if (fields != open->components.end()) {
        for (std::size_t index = 0; const entt::entity* place : untouched(host, holder, *fields)) {
            awaited.emplace(place, fields->awaited[index++]);
        }
    }
    return awaited;
}

void leave_open(detail::ServerHost& host, entt::entity holder, const OpenReferences& open) {
    host.entities.put(holder, open);
    list_as_waiting(host, holder, open);
}

void open_references_to(detail::ServerHost& host, const entt::sparse_set& ghosts) {
    entt::registry& registry = host.entities.registry();
    std::vector<entt::entity> holders;
    for (const auto* types :
         {&host.entities.catalog().components, &host.entities.catalog().saved}) {
        for (const schema::Type& type : *types) {
            if (!type.root.has_references() || type.refines) {
                continue;
            }
            const world::Column column{registry, type};
            const world::ReferenceIndex& index =
                host.entities.references().index_of(column.storage());
            holders.clear();
            for (const entt::entity ghost : ghosts) {
                index.list_holders(ghost, holders);
            }
            for (const entt::entity holder : holders) {
                if (!registry.all_of<Ghost>(holder)) {
                    reopen(host, holder, column, ghosts);
                }
            }
        }
    }
}

void close_references(detail::ServerHost& host, std::span<const NetId> arrived) {
    auto& all_open = host.entities.registry().storage<OpenReferences>();
    entt::dense_set<entt::entity> holders;
    for (const NetId id : arrived) {
        host.open_references.each(id, [&](world::WaitList::Key key) {
            if (const auto holder = static_cast<entt::entity>(key); all_open.contains(holder)) {
                holders.insert(holder);
            }
        });
    }
    for (const entt::entity holder : holders) {
        std::vector<OpenReferences::Fields>& components = all_open.get(holder).components;
        for (auto fields = components.begin(); fields != components.end();) {
            fields = close(host, holder, *fields) ? components.erase(fields) : fields + 1;
        }
        if (components.empty()) {
            all_open.remove(holder);
        }
    }
    host.open_references.renew_if_stale(all_open.size(), [&] {
        for (const auto [holder, open] : all_open.each()) {
            list_as_waiting(host, holder, open);
        }
    });
}

} // namespace entangle::migration
