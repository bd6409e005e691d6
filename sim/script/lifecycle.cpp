// Begins and ends the lives of entities.

#include "oracle/visibility.hpp"
#include "script/operations.hpp"

namespace sim {
namespace {

using entangle::Replicated;

bool is_full(Fixture& fixture) {
    return fixture.registry.storage<Scripted>().size() >= fixture.plan.max_entities;
}

bool spawn_prefab(Fixture& fixture) {
    if (is_full(fixture)) {
        return false;
    }
    fixture.server.spawn_prefab([&fixture](entangle::Prefab& prefab) {
        const Position place{random_place(fixture.random)};
        const entt::entity hull = prefab.add(Kind::prop, place);
        const entt::entity turret =
            prefab.add(Kind::statue, place, entangle::Parent{hull}, Link{hull});
        const entt::entity log =
            prefab.add(Kind::placeless, entangle::Group{hull}, Tether{{hull, turret}});
        fixture.registry.emplace<Link>(hull, log);
        for (const entt::entity part : {hull, turret, log}) {
            add_random_components(fixture, {fixture.registry, part});
        }
    });
    return true;
}

bool spawn_and_cancel(Fixture& fixture) {
    const auto spawned = fixture.server.spawn(Kind::placeless);
    require(spawned, "Server::spawn");
    fixture.server.despawn(*spawned);
    return true;
}

bool mark_new_entity(Fixture& fixture) {
    if (is_full(fixture)) {
        return false;
    }
    const entt::handle entity{fixture.registry, fixture.registry.create()};
    entity.emplace<Scripted>();
    add_random_components(fixture, entity);
    entity.emplace<Replicated>();
    return true;
}

bool unmark(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    return entity && !entity.all_of<Flight>() && entity.remove<Replicated>() != 0;
}

bool mark_again(Fixture& fixture) {
    const entt::entity entity =
        fixture.registry.view<Scripted>(entt::exclude<Replicated, entangle::Despawning>).front();
    if (entity != entt::null) {
        fixture.trace("  picks entity {}", name(identity_of(fixture.registry, entity)));
        fixture.registry.emplace<Replicated>(entity);
    }
    return entity != entt::null;
}

/// A pool ends one life of an entity and begins the next in the same tick.
bool reuse_pooled(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (!entity || entity.remove<Replicated>() == 0) {
        return false;
    }
    add_random_components(fixture, entity);
    entity.emplace<Replicated>();
    return true;
}

bool despawn(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (!entity || !is_replicated(fixture.registry, entity)) {
        return false;
    }
    if (fixture.step != nullptr) {
        fixture.step->despawn(entity);
    } else {
        fixture.server.despawn(entity.entity());
    }
    return true;
}

bool destroy(Fixture& fixture) {
    entt::handle entity = pick_entity(fixture);
    if (!entity) {
        return false;
    }
    fixture.history.note_destroyed(fixture.server.ref(entity));
    entity.destroy();
    return true;
}

/// Hands an entity and its dependants to a second server, which hands them back.
bool begin_migration(Fixture& fixture) {
    const entt::entity chosen = pick_entity(fixture).entity();
    if (!fixture.server.ref(chosen) || fixture.registry.all_of<Flight>(chosen)) {
        return false;
    }
    const auto outgoing = fixture.server.export_entities(std::span{&chosen, 1});
    if (!outgoing && outgoing.error().message.find("outside its range") != std::string::npos) {
        return false;
    }
    require(outgoing, "Server::export_entities");
    const entangle::NetId far_ids{std::uint64_t{1} << 62U};
    entangle::testing::Harness other_server{fixture.schema,
                                            {.server = {.first_id = far_ids, .on_warning = {}}}};
    const auto adopted = other_server.server.adopt(*outgoing);
    require(adopted, "Server::adopt");
    // The script must leave movers alone, even as another's children.
    if (!other_server.server.entities(Kind::mover).empty()) {
        return false;
    }
    const auto returning = other_server.server.export_entities(*adopted);
    require(returning, "Server::export_entities");

    Migration migration{fixture.server.tick() + fixture.random.one_of({0, 0, 1, 3, 20}),
                        *returning};
    const std::vector<entt::entity> leaving = fixture.server.family(std::span{&chosen, 1}).value();
    for (const entt::entity entity : leaving) {
        auto& [ref, state] = migration.departed[fixture.server.ref(entity).id];
        ref = fixture.server.ref(entity);
        read_state(fixture.server, entity, state);
        fixture.history.note_destroyed(ref);
    }
    fixture.registry.destroy(leaving.begin(), leaving.end());
    fixture.migrations.push_back(std::move(migration));
    return true;
}

void check_returned(const Fixture& fixture, const Migration& migration, entt::entity entity) {
    const NetRef ref = fixture.server.ref(entity);
    const auto departure = migration.departed.find(ref.id);
    if (departure == migration.departed.end() || ref.epoch <= departure->second.first.epoch) {
        fail(promise::state, "adopted entity {} is not a later life of one that was exported",
             name(ref));
    }
    State state;
    read_state(fixture.server, entity, state);
    for (std::size_t part = 0; part < state.size(); ++part) {
        const Value& before = departure->second.second[part];
        // Owners mean nothing to another server, and few archetypes list an origin.
        const bool travels = part != part_of<entangle::Owner> && part != part_of<Origin>;
        if (travels && (state[part].present != before.present ||
                        !number_mismatch(before, state[part]).empty())) {
            fail(promise::state, "adopted entity {} came back with another {}. {}", name(ref),
                 part_name(part), number_mismatch(before, state[part]));
        }
    }
}

} // namespace

bool spawn_entity(Fixture& fixture) {
    if (is_full(fixture)) {
        return false;
    }
    const Kind kind =
        fixture.random.one_of({Kind::pawn, Kind::prop, Kind::prop, Kind::statue, Kind::placeless});
    const Position place{random_place(fixture.random)};
    const auto spawned =
        kind == Kind::placeless ? fixture.server.spawn(kind) : fixture.server.spawn(kind, place);
    require(spawned, "Server::spawn");
    fixture.trace("  makes entity {} of archetype {}", name(*spawned), number(kind));
    if (fixture.step == nullptr && fixture.random.chance(0.8)) {
        fixture.server.commit_spawns();
        add_random_components(fixture, {fixture.registry, fixture.server.resolve(*spawned)});
    }
    return true;
}

void spawn_pawn(Fixture& fixture, ClientId client) {
    const Position place{random_place(fixture.random)};
    const entangle::Viewpoint view{client, fixture.random.one_of({25.F, 50.F, 200.F})};
    const Secret secret{number(client), marked_text(fixture, longest_label)};
    const Rumour rumour{number(client), marked_text(fixture, longest_label)};
    Turret turret;
    if (fixture.step == nullptr && fixture.random.chance(0.3)) {
        const auto made = fixture.server.spawn_now(Kind::placeless, entangle::Owner{client});
        require(made, "Server::spawn_now");
        turret.entity = *made;
    }
    const auto spawned = fixture.server.spawn(Kind::pawn, place, entangle::Owner{client}, view,
                                              secret, rumour, turret);
    require(spawned, "Server::spawn");
    fixture.trace("pawn {} for client {}", name(*spawned), number(client));
}

void end_migrations(Fixture& fixture, Tick due) {
    std::erase_if(fixture.migrations, [&](const Migration& migration) {
        if (migration.arrival > due) {
            return false;
        }
        const auto adopted = [&] {
            const Meddler::Scope meddling{fixture, due == fixture.server.tick()};
            return fixture.server.adopt(migration.exported);
        }();
        require(adopted, "Server::adopt");
        for (const entt::entity entity : *adopted) {
            fixture.trace("adopted {}", name(fixture.server.ref(entity)));
            check_returned(fixture, migration, entity);
            fixture.registry.emplace_or_replace<Scripted>(entity);
        }
        return true;
    });
}

std::vector<Operation> lifecycle_operations() {
    return {{"spawn", 60, spawn_entity},
            {"spawn prefab", 10, spawn_prefab},
            {"spawn and cancel", 3, spawn_and_cancel},
            {"mark", 15, mark_new_entity},
            {"unmark", 8, unmark},
            {"mark again", 15, mark_again},
            {"reuse pooled", 10, reuse_pooled},
            {"despawn", 25, despawn},
            {"destroy", 15, destroy},
            {"export and adopt", 3, begin_migration, false}};
}

} // namespace sim
