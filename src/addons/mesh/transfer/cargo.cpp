#include "addons/mesh/transfer/cargo.hpp"

#include "migration/arrival.hpp"

namespace entangle::mesh {
namespace {

using migration::Archive;

/// By id: each saved entity's group's leader, or else its parent.
entt::dense_map<NetId, NetRef> leaders_in(const Archive& archive) {
    entt::dense_map<NetId, NetRef> leaders;
    const auto read = [&](const std::vector<migration::SavedColumn>& columns, entt::id_type type) {
        for (const migration::SavedColumn& column : columns) {
            if (column.type->value->type != type) {
                continue;
            }
            column.each([&](std::uint32_t holder, const schema::Value& value) {
                leaders[archive.entities[holder].ref.id] = value.refs.front();
                return true;
            });
        }
    };
    read(archive.components, entt::type_hash<Parent>::value());
    read(archive.rules, entt::type_hash<Group>::value());
    return leaders;
}

bool follows_replicated(NetRef ref, const entt::dense_map<NetId, NetRef>& leaders) {
    for (std::size_t depth = 0; depth < leaders.size() && world::is_local(ref); ++depth) {
        const auto found = leaders.find(ref.id);
        ref = found != leaders.end() ? found->second : NetRef{};
    }
    return ref && !world::is_local(ref);
}

Result<> plan_arrival(const Context& context, GhostTable& ghosts, const Archive& archive,
                      migration::Arrival& arrival) {
    for (const auto& [here, place] : arrival.find_singletons()) {
        arrival.skipped.emplace(place, here);
    }
    const entt::dense_map<NetId, NetRef> leaders =
        archive.world ? leaders_in(archive) : entt::dense_map<NetId, NetRef>{};
    for (std::size_t place = 0; place < archive.entities.size(); ++place) {
        const NetRef ref = archive.entities[place].ref;
        if (world::is_local(ref) ? archive.world && !follows_replicated(ref, leaders)
                                 : to_number(ref.id) < first_leased_id) {
            arrival.skipped.emplace(place, entt::null);
        }
        if (world::is_local(ref) || arrival.skipped.contains(place)) {
            continue;
        }
        arrival.refs[place] = ref;
        const auto [here, epoch] = context.host.entities.directory().find(ref.id);
        if (here != entt::null && ghosts.find(here) == nullptr) {
            return Error{Cause::not_permitted, arrival.name_of(place) + " is here already"};
        }
        if (here != entt::null && epoch == ref.epoch) {
            arrival.promoted.emplace(place, here);
        } else {
            ghosts.remove(here);
        }
    }
    return {};
}

void tie(const world::EntityTable& entities, entt::entity entity, const Ties& ties) {
    if (ties.owner == ClientId::none) {
        entities.registry().storage<Owner>().remove(entity);
    } else if (entities.owner_of(entity) != ties.owner) {
        entities.put(entity, Owner{ties.owner});
    }
    if (ties.viewpoint.client == ClientId::none) {
        entities.registry().storage<Viewpoint>().remove(entity);
    } else {
        entities.put(entity, ties.viewpoint);
    }
    entities.set_tag<Pinned>(entity, ties.is_pinned);
}

} // namespace

entt::dense_map<NetId, Ties> ties_of(const Context& context, const entt::sparse_set* entities) {
    entt::registry& registry = context.registry();
    entt::dense_map<NetId, Ties> ties;
    const auto note = [&](entt::entity entity) {
        const NetRef ref = context.host.entities.shared_ref(entity);
        if (ref && !registry.all_of<Ghost>(entity) &&
            registry.any_of<Owner, Viewpoint, Pinned>(entity)) {
            const auto* viewpoint = registry.try_get<Viewpoint>(entity);
            ties[ref.id] = {context.host.entities.owner_of(entity),
                            viewpoint != nullptr ? *viewpoint : Viewpoint{},
                            registry.all_of<Pinned>(entity)};
        }
    };
    if (entities != nullptr) {
        std::ranges::for_each(*entities, note);
        return ties;
    }
    ties.reserve(registry.storage<Owner>().size());
    std::ranges::for_each(registry.view<Owner>(), note);
    std::ranges::for_each(registry.view<Viewpoint>(entt::exclude<Owner>), note);
    std::ranges::for_each(registry.view<Pinned>(entt::exclude<Owner, Viewpoint>), note);
    return ties;
}

Result<std::vector<entt::entity>> unload(const Context& context, GhostTable& ghosts,
                                         const Cargo& cargo) {
    if (cargo.archive.empty()) {
        return std::vector<entt::entity>{};
    }
    mapping::LossList losses;
    const Result<Archive> archive =
        migration::open_archive(context.host, cargo.archive, {.max_bytes = SIZE_MAX / 2}, losses);
    if (!archive) {
        return archive.error();
    }
    if (losses.total() > 0) {
        context.warn("has lost something of another patch: " + mapping::summarise(losses.met()));
    }
    migration::Arrival arrival{context.host, *archive, losses};
    if (Result<> planned = plan_arrival(context, ghosts, *archive, arrival); !planned) {
        return planned.error();
    }
    Result<std::vector<entt::entity>> arrived = arrival.perform();
    for (const entt::entity entity : arrived ? std::span{*arrived} : std::span<entt::entity>{}) {
        if (const NetRef ref = context.host.entities.shared_ref(entity)) {
            const auto found = cargo.ties.find(ref.id);
            tie(context.host.entities, entity, found != cargo.ties.end() ? found->second : Ties{});
            ghosts.arrived(entity);
        }
    }
    return arrived;
}

} // namespace entangle::mesh
