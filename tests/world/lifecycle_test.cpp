#include "support/match.hpp"

#include <set>
#include <thread>

namespace entangle::test {
namespace {

using Recipe = std::function<Result<>(entt::handle, Role)>;

Schema with_recipe(const Recipe& recipe) {
    return game_schema([&](SchemaBuilder& types) { types.recipe(Kind::crate, recipe); });
}

std::size_t living(entt::registry& registry) {
    return registry.storage<entt::entity>().free_list();
}

TEST(Lifecycle, SpawningAnUnregisteredArchetypeFailsAtTheCall) {
    EXPECT_TRUE(fails(Match{}.server.spawn(4321), Cause::unknown_type, "4321"));
}

TEST(Lifecycle, NoSystemSeesStructureChangeUnderIt) {
    Match match;
    const entt::entity doomed = match.crate();
    NetRef queued;
    match.systems = [&](Step&) {
        queued = *match.server.spawn(Kind::crate);
        match.server.despawn(doomed);
        match.server.commit_spawns();
        EXPECT_EQ(match.server.resolve(queued), nobody);
        EXPECT_TRUE(match.registry.all_of<Active>(doomed));
    };
    match.run();
    EXPECT_NE(match.server.resolve(queued), nobody);
}

TEST(Lifecycle, ADespawnTakesTwoBarriers) {
    Match match;
    const entt::entity crate = match.crate();
    const NetRef ref = match.server.ref(crate);
    int steps = 0;
    match.systems = [&](Step& step) {
        ++steps;
        ASSERT_TRUE(match.registry.valid(crate));
        EXPECT_TRUE(match.registry.all_of<Despawning>(crate));
        EXPECT_FALSE(step.view<Health>().contains(crate));
    };
    match.server.despawn(crate);
    match.server.despawn(crate);
    match.run();
    EXPECT_EQ(steps, 1);
    EXPECT_FALSE(match.registry.valid(crate));
    EXPECT_EQ(match.server.resolve(ref), nobody);
    EXPECT_TRUE(match.server.entities(Kind::crate).empty());
}

TEST(Lifecycle, APendingDespawnGetsNoInput) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity pawn = match.pawn(guest);
    guest.drive(pawn, {.run = 1});
    match.run(30);
    std::vector<int> runs;
    match.systems = [&](Step&) { runs.push_back(match.registry.get<Controls>(pawn).run); };
    match.run();
    match.server.despawn(pawn);
    match.run();
    EXPECT_THAT(runs, ElementsAre(1, 0));
}

TEST(Lifecycle, ADespawnCancelsAQueuedSpawn) {
    Match match;
    const Guest& guest = match.join();
    const NetRef ref = *match.server.spawn(Kind::crate);
    match.server.despawn(ref);
    match.run(5);
    EXPECT_EQ(match.server.resolve(ref), nobody);
    EXPECT_THAT(guest.events.kinds(), IsEmpty());
}

TEST(Lifecycle, APlainDestroyWorksToo) {
    Match match;
    const entt::entity crate = match.crate();
    const Guest& guest = match.join();
    match.registry.destroy(crate);
    ASSERT_TRUE(match.catch_up());
    EXPECT_THAT(guest.events.kinds(), ElementsAre(On::despawned));
    EXPECT_TRUE(match.server.entities(Kind::crate).empty());
}

TEST(Lifecycle, SeveralThreadsMayQueueAtOnce) {
    Match match;
    std::array<std::vector<NetRef>, 4> kept;
    std::vector<std::thread> threads;
    threads.reserve(kept.size());
    for (std::vector<NetRef>& refs : kept) {
        threads.emplace_back([&] {
            for (int number = 0; number < 250; ++number) {
                refs.push_back(*match.server.spawn(Kind::crate, Health{number}));
                match.server.despawn(*match.server.spawn(Kind::crate));
            }
        });
    }
    std::ranges::for_each(threads, &std::thread::join);
    match.run();
    std::set<entt::entity> entities;
    for (const std::vector<NetRef>& refs : kept) {
        for (const NetRef ref : refs) {
            entities.insert(match.server.resolve(ref));
        }
    }
    EXPECT_EQ(entities.size(), 1000U);
    EXPECT_EQ(match.server.entities(Kind::crate).size(), 1000U);
}

TEST(Lifecycle, ALifetimeEndsAnEntity) {
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.archetype(Kind::extra, "Spark", {.lifetime = 10});
                })};
    const entt::entity spark = make(match.server, Kind::extra);
    match.run(9);
    EXPECT_TRUE(match.registry.valid(spark));
    match.run(3);
    EXPECT_FALSE(match.registry.valid(spark));
}

TEST(Recipes, OneRecipeServesEveryRoleAndSeesAFinishedIdentity) {
    std::vector<Role> roles;
    Match match{{}, with_recipe([&](entt::handle entity, Role role) {
                    EXPECT_TRUE(entity.all_of<Identity>());
                    EXPECT_FALSE(entity.all_of<Active>());
                    EXPECT_EQ(entity.get<Health>().points, 7);
                    roles.push_back(role);
                    return Result<>{};
                })};
    const Guest& owner = match.join();
    match.join();
    make(match.server, Kind::crate, Health{7}, Owner{owner.id()});
    ASSERT_TRUE(match.catch_up());
    EXPECT_THAT(roles, ElementsAre(Role::authority, Role::autonomous, Role::simulated));
}

TEST(Recipes, ServerAndClientMayDiffer) {
    Match match;
    const entt::entity crate = match.crate();
    const Guest& guest = match.connect({}, {}, with_recipe([](entt::handle entity, Role) {
                                           entity.emplace<Trail>();
                                           return Result<>{};
                                       }));
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(guest.holds<Trail>(crate));
    EXPECT_FALSE(match.registry.all_of<Trail>(crate));
}

TEST(Recipes, AFailedRecipeLeavesNothing) {
    Server* server = nullptr;
    Match match{{}, with_recipe([&](entt::handle entity, Role) -> Result<> {
                    entity.registry()->emplace<Trail>(entity.registry()->create());
                    EXPECT_TRUE(server->spawn(Kind::mover));
                    return Error{Cause::recipe_failed, "no room"};
                })};
    server = &match.server;
    const Guest& guest = match.join();
    const std::size_t before = living(match.registry);
    const NetRef ref = *match.server.spawn(Kind::crate);
    match.run(5);
    EXPECT_EQ(match.server.resolve(ref), nobody);
    EXPECT_EQ(living(match.registry), before);
    EXPECT_TRUE(match.server.entities(Kind::crate).empty());
    EXPECT_THAT(match.events.only(On::spawn_failed).error.message, HasSubstr("no room"));
    EXPECT_THAT(guest.events.kinds(), IsEmpty());
}

TEST(Recipes, AFailureOnAClientLeavesNothingAndSparesOtherEntities) {
    Match match;
    const entt::entity bad = match.crate(13);
    const entt::entity good = match.crate(1);
    const Guest& guest =
        match.connect({}, {}, with_recipe([](entt::handle entity, Role) -> Result<> {
                          if (entity.get<Health>().points == 13) {
                              return Error{Cause::recipe_failed, "no model"};
                          }
                          return {};
                      }));
    match.run(10);
    match.health(bad) = 14;
    match.health(good) = 2;
    match.run(10);
    EXPECT_EQ(guest.events.count(On::spawn_failed), 1U);
    EXPECT_EQ(guest.health(good), 2);
    EXPECT_EQ(living(guest.registry), 1U);
}

TEST(Recipes, CannotChangeIdentity) {
    const std::array<void (*)(entt::handle), 5> forgeries{
        [](entt::handle entity) { entity.get<Identity>().ref.id = NetId{999}; },
        [](entt::handle entity) { entity.get<Identity>().ref.epoch = Epoch{9}; },
        [](entt::handle entity) { entity.get<Identity>().archetype = Kind::mover; },
        [](entt::handle entity) { entity.remove<Identity>(); },
        [](entt::handle entity) { entity.destroy(); }};
    for (const auto forge : forgeries) {
        Match match{{}, with_recipe([&](entt::handle entity, Role) {
                        forge(entity);
                        return Result<>{};
                    })};
        const NetRef ref = *match.server.spawn(Kind::crate);
        match.run();
        EXPECT_THAT(match.events.only(On::spawn_failed).error.message, HasSubstr("identity"));
        EXPECT_EQ(match.server.resolve(ref), nobody);
        EXPECT_EQ(living(match.registry), 0U);
    }
}

TEST(Recipes, ALocalSpawnTakesTheSamePath) {
    const Schema schema = game_schema([](SchemaBuilder& types) {
        types.local_archetype(Kind::extra, "Smoke", {.lifetime = 10})
            .in_role<Trail>(Role::authority);
        types.recipe(Kind::extra, [](entt::handle entity, Role) -> Result<> {
            EXPECT_TRUE((entity.all_of<Identity, Authority, Trail, Expiry>()));
            return entity.all_of<Shield>() ? Error{Cause::recipe_failed, "no room"} : Result<>{};
        });
    });
    Match match{{}, schema};
    const Guest& guest = match.join();
    ASSERT_TRUE(guest.client.spawn(Kind::extra, Shield{}));
    EXPECT_TRUE(
        fails(guest.client.spawn_now(Kind::extra, Shield{}), Cause::recipe_failed, "no room"));
    guest.client.commit_spawns();
    EXPECT_EQ(living(guest.registry), 0U);
    const NetRef ref = guest.client.ref(make(guest.client, Kind::extra));
    match.run(5);
    EXPECT_EQ(guest.events.count(On::spawn_failed), 1U);
    EXPECT_TRUE(guest.has(ref));
    match.run(10);
    EXPECT_EQ(guest.client.resolve(ref), nobody);
    EXPECT_EQ(living(guest.registry), 0U);
}

TEST(Prefabs, SpawnEntitiesThatReferToEachOther) {
    Match match;
    const Guest& guest = match.join();
    entt::entity hull = nobody;
    entt::entity turret = nobody;
    match.server.spawn_prefab([&](Prefab& prefab) {
        hull = prefab.add(Kind::crate);
        turret = prefab.add(Kind::crate, Target{hull});
        match.registry.emplace<Target>(hull, turret);
    });
    ASSERT_TRUE(match.catch_up());
    EXPECT_EQ(guest.get<Target>(hull).entity, guest.copy_of(turret));
    EXPECT_EQ(guest.get<Target>(turret).entity, guest.copy_of(hull));
}

TEST(Prefabs, OneFailureSpawnsNone) {
    Match match{{}, with_recipe([](entt::handle, Role) -> Result<> {
                    return Error{Cause::recipe_failed, "no room"};
                })};
    match.server.spawn_prefab([](Prefab& prefab) {
        prefab.add(Kind::mover);
        prefab.add(Kind::crate);
        prefab.add(Kind::mover);
    });
    match.run(2);
    EXPECT_EQ(living(match.registry), 0U);
    EXPECT_EQ(match.events.count(On::spawn_failed), 1U);
}

TEST(Prefabs, AnUnregisteredPartSpawnsNone) {
    Match match;
    match.server.spawn_prefab(
        [](Prefab& prefab) { prefab.add(Kind::crate, Target{prefab.add(4321)}); });
    match.run();
    EXPECT_EQ(living(match.registry), 0U);
    EXPECT_EQ(match.events.only(On::spawn_failed).error.cause, Cause::unknown_type);
}

TEST(Roles, RoleComponentsFollowTheOwner) {
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.archetype(Kind::extra, "Car")
                        .updates<Velocity>()
                        .in_role<Trail>(Role::autonomous);
                })};
    Guest& first = match.join();
    Guest& second = match.join();
    const entt::entity car = make(match.server, Kind::extra, Owner{first.id()});
    const auto drives = [&](const Guest& guest) {
        EXPECT_EQ(guest.holds<Trail>(car), guest.holds<AutonomousProxy>(car));
        EXPECT_EQ(guest.holds<Active>(car), guest.holds<AutonomousProxy>(car));
        EXPECT_NE(guest.holds<SimulatedProxy>(car), guest.holds<AutonomousProxy>(car));
        return guest.holds<AutonomousProxy>(car);
    };
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(drives(first) && !drives(second));
    EXPECT_TRUE(match.registry.all_of<Authority>(car) && !match.registry.all_of<Trail>(car));

    match.registry.get<Owner>(car).client = second.id();
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(!drives(first) && drives(second));
    EXPECT_EQ(first.events.only(On::owner_changed).client, second.id());

    match.registry.remove<Owner>(car);
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(!drives(first) && !drives(second));
}

TEST(Barriers, ADespawnByReferenceFromARecipeIsNotLost) {
    Server* server = nullptr;
    Match match{{}, with_recipe([&](entt::handle entity, Role) {
                    server->despawn(entity.get<Identity>().ref);
                    return Result<>{};
                })};
    server = &match.server;
    match.server.spawn(Kind::crate).value();
    match.run(3);
    EXPECT_TRUE(match.server.entities(Kind::crate).empty());
}

TEST(Barriers, AHandlerMayDestroyAnotherEntityThatWasDespawned) {
    struct Wrecker {
        void wreck(entt::registry& registry, entt::entity /*tank*/) const {
            if (registry.valid(turret)) {
                registry.destroy(turret);
            }
        }
        entt::entity turret;
    };
    Match match;
    const entt::entity tank = match.crate();
    Wrecker wrecker{match.crate()};
    const entt::scoped_connection link =
        match.registry.on_construct<Despawning>().connect<&Wrecker::wreck>(wrecker);
    match.server.despawn(tank);
    match.server.despawn(wrecker.turret);
    match.run();
    EXPECT_TRUE(match.registry.storage<Despawning>().empty());
}

TEST(Shutdown, AGameMayReplaceItsRegistryBeforeItDestroysEitherSide) {
    MemoryNetwork network;
    const std::unique_ptr<Transport> link = network.client();
    entt::registry originals;
    entt::registry copies;
    {
        const Server server{originals, game_schema(), network.server()};
        const Client client{copies, game_schema(), *link};
        originals = entt::registry{};
        copies = entt::registry{};
    }
    EXPECT_TRUE(originals.on_construct<Replicated>().empty());
    EXPECT_TRUE(copies.on_construct<Replicated>().empty());
}

TEST(Shutdown, AListenerToARuleStillFindsTheReferenceOfAnEntityBeingDestroyed) {
    struct Listener {
        void destroyed(entt::registry& /*registry*/, entt::entity entity) {
            found = server->ref(entity);
        }
        const Server* server;
        NetRef found;
    };
    Match match;
    const entt::entity crate = match.crate();
    const NetRef ref = match.server.ref(crate);
    match.registry.emplace<Importance>(crate);
    Listener listener{&match.server};
    const entt::scoped_connection link =
        match.registry.on_destroy<Importance>().connect<&Listener::destroyed>(listener);
    match.registry.destroy(crate);
    EXPECT_EQ(listener.found, ref);
}

} // namespace
} // namespace entangle::test
