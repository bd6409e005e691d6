#include "support/match.hpp"

#include <random>

namespace entangle::test {
namespace {

constexpr std::size_t tight_budget = 128;

/// A client that has a crowd of crates, on a budget that holds few of their changes.
struct Budget : ::testing::Test {
    Budget() {
        match.run(30);
        EXPECT_TRUE(match.server.set_budget(guest.id(), tight_budget));
    }

    /// Gives every crate a value that no prediction helps with.
    void stir() {
        for (const entt::entity crate : crates) {
            match.health(crate) = static_cast<int>(random() % 1'000'000);
        }
    }

    /// Stirs for some ticks, and counts those in which each entity's change arrived at once.
    std::array<int, 2> count_fresh(std::array<entt::entity, 2> entities) {
        std::array<int, 2> fresh{};
        for (int tick = 0; tick < 300; ++tick) {
            stir();
            match.run();
            for (std::size_t which = 0; which < 2; ++which) {
                fresh[which] += guest.health(entities[which]) == match.health(entities[which]);
            }
        }
        return fresh;
    }

    Match match;
    std::vector<entt::entity> crates = match.crates(200);
    Guest& guest = match.join();
    std::mt19937 random{1};
};

TEST_F(Budget, IsFilledButNeverPassed) {
    for (int tick = 0; tick < 60; ++tick) {
        stir();
        ASSERT_TRUE(match.server.send(guest.id(), Chat{{tick, noise(20)}}));
        const std::uint64_t sent = match.bytes_over(guest, 1);
        ASSERT_LE(sent, tight_budget);
        ASSERT_GE(sent, tight_budget * 3 / 4);
    }
}

TEST_F(Budget, ATrimmedEntityIsNotReportedGoneAndItsChangeIsSentLater) {
    stir();
    match.run();
    EXPECT_GT(match.statistics(guest).waiting_entities, 100U);
    EXPECT_EQ(match.statistics(guest).visible_entities, crates.size());
    EXPECT_FALSE(testing::compare(match.server, guest.client));
    ASSERT_TRUE(match.catch_up(30));
    EXPECT_THAT(guest.events.kinds(), Each(On::component_changed));
}

TEST_F(Budget, ARealExitIsReportedAtOnce) {
    stir();
    match.run();
    stir();
    match.registry.emplace<OwnerOnly>(crates[150]);
    match.run();
    EXPECT_EQ(guest.events.count(On::left_view), 1U);
    EXPECT_FALSE(guest.has(crates[150]));
}

TEST_F(Budget, UnknownEntitiesGoFirst) {
    stir();
    match.run();
    stir();
    const entt::entity newcomer = match.crate();
    match.run();
    EXPECT_TRUE(guest.has(newcomer));
}

TEST_F(Budget, TheMostChangedGoNext) {
    for (const entt::entity crate : crates) {
        match.health(crate) += 20;
    }
    match.health(crates[120]) += 1'000'000;
    match.run();
    EXPECT_GT(match.statistics(guest).waiting_entities, 0U);
    EXPECT_EQ(guest.health(crates[120]), match.health(crates[120]));
}

TEST_F(Budget, ImportanceWeighsIn) {
    match.registry.emplace<Importance>(crates[100], 8.0F);
    const auto [important, plain] = count_fresh({crates[100], crates[101]});
    EXPECT_GT(important, 2 * plain);
    EXPECT_GT(plain, 0);
}

TEST_F(Budget, DistanceWeighsIn) {
    match.camera(guest, 0, 100);
    crates.push_back(match.place(99));
    crates.push_back(match.place(1));
    const auto [far, near] = count_fresh({crates[200], crates[201]});
    EXPECT_GT(near, far * 3 / 2);
    EXPECT_GT(far, 0);
}

TEST_F(Budget, TheNearestUnknownEntitiesGoFirst) {
    match.camera(guest, 0, 1000);
    std::vector<entt::entity> movers;
    for (int distance = 900; distance >= 0; distance -= 9) {
        movers.push_back(match.place(static_cast<float>(distance)));
    }
    match.run(2);
    EXPECT_TRUE(guest.has(movers.back()));
    EXPECT_FALSE(guest.has(movers.front()));
}

/// Far more entities than are ranked in each send, from the furthest to the nearest.
struct LongSync : Budget {
    LongSync() {
        for (int distance = 999; distance >= 0; --distance) {
            movers.push_back(match.place(static_cast<float>(distance)));
        }
        match.run(3);
    }

    [[nodiscard]] std::ptrdiff_t count_arrived(std::size_t first, std::size_t count) const {
        return std::ranges::count_if(std::span{movers}.subspan(first, count),
                                     [&](entt::entity mover) { return guest.has(mover); });
    }

    entt::entity camera = match.camera(guest, 0, 1000);
    std::vector<entt::entity> movers;
};

TEST_F(LongSync, FillsEverySendAndGoesNearestFirstToItsEnd) {
    while (guest.count(Kind::mover) < 950) {
        ASSERT_GE(match.bytes_over(guest, 1), tight_budget * 3 / 4);
        ASSERT_TRUE(guest.count(Kind::mover) > 500 || count_arrived(0, 300) == 0);
    }
    EXPECT_TRUE(match.catch_up(30));
}

TEST_F(LongSync, TurnsToWhereTheClientHasGone) {
    match.x(camera) = 999;
    match.run(50);
    EXPECT_EQ(count_arrived(0, 20), 20);
}

TEST_F(LongSync, BringsAtOnceWhatAMessageNames) {
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{1, "", movers[0]}}));
    match.run(3);
    EXPECT_TRUE(guest.has(movers[0]));
}

TEST_F(LongSync, EndsThoughEntitiesGoAndOthersTakeTheirSlots) {
    guest.set_loss(0.2);
    for (std::size_t index = 0; index < 100; ++index) {
        match.registry.destroy(movers[index * 7]);
        match.place(static_cast<float>(index));
        match.run();
    }
    EXPECT_TRUE(match.catch_up());
}

TEST(LargeSpawns, ThatWaitForATransferHoldUpNoSmallerOnes) {
    Match match{{.budget = 300}};
    const Guest& guest = match.join();
    match.camera(guest, 0, 1000);
    for (std::uint32_t seed = 0; seed < 80; ++seed) {
        make(match.server, Kind::crate, Label{noise(8000, seed)}, Importance{16});
    }
    for (int count = 0; count < 500; ++count) {
        match.place(900);
    }
    match.run(60);
    EXPECT_EQ(guest.count(Kind::mover), 500U);
}

TEST_F(Budget, NothingStarves) {
    const entt::entity meek = make(match.server, Kind::crate, Importance{0});
    ASSERT_TRUE(match.catch_up());
    match.health(meek) = 1;
    EXPECT_TRUE(match.run_until([&] {
        stir();
        return guest.health(meek) == 1;
    }));
}

TEST_F(Budget, AChangeGetsThroughAnEndlessFloodOfSpawns) {
    match.health(crates[0]) = 77;
    EXPECT_TRUE(match.run_until([&] {
        match.crates(50);
        return guest.health(crates[0]) == 77;
    }));
}

TEST_F(Budget, PredictedEntitiesHaveRoomInAFloodOfSpawns) {
    const entt::entity pawn = match.pawn(guest);
    guest.drive(pawn, {.run = 1});
    match.run(20);
    match.crates(2000);
    for (int tick = 0; tick < 30; ++tick) {
        match.run();
        ASSERT_EQ(guest.client.confirmed_tick(guest.copy_of(pawn)), match.server.tick());
    }
    EXPECT_LT(guest.count(Kind::crate), 2000U);
}

} // namespace
} // namespace entangle::test
