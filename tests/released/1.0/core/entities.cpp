// Identity, spawning, references, ownership and moving between servers.
#include "../support/game.hpp"

#include <entangle/client.hpp>
#include <entangle/components.hpp>
#include <entangle/events.hpp>
#include <entangle/server.hpp>
#include <entangle/step.hpp>
#include <entangle/world.hpp>

#include <array>

namespace released {
namespace {

TEST(an_entity_is_spawned_changed_and_despawned) {
    Match game{{.first_id = NetId{500}, .last_id = NetId{900}, .start_tick = Tick{1000}}};
    World& world = game.server;
    CHECK(world.tick() == Tick{1000} && &world.registry() == &game.registry);
    Player& player = game.join();
    const Journal& journal = game.journal_of(player);
    const NetRef ref = world.spawn(Kind::note, Health{7}).value();
    CHECK(ref.id >= NetId{500} && ref.id <= NetId{900} && ref.epoch == Epoch::first);
    CHECK(world.resolve(ref) == entt::null);
    game.settle();

    const entt::entity note = world.resolve(ref);
    const entt::entity copy = player.client.resolve(ref);
    CHECK(world.ref(note) == ref && world.entities(Kind::note).contains(note));
    CHECK(game.registry.all_of<Authority, Active, Replicated>(note));
    CHECK(player.registry.all_of<SimulatedProxy>(copy) && !player.registry.all_of<Active>(copy));
    const Identity identity = game.registry.get<Identity>(note);
    CHECK(identity.ref == ref && identity.archetype == ArchetypeId{Kind::note});
    CHECK(identity.born >= Tick{1000} && identity.born < world.tick());
    CHECK(journal.last(Event::Kind::spawned).entity == copy);
    CHECK(player.client.shown<Health>(copy)->points == 7);

    game.registry.get<Health>(note).points = 8;
    game.registry.emplace<Target>(note, note);
    game.settle();
    CHECK(player.registry.get<Health>(copy).points == 8);
    CHECK(player.registry.get<Target>(copy).entity == copy);
    CHECK(journal.last(Event::Kind::component_changed).type == entt::type_hash<Health>::value());
    CHECK(journal.last(Event::Kind::component_added).type == entt::type_hash<Target>::value());
    game.registry.remove<Target>(note);
    game.settle();
    CHECK(journal.last(Event::Kind::component_removed).entity == copy);

    int last_points = 0;
    player.after_update = [&] {
        for (const Event& event : player.client.events()) {
            if (event.kind == Event::Kind::despawned &&
                player.registry.all_of<Despawning>(event.entity)) {
                last_points = player.registry.get<Health>(event.entity).points;
            }
        }
    };
    world.despawn(note);
    game.settle();
    CHECK(last_points == 8 && !player.registry.valid(copy) && world.resolve(ref) == entt::null);
}

TEST(spawns_are_refused_cancelled_or_committed) {
    Match game;
    Player& player = game.join();
    CHECK(fails_with(game.server.spawn(99), Cause::unknown_type));
    CHECK(fails_with(player.client.spawn(Kind::pawn), Cause::not_permitted));
    const NetRef kept = game.server.spawn(Kind::note).value();
    const NetRef cancelled = game.server.spawn(Kind::note).value();
    game.server.despawn(cancelled);
    game.server.commit_spawns();
    CHECK(game.server.resolve(kept) != entt::null && game.server.resolve(cancelled) == entt::null);

    const entt::entity decal = player.client.spawn_now(Kind::decal, at(3)).value();
    game.settle();
    CHECK(player.registry.all_of<Authority>(decal) && game.server.entities(Kind::decal).empty());
    CHECK(player.client.shown<Position>(decal)->value.x == 3);
}

TEST(a_server_hands_out_only_its_own_ids) {
    Match game{{.first_id = NetId{10}, .last_id = NetId{14}}};
    int made = 0;
    for (int attempt = 0; attempt < 10; ++attempt) {
        made += game.server.spawn(Kind::note) ? 1 : 0;
    }
    CHECK(made > 0 && made <= 5);
}

TEST(a_marked_entity_is_replicated) {
    Match game;
    Player& player = game.join();
    const entt::entity entity = game.registry.create();
    game.registry.emplace<Health>(entity, 12);
    game.registry.emplace<Replicated>(entity);
    game.settle();
    const NetRef first = game.server.ref(entity);
    CHECK(player.registry.get<Health>(game.copy(player, entity)).points == 12);
    CHECK(game.registry.get<Identity>(entity).archetype == no_archetype);

    game.registry.remove<Replicated>(entity);
    game.settle();
    CHECK(game.registry.valid(entity) && player.client.resolve(first) == entt::null);
    game.registry.emplace<Replicated>(entity);
    game.settle();
    const NetRef second = game.server.ref(entity);
    CHECK(second.id == first.id && second.epoch > first.epoch && game.has(player, entity));
    game.registry.destroy(entity);
    game.settle();
    CHECK(player.client.resolve(second) == entt::null);
}

TEST(lifetimes_end_unless_they_are_held) {
    Match game;
    const entt::entity spark = game.server.spawn_now(Kind::spark).value();
    const entt::entity note =
        game.server.spawn_now(Kind::note, Expiry{.tick = game.server.tick() + 10}).value();
    CHECK(game.registry.get<Expiry>(spark).tick > game.server.tick());
    game.systems = [](Step& step) { step.hold_lifetimes(); };
    game.settle();
    game.systems = {};
    game.run(5);
    CHECK(game.registry.valid(spark) && game.registry.valid(note));
    game.run(spark_ticks);
    CHECK(!game.registry.valid(spark) && !game.registry.valid(note));
}

TEST(a_step_sees_its_world_and_queues_changes) {
    Match game;
    Player& player = game.join();
    const entt::entity doomed = game.server.spawn_now(Kind::note).value();
    game.server.spawn_now(Kind::note, Target{}).value();
    game.systems = [&](Step& step) {
        CHECK(step.server() == &game.server && &step.registry() == &game.registry);
        CHECK(step.tick() == game.server.tick() && about(step.dt(), 1.0 / 60, 1e-6));
        CHECK(!step.replaying());
        const auto without_target = step.view<Health>(entt::exclude<Target>);
        CHECK(std::vector(without_target.begin(), without_target.end()) == std::vector{doomed});
        step.singleton<Score>()->goals = 3;
        step.despawn(doomed);
        CHECK(step.spawn(Kind::rocket, at(1)));
        CHECK(game.registry.valid(doomed) && game.server.entities(Kind::rocket).empty());
    };
    game.run();
    game.systems = {};
    game.settle();
    CHECK(!game.registry.valid(doomed) && player.client.entities(Kind::rocket).size() == 1);
    CHECK(game.server.singleton<Score>()->goals == 3);
    CHECK(player.client.singleton<Score>()->goals == 3);
}

TEST(a_prefab_spawns_entities_that_name_each_other) {
    Match game;
    Player& player = game.join();
    entt::entity hull = entt::null;
    entt::entity turret = entt::null;
    game.server.spawn_prefab([&](Prefab& prefab) {
        hull = prefab.add(Kind::note);
        turret = prefab.add(Kind::note, Parent{.entity = hull}, Group{.leader = hull});
    });
    game.settle();
    CHECK(game.has(player, hull));
    CHECK(player.registry.get<Parent>(game.copy(player, turret)).entity == game.copy(player, hull));

    // A group changes in one tick or not at all, whatever is lost.
    set_loss(player, 0.3);
    const auto points = [&](entt::entity entity) {
        return player.registry.get<Health>(game.copy(player, entity)).points;
    };
    for (int value = 0; value < 60; ++value) {
        game.registry.get<Health>(hull).points = game.registry.get<Health>(turret).points = value;
        game.run();
        CHECK(points(hull) == points(turret));
    }
}

TEST(a_reference_is_filled_in_when_its_entity_arrives) {
    Match game;
    Player& player = game.join();
    const entt::entity hidden = game.server.spawn_now(Kind::note, OwnerOnly{}).value();
    const entt::entity dog =
        game.server.spawn_now(Kind::note, Target{hidden}, Leash{hidden}).value();
    game.settle();
    const entt::handle copy{player.registry, game.copy(player, dog)};
    CHECK(copy.get<Target>().entity == entt::null && !copy.all_of<Leash>());
    const Explanation why = game.why(player, dog);
    CHECK(why.reason == Reason::waiting_on_reference && why.component == "Leash");
    CHECK(why.other == game.server.ref(hidden));

    game.registry.remove<OwnerOnly>(hidden);
    game.settle();
    CHECK(game.has(player, hidden) && copy.get<Target>().entity == game.copy(player, hidden));
    CHECK(copy.get<Leash>().holder == game.copy(player, hidden));
}

TEST(ownership_moves) {
    Match game;
    Player& first = game.join();
    Player& second = game.join();
    const entt::entity pawn =
        game.server.spawn_now(Kind::pawn, Owner{.client = first.client.id()}).value();
    game.settle();
    CHECK(game.server.owner_of(pawn) == first.client.id());
    CHECK(game.server.owner_of(entt::null) == ClientId::none);
    CHECK(game.server.owned_by(first.client.id()) == std::vector{pawn});
    CHECK(first.client.find_own<Position, Health>() == game.copy(first, pawn));
    CHECK(first.registry.all_of<AutonomousProxy, Active>(game.copy(first, pawn)));
    CHECK(second.client.find_own<>() == entt::null);

    game.registry.get<Owner>(pawn).client = second.client.id();
    game.settle();
    CHECK(game.journal_of(first).last(Event::Kind::owner_changed).client == second.client.id());
    CHECK(first.registry.all_of<SimulatedProxy>(game.copy(first, pawn)));
    CHECK(second.client.find_own<Health>() == game.copy(second, pawn));
}

TEST(another_server_adopts_an_export) {
    Match here{{.first_id = NetId{1}, .last_id = NetId{999}}};
    Match there{{.first_id = NetId{1000}, .last_id = NetId{1999}}};
    const entt::entity pawn = here.server.spawn_now(Kind::pawn, at(1.2345F), Importance{4}).value();
    here.server.spawn_now(Kind::note, Parent{pawn}, Target{pawn}).value();
    here.run();
    const Buffer saved = here.server.export_entities(std::array{pawn}).value();

    CHECK(fails_with(there.server.adopt(noise(saved.size())), Cause::bad_data));
    const std::vector<entt::entity> adopted = there.server.adopt(saved).value();
    CHECK(adopted.size() == 2);
    CHECK(there.server.ref(adopted.at(0)).id == here.server.ref(pawn).id);
    CHECK(there.server.ref(adopted.at(0)).epoch > here.server.ref(pawn).epoch);
    CHECK(there.registry.get<Position>(adopted.at(0)).value.x == 1.2345F);
    CHECK(there.registry.get<Importance>(adopted.at(0)).weight == 4);
    CHECK(there.registry.get<Target>(adopted.at(1)).entity == adopted.at(0));
    CHECK(fails_with(there.server.adopt(saved), Cause::stale));

    const std::array plain{here.registry.create()};
    CHECK(fails_with(here.server.export_entities(plain), Cause::unknown_entity));
}

} // namespace
} // namespace released
