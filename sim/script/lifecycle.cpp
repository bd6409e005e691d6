// Begins and ends the lives of entities.

#include "oracle/visibility.hpp"
#include "script/operations.hpp"

namespace sim {
namespace {

using entangle::Replicated;

bool is_full(Stage& stage) {
    return stage.registry.storage<Scripted>().size() >= stage.plan.population;
}

bool spawn_prefab(Stage& stage) {
    if (is_full(stage)) {
        return false;
    }
    stage.server.spawn_prefab([&stage](entangle::Prefab& prefab) {
        const Position place{random_place(stage.dice)};
        const entt::entity hull = prefab.add(Kind::prop, place);
        const entt::entity turret =
            prefab.add(Kind::statue, place, entangle::Parent{hull}, Link{hull});
        const entt::entity log =
            prefab.add(Kind::ledger, entangle::Group{hull}, Tether{{hull, turret}});
        stage.registry.emplace<Link>(hull, log);
        for (const entt::entity part : {hull, turret, log}) {
            furnish(stage, {stage.registry, part});
        }
    });
    return true;
}

bool spawn_and_cancel(Stage& stage) {
    const auto spawned = stage.server.spawn(Kind::ledger);
    require(spawned, "Server::spawn");
    stage.server.despawn(*spawned);
    return true;
}

bool mark_new_entity(Stage& stage) {
    if (is_full(stage)) {
        return false;
    }
    const entt::handle entity{stage.registry, stage.registry.create()};
    entity.emplace<Scripted>();
    furnish(stage, entity);
    entity.emplace<Replicated>();
    return true;
}

bool unmark(Stage& stage) {
    const entt::handle entity = pick_entity(stage);
    return entity && !entity.all_of<Flight>() && entity.remove<Replicated>() != 0;
}

bool mark_again(Stage& stage) {
    const entt::entity entity =
        stage.registry.view<Scripted>(entt::exclude<Replicated, entangle::Despawning>).front();
    if (entity != entt::null) {
        stage.trace("  picks entity {}", name(identity_of(stage.registry, entity)));
        stage.registry.emplace<Replicated>(entity);
    }
    return entity != entt::null;
}

/// A pool ends one life of an entity and begins the next in the same tick.
bool reuse_pooled(Stage& stage) {
    const entt::handle entity = pick_entity(stage);
    if (!entity || entity.remove<Replicated>() == 0) {
        return false;
    }
    furnish(stage, entity);
    entity.emplace<Replicated>();
    return true;
}

bool despawn(Stage& stage) {
    const entt::handle entity = pick_entity(stage);
    if (!entity || !is_replicated(stage.registry, entity)) {
        return false;
    }
    if (stage.step != nullptr) {
        stage.step->despawn(entity);
    } else {
        stage.server.despawn(entity.entity());
    }
    return true;
}

bool destroy(Stage& stage) {
    entt::handle entity = pick_entity(stage);
    if (!entity) {
        return false;
    }
    entity.destroy();
    return true;
}

/// Hands an entity and its dependants to a second server, which hands them back.
bool begin_voyage(Stage& stage) {
    const entt::entity chosen = pick_entity(stage).entity();
    if (!stage.server.ref(chosen) || stage.registry.all_of<Flight>(chosen)) {
        return false;
    }
    const auto outward = stage.server.export_entities(std::span{&chosen, 1});
    if (!outward && outward.error().message.find("outside its range") != std::string::npos) {
        return false;
    }
    require(outward, "Server::export_entities");
    const entangle::NetId far_ids{std::uint64_t{1} << 62U};
    entangle::testing::Harness abroad{stage.schema, {.server = {.first_id = far_ids}}};
    const auto guests = abroad.server.adopt(*outward);
    require(guests, "Server::adopt");
    const auto homeward = abroad.server.export_entities(*guests);
    require(homeward, "Server::export_entities");

    Voyage voyage{stage.server.tick() + stage.dice.one_of({0, 0, 1, 3, 20}), *homeward};
    std::vector<entt::entity> leaving;
    for (const auto [entity, identity] : stage.registry.view<entangle::Identity>().each()) {
        for (const entt::entity guest : *guests) {
            if (abroad.server.ref(guest).id == identity.ref.id) {
                auto& [ref, state] = voyage.travellers[identity.ref.id];
                ref = identity.ref;
                read_state(stage.server, entity, state);
                leaving.push_back(entity);
            }
        }
    }
    stage.registry.destroy(leaving.begin(), leaving.end());
    stage.voyages.push_back(std::move(voyage));
    return true;
}

void check_homecoming(const Stage& stage, const Voyage& voyage, entt::entity entity) {
    const NetRef ref = stage.server.ref(entity);
    const auto traveller = voyage.travellers.find(ref.id);
    if (traveller == voyage.travellers.end() || ref.epoch <= traveller->second.first.epoch) {
        fail("adopted entity {} is not a later life of one that was exported", name(ref));
    }
    State state;
    read_state(stage.server, entity, state);
    for (std::size_t part = 0; part < state.size(); ++part) {
        const Value& before = traveller->second.second[part];
        // Owners mean nothing to another server, and few archetypes list an origin.
        const bool travels = part != part_of<entangle::Owner> && part != part_of<Origin>;
        if (travels && (state[part].present != before.present ||
                        !number_mismatch(before, state[part]).empty())) {
            fail("adopted entity {} came back with another {}", name(ref), part_name(part));
        }
    }
}

} // namespace

bool spawn_entity(Stage& stage) {
    if (is_full(stage)) {
        return false;
    }
    const Kind kind =
        stage.dice.one_of({Kind::pawn, Kind::prop, Kind::prop, Kind::statue, Kind::ledger});
    const Position place{random_place(stage.dice)};
    const auto spawned =
        kind == Kind::ledger ? stage.server.spawn(kind) : stage.server.spawn(kind, place);
    require(spawned, "Server::spawn");
    stage.trace("  makes entity {} of archetype {}", name(*spawned), number(kind));
    if (stage.step == nullptr && stage.dice.chance(0.8)) {
        stage.server.commit_spawns();
        furnish(stage, {stage.registry, stage.server.resolve(*spawned)});
    }
    return true;
}

void spawn_pawn(Stage& stage, ClientId client) {
    const Position place{random_place(stage.dice)};
    const entangle::Viewpoint view{client, stage.dice.one_of({25.F, 50.F, 200.F})};
    const auto spawned = stage.server.spawn(Kind::pawn, place, entangle::Owner{client}, view,
                                            Secret{number(client)}, Rumour{number(client)});
    require(spawned, "Server::spawn");
    stage.trace("pawn {} for client {}", name(*spawned), number(client));
}

void end_voyages(Stage& stage, Tick due) {
    std::erase_if(stage.voyages, [&](const Voyage& voyage) {
        if (voyage.arrival > due) {
            return false;
        }
        const auto adopted = stage.server.adopt(voyage.exported);
        require(adopted, "Server::adopt");
        for (const entt::entity entity : *adopted) {
            stage.trace("adopted {}", name(stage.server.ref(entity)));
            check_homecoming(stage, voyage, entity);
            stage.registry.emplace_or_replace<Scripted>(entity);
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
            {"export and adopt", 3, begin_voyage, false}};
}

} // namespace sim
