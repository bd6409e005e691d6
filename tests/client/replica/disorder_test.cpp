#include "support/match.hpp"
#include "support/pair.hpp"

#include <map>
#include <random>

namespace entangle::test {
namespace {

/// Single datagrams held, lost and reordered on their way to the client.
struct Disorder : ::testing::Test, Pair {
    Disorder() { join(); }

    Datagrams set_health(int points) {
        registry.get<Health>(crate).points = points;
        return intercept();
    }

    entt::entity crate = make(server, Kind::crate, Health{1});
};

TEST_F(Disorder, ALostLastChangeConvergesThoughALaterPacketIsAcknowledged) {
    set_health(2);
    const entt::entity later = make(server, Kind::crate, Health{3});
    run();
    EXPECT_EQ(guest.health(later), 3);
    run(10);
    EXPECT_EQ(guest.health(crate), 2);
}

TEST_F(Disorder, AChangeThatIsUndoneBeforeItsAcknowledgementConverges) {
    tap.block_outgoing = true;
    deliver(set_health(2));
    EXPECT_EQ(guest.health(crate), 2);
    set_health(1);
    tap.block_outgoing = false;
    run(30);
    EXPECT_EQ(guest.health(crate), 1);
}

TEST_F(Disorder, APacketThatATransferOvertakesAfterLongSilenceIsLateAndNotMalformed) {
    registry.emplace<Label>(crate);
    run(10);
    // With no acknowledgements, the client's ring of rows moves on past the server's baseline.
    Datagrams backlog;
    Datagrams late;
    for (int points = 2; points < 90; ++points) {
        registry.get<Label>(crate).text = points < 80 ? "" : noise(200);
        std::ranges::copy(set_health(points), std::back_inserter(points == 79 ? late : backlog));
    }
    tap.deliver(backlog);
    deliver(late);
    EXPECT_EQ(client_registry.get<Label>(guest.copy_of(crate)).text, noise(200));
    EXPECT_EQ(client.statistics().connection.datagrams_malformed, 0U);
    run(30);
    EXPECT_TRUE(in_sync());
}

TEST_F(Disorder, TwoDeltasFromOneBaselineGiveTheNewerValueInEachOrder) {
    for (const bool newer_first : {false, true}) {
        for (const bool in_one_update : {false, true}) {
            deliver(set_health(1));
            run(10);
            Datagrams first = set_health(3);
            intercept();
            Datagrams second = set_health(5);
            if (newer_first) {
                first.swap(second);
            }
            in_one_update ? tap.deliver(first) : deliver(first);
            deliver(second);
            EXPECT_EQ(guest.health(crate), 5);
            run(10);
            EXPECT_EQ(guest.health(crate), 5);
        }
    }
}

TEST_F(Disorder, ALateUpdateForAnOldEpochDoesNothing) {
    const NetRef old = server.ref(crate);
    const Datagrams late = set_health(99);
    registry.remove<Replicated>(crate);
    const Datagrams despawn = intercept();
    registry.emplace<Replicated>(crate);
    const Datagrams respawn = set_health(4);
    tap.deliver(despawn);
    tap.deliver(respawn);
    deliver(late);
    EXPECT_EQ(guest.health(crate), 4);
    EXPECT_EQ(client.resolve(old), nobody);
    run(10);
    deliver(late);
    EXPECT_EQ(guest.health(crate), 4);
}

TEST_F(Disorder, ANewerEpochSupersedesAndItsLateDespawnDoesNothing) {
    registry.remove<Replicated>(crate);
    const Datagrams despawn = intercept();
    registry.emplace<Replicated>(crate);
    tap.deliver(set_health(4));
    deliver(despawn);
    EXPECT_EQ(guest.health(crate), 4);
    run(10);
    EXPECT_EQ(client_registry.view<Health>().size(), 1U);
    EXPECT_TRUE(in_sync());
}

TEST_F(Disorder, ASpawnOfAnOlderEpochIsDropped) {
    const entt::entity entity = make(server, Kind::crate, Health{7});
    const NetRef old = server.ref(entity);
    const Datagrams old_spawn = intercept();
    registry.remove<Replicated>(entity);
    intercept();
    registry.emplace<Replicated>(entity);
    registry.get<Health>(entity).points = 8;
    const Datagrams new_spawn = intercept();
    tap.deliver(new_spawn);
    deliver(old_spawn);
    EXPECT_EQ(client.resolve(old), nobody);
    EXPECT_EQ(guest.health(entity), 8);
    run(10);
    EXPECT_EQ(guest.count(Kind::crate), 2U);
}

TEST_F(Disorder, ADespawnThatOvertakesItsSpawnCancelsItForGood) {
    const entt::entity brief = make(server, Kind::crate);
    const Datagrams spawn = intercept();
    server.despawn(brief);
    tap.deliver(intercept());
    deliver(spawn);
    for (const int wait : {1, 10, 100, 1000, 5000}) {
        EXPECT_EQ(guest.count(Kind::crate), 1U);
        run(wait);
        deliver(spawn);
    }
    EXPECT_THAT(guest.events.kinds(), IsEmpty());
}

TEST_F(Disorder, ALateSpawnIsStoppedButAReturnIntoViewIsNot) {
    const entt::entity shy = make(server, Kind::crate);
    const Datagrams spawn = intercept();
    registry.emplace<OwnerOnly>(shy);
    tap.deliver(intercept());
    deliver(spawn);
    EXPECT_FALSE(guest.has(shy));
    registry.remove<OwnerOnly>(shy);
    run(5);
    EXPECT_TRUE(guest.has(shy));
}

TEST_F(Disorder, AnEntityReturnsIntoViewWhileItsRemovalIsStillBeingRepeated) {
    for (const bool return_is_lost : {false, true}) {
        for (int gap = 0; gap < 8; ++gap) {
            registry.emplace<OwnerOnly>(crate);
            intercept();
            run(gap);
            registry.remove<OwnerOnly>(crate);
            return_is_lost ? static_cast<void>(intercept()) : run();
            run(30);
            ASSERT_TRUE(guest.has(crate)) << gap;
            ASSERT_EQ(guest.count(Kind::crate), 1U);
        }
    }
}

TEST_F(Disorder, ASpawnSentTwiceIsAnnouncedOnce) {
    tap.block_outgoing = true;
    make(server, Kind::crate);
    run(120);
    tap.block_outgoing = false;
    run(10);
    EXPECT_THAT(guest.events.kinds(), ElementsAre(On::spawned));
}

TEST_F(Disorder, ALateUpdateNeverReachesTheEntityThatTookItsPlace) {
    const Datagrams late = set_health(99);
    server.despawn(crate);
    for (int generation = 0; generation < 20; ++generation) {
        run(3);
        const entt::entity heir = make(server, Kind::crate, Health{5});
        run();
        deliver(late);
        ASSERT_EQ(guest.health(heir), 5);
        server.despawn(heir);
    }
}

TEST_F(Disorder, AStoppedEntityIsShownAtItsFinalValueWhicheverLastStatesAreLost) {
    const entt::entity mover = make(server, Kind::mover, AlwaysRelevant{});
    float& x = registry.get<Position>(mover).value.x;
    // Each bit loses one snapshot, from two before the stop to one after.
    for (unsigned lost = 0; lost < 16; ++lost) {
        for (unsigned snapshot = 0; snapshot < 24; ++snapshot) {
            x += snapshot <= 22 ? 1.0F : 0.0F;
            (lost << 20U >> snapshot & 1U) != 0 ? static_cast<void>(intercept()) : run();
        }
        run(90);
        ASSERT_EQ(guest.shown_x(mover), x) << lost;
    }
}

TEST_F(Disorder, ATeleportDoesNotGlideThoughItsDatagramIsLost) {
    const entt::entity mover = make(server, Kind::mover, AlwaysRelevant{});
    run(60);
    registry.get<Position>(mover).value.x = 500;
    server.teleport(mover);
    intercept();
    for (int tick = 0; tick < 30; ++tick) {
        run();
        ASSERT_THAT(*guest.shown_x(mover), ::testing::AnyOf(0, 500));
    }
    EXPECT_EQ(guest.shown_x(mover), 500);
}

TEST(Faults, EachCopyShowsARealStateNeverGoesBackAndConverges) {
    Match match{{.budget = 300}};
    Guest& guest = match.join(terrible_link());
    std::vector<entt::entity> crates = match.crates(40);
    std::mt19937 random{1};
    std::map<entt::entity, int> newest;
    int checks = 0;
    // In every real state, the other components follow from the health, which only rises.
    guest.watch = [&] {
        for (const auto [copy, health, label] : guest.registry.view<Health, Label>().each()) {
            ASSERT_EQ(label.text, std::to_string(health.points));
            ASSERT_EQ(guest.registry.all_of<Shield>(copy), health.points % 3 == 0);
            ASSERT_GE(health.points, std::exchange(newest[copy], health.points));
            ++checks;
        }
    };
    for (int tick = 0; tick < 600; ++tick) {
        for (int change = 0; change < 8; ++change) {
            entt::entity& crate = crates[random() % crates.size()];
            if (random() % 30 == 0) {
                match.server.despawn(std::exchange(crate, match.crate()));
            }
            const int points = match.health(crate) += static_cast<int>(random() % 50);
            match.registry.emplace_or_replace<Label>(crate, std::to_string(points));
            match.registry.remove<Shield>(crate);
            if (points % 3 == 0) {
                match.registry.emplace<Shield>(crate);
            }
        }
        match.run();
    }
    EXPECT_TRUE(match.catch_up());
    EXPECT_GT(checks, 10'000);
}

} // namespace
} // namespace entangle::test
