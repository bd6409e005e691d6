#include "support/heap.hpp"
#include "support/match.hpp"

namespace entangle::test {
namespace {

TEST(State, ChangesAreFoundHoweverTheyWereMade) {
    Match match;
    const entt::entity crate = match.crate();
    const Guest& guest = match.join();
    match.registry.get<Health>(crate).points = 1;
    match.run();
    EXPECT_EQ(guest.health(crate), 1);
    match.registry.view<Health>().each([](Health& health) { health.points = 2; });
    match.run();
    EXPECT_EQ(guest.health(crate), 2);
    match.registry.patch<Health>(crate, [](Health& health) { health.points = 3; });
    match.run();
    EXPECT_EQ(guest.health(crate), 3);
}

TEST(State, SortingAStorageChangesNothingButHidesNoChange) {
    Match match;
    const std::vector<entt::entity> crates = match.crates(50);
    const Guest& guest = match.join();
    match.registry.sort<Health>([](Health a, Health b) { return a.points < b.points; });
    match.run(3);
    EXPECT_THAT(guest.events.kinds(), IsEmpty());

    // After this sort the storage holds the same bytes as before the swap.
    std::swap(match.health(crates[0]), match.health(crates[1]));
    match.registry.sort<Health>([](Health a, Health b) { return a.points < b.points; });
    EXPECT_TRUE(match.catch_up());
}

TEST(State, AnArchetypeCanRelyOnSignalsAlone) {
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.archetype(Kind::extra, "Wall", {.signals_only = true}).updates<Health>();
                })};
    const entt::entity wall = make(match.server, Kind::extra);
    const Guest& guest = match.join();
    match.registry.replace<Health>(wall, 4);
    match.run();
    EXPECT_EQ(guest.health(wall), 4);
}

TEST(State, OnlyChangedFieldsAreSent) {
    Match match;
    const entt::entity crate = make(match.server, Kind::crate, Label{noise(500)});
    match.crates(500);
    const Guest& guest = match.join();
    match.run(30);
    EXPECT_LE(match.bytes_over(guest, 60), 60U * 10);
    match.health(crate) = 1;
    EXPECT_LE(match.bytes_over(guest, 1), 20U);
    EXPECT_EQ(guest.health(crate), 1);
}

TEST(State, AOneOffChangeIsNotRepeatedThroughTheRoundTrip) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(300ms));
    match.run(120);
    const entt::entity crate = make(match.server, Kind::crate, Label{noise(500)});
    EXPECT_LT(match.bytes_over(guest, 30), 1000U);
    match.registry.get<Label>(crate).text = noise(500, 2);
    EXPECT_LT(match.bytes_over(guest, 30), 1000U);
    EXPECT_TRUE(match.catch_up());
}

TEST(State, SpawnOnlyAndUnlistedComponentsAreNotUpdated) {
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.archetype(Kind::extra, "Sign").at_spawn<Health>();
                })};
    const entt::entity sign = make(match.server, Kind::extra, Health{1}, Shield{});
    const Guest& guest = match.join();
    match.health(sign) = 2;
    match.run(10);
    EXPECT_EQ(guest.health(sign), 1);
    EXPECT_FALSE(guest.holds<Shield>(sign));
}

TEST(State, ASingletonReachesEveryClient) {
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.singleton<Trail>(100, "Trail").field("length", &Trail::length);
                })};
    const Guest& guest = match.connect();
    EXPECT_EQ(guest.client.singleton<Trail>(), nullptr);
    for (const int length : {3, 4}) {
        match.server.singleton<Trail>()->length = length;
        ASSERT_TRUE(match.catch_up());
        ASSERT_NE(guest.client.singleton<Trail>(), nullptr);
        EXPECT_EQ(guest.client.singleton<Trail>()->length, length);
    }
}

TEST(State, LocalComponentsAreNeverTouched) {
    Match match;
    const entt::entity crate = make(match.server, Kind::crate, Trail{1});
    const Guest& guest = match.join();
    // Velocity is registered, but no part of a crate.
    guest.registry.emplace<Trail>(guest.copy_of(crate), 2);
    guest.registry.emplace<Velocity>(guest.copy_of(crate));
    match.registry.remove<Trail>(crate);
    match.registry.emplace<Shield>(crate);
    match.health(crate) = 3;
    match.run(5);
    EXPECT_EQ(guest.get<Trail>(crate).length, 2);
    EXPECT_TRUE(guest.holds<Velocity>(crate));
}

TEST(State, EachChangeIsAnnouncedOnce) {
    Match match;
    const Guest& guest = match.join(terrible_link());
    const entt::entity crate = match.crate();
    ASSERT_TRUE(match.catch_up());
    const entt::entity copy = guest.copy_of(crate);
    match.registry.emplace<Shield>(crate);
    ASSERT_TRUE(match.catch_up());
    match.health(crate) = 1;
    ASSERT_TRUE(match.catch_up());
    match.registry.remove<Shield>(crate);
    ASSERT_TRUE(match.catch_up());
    match.server.despawn(crate);
    ASSERT_TRUE(match.catch_up());

    EXPECT_THAT(guest.events.kinds(),
                ElementsAre(On::spawned, On::component_added, On::component_changed,
                            On::component_removed, On::despawned));
    EXPECT_EQ(guest.events.only(On::component_added).type, entt::type_hash<Shield>::value());
    EXPECT_EQ(guest.events.only(On::component_changed).type, entt::type_hash<Health>::value());
    EXPECT_EQ(guest.events.only(On::despawned).entity, copy);
}

TEST(State, APendingDespawnSuppressesComponentRemovals) {
    Match match;
    const entt::entity crate = make(match.server, Kind::crate, Shield{});
    const Guest& guest = match.join();
    match.registry.remove<Shield>(crate);
    match.server.despawn(crate);
    ASSERT_TRUE(match.catch_up());
    EXPECT_THAT(guest.events.kinds(), ElementsAre(On::despawned));
}

TEST(State, ALifeBetweenTwoSendsIsSeenWholeOrNotAtAll) {
    for (std::size_t phase = 0; phase < 4; ++phase) {
        Match match{{.ticks_per_send = 4}};
        const Guest& guest = match.join();
        match.run(phase);
        const entt::entity crate = match.crate();
        match.run();
        match.server.despawn(crate);
        match.run(20);
        EXPECT_THAT(guest.events.kinds(),
                    ::testing::AnyOf(IsEmpty(), ElementsAre(On::spawned, On::despawned)));
        EXPECT_TRUE(guest.registry.view<Health>().empty());
    }
}

TEST(State, CombinationsOfComponentsThatAreGoneLeaveNoMemoryBehind) {
    Match match;
    const entt::entity resting = make(match.server, Kind::crate, Shield{}, Bounty{1}, Ammo{1});
    const entt::handle restless{match.registry, match.registry.create()};
    restless.emplace<AlwaysRelevant>();
    restless.emplace<Replicated>();
    Guest& guest = match.join();
    guest.player.after_update = {};
    const auto wear = [&]<typename... Components>(unsigned bits, const Components&... components) {
        restless.remove<Components...>();
        ((std::exchange(bits, bits / 2) % 2 == 1 ? detail::put(restless, components) : void()),
         ...);
    };
    const auto go_through = [&](unsigned first, unsigned stride) {
        for (unsigned bits = first; bits < 1024; bits += stride) {
            wear(bits, Position{}, Velocity{}, Health{}, Label{}, Shield{}, Target{}, Leash{},
                 Ammo{}, Bounty{}, Skin{});
            match.run();
        }
    };
    go_through(3, 17);
    const std::int64_t before = heap_in_use();
    go_through(0, 1);
    EXPECT_LT(heap_in_use() - before, 200'000);

    match.registry.get<Bounty>(resting).gold = 2;
    EXPECT_TRUE(match.catch_up());
}

TEST(State, AChangeArrivesAfterSeventyThousandIdleTicksAndEveryWrap) {
    Match match{{.start_tick = Tick{(std::int64_t{1} << 32) - 35'000}}};
    match.systems = {};
    const entt::entity idle = match.crate(1);
    const entt::entity busy = match.crate();
    Guest& guest = match.join();
    guest.player.systems = {};
    guest.player.after_update = {};
    for (int tick = 0; tick < 70'000; ++tick) {
        match.health(busy) = tick;
        match.run();
        ASSERT_EQ(guest.health(busy), tick);
    }
    match.health(idle) = 2;
    match.run();
    EXPECT_EQ(guest.health(idle), 2);
    EXPECT_EQ(guest.client.server_tick(), match.server.tick());
}

TEST(State, AnIdleEntityChangesCorrectlyAfterAnyPause) {
    Match match;
    const entt::entity crate = match.crate();
    const Guest& guest = match.join(LinkFaults::symmetric(50ms));
    for (std::size_t pause = 1; pause < 140; ++pause) {
        match.health(crate) += 7;
        match.run(pause);
        ASSERT_TRUE(pause < 4 || guest.health(crate) == match.health(crate)) << pause;
    }
}

} // namespace
} // namespace entangle::test
