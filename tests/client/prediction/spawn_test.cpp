#include "support/match.hpp"

namespace entangle::test {
namespace {

struct PredictedSpawn : ::testing::Test {
    /// Pulls the trigger for one of the client's ticks, and returns its rockets.
    std::vector<entt::entity> fire(std::uint8_t count = 1) {
        const Tick before = guest.client.tick();
        guest.drive(pawn, {.fire = count});
        while (guest.client.tick() == before) {
            match.advance(tick_length / 4);
        }
        guest.drive(pawn, {});
        const entt::sparse_set& rockets = guest.client.entities(Kind::rocket);
        return {rockets.begin(), rockets.end()};
    }

    /// Runs past the confirmation, and expects the rocket to be drawn at an even pace.
    void expect_a_smooth_flight(entt::entity rocket) {
        const auto height = [&] {
            const auto* shown = guest.registry.try_get<Presented<Position>>(rocket);
            return shown != nullptr ? shown->value.value.y : -100;
        };
        match.run(2);
        for (int tick = 0; tick < 40; ++tick) {
            const float before = height();
            match.run();
            ASSERT_TRUE(guest.registry.valid(rocket));
            ASSERT_NEAR(height() - before, rocket_speed / 60, 0.05F) << tick;
            ASSERT_EQ(guest.count(Kind::rocket), 1U);
        }
    }

    [[nodiscard]] entt::entity original_of(entt::entity copy) const {
        return match.server.resolve(guest.client.ref(copy));
    }

    Match match;
    Guest& guest = match.join(LinkFaults::symmetric(150ms));
    entt::entity pawn = match.pawn(guest);
};

TEST_F(PredictedSpawn, KeepsItsEntityAndLocalComponentsThroughConfirmation) {
    const entt::entity rocket = fire().at(0);
    EXPECT_TRUE(match.server.entities(Kind::rocket).empty());
    guest.registry.emplace<Trail>(rocket, 7);
    const std::uint64_t rollbacks = guest.rollbacks();
    guest.events.clear();
    expect_a_smooth_flight(rocket);
    EXPECT_EQ(guest.events.only(On::spawn_confirmed).entity, rocket);
    EXPECT_EQ(guest.events.count(On::spawned), 0U);
    EXPECT_EQ(guest.registry.get<Trail>(rocket).length, 7);
    EXPECT_TRUE(match.server.entities(Kind::rocket).contains(original_of(rocket)));
    EXPECT_EQ(guest.rollbacks(), rollbacks);
}

TEST_F(PredictedSpawn, SurvivesAnUnrelatedRollbackBeforeItsConfirmation) {
    const std::uint64_t rollbacks = guest.rollbacks();
    const entt::entity rocket = fire().at(0);
    match.x(pawn) = 1;
    match.run();
    match.x(pawn) = 0;
    expect_a_smooth_flight(rocket);
    EXPECT_GT(guest.rollbacks(), rollbacks);
    EXPECT_EQ(guest.events.only(On::spawn_confirmed).entity, rocket);
    EXPECT_EQ(match.server.entities(Kind::rocket).size(), 1U);
}

TEST_F(PredictedSpawn, EightIdenticalPelletsEachMatchTheirOwn) {
    // Each side numbers its pellets in a local component, which matching cannot look at.
    match.systems = guest.player.systems = [](Step& step) {
        for (const auto [shooter, controls] : step.view<Controls>().each()) {
            for (int pellet = 0; pellet < controls.fire; ++pellet) {
                EXPECT_TRUE(step.spawn_for(shooter, Kind::rocket, Trail{pellet}));
            }
        }
    };
    const std::vector<entt::entity> pellets = fire(8);
    ASSERT_EQ(pellets.size(), 8U);
    match.run(40);
    EXPECT_EQ(guest.count(Kind::rocket), 8U);
    ASSERT_EQ(guest.events.count(On::spawn_confirmed), 8U);
    for (const entt::entity pellet : pellets) {
        EXPECT_EQ(match.registry.get<Trail>(original_of(pellet)).length,
                  guest.registry.get<Trail>(pellet).length);
    }
}

TEST_F(PredictedSpawn, IsRemovedWithAnEventIfTheServerRefuses) {
    match.systems = {};
    const entt::entity rocket = fire().at(0);
    match.run(60);
    EXPECT_EQ(guest.events.only(On::spawn_refused).entity, rocket);
    EXPECT_FALSE(guest.registry.valid(rocket));
}

TEST_F(PredictedSpawn, IsNotRefusedBecauseItsConfirmationWasLost) {
    const entt::entity rocket = fire().at(0);
    guest.downlink().loss = 1;
    match.run(20);
    guest.downlink().loss = 0;
    match.run(60);
    EXPECT_EQ(guest.events.only(On::spawn_confirmed).entity, rocket);
    EXPECT_EQ(guest.count(Kind::rocket), 1U);
}

TEST_F(PredictedSpawn, IsNotMatchedToWhatAnotherOwnersPressMade) {
    Guest& other = match.join(LinkFaults::symmetric(150ms));
    match.pawn(other);
    guest.set_loss(1);
    match.registry.replace<Owner>(pawn, other.id());
    match.run(30);
    match.systems = [&](Step& step) {
        if (const auto* controls = match.registry.try_get<Controls>(pawn);
            controls != nullptr && controls->fire > 0) {
            match.registry.replace<Owner>(pawn, guest.id());
            EXPECT_TRUE(step.spawn_for(pawn, Kind::rocket));
        }
    };
    // The guest has not heard that it lost the pawn, and fires in every tick.
    guest.drive(pawn, {.fire = 1});
    match.run(4);
    other.drive(pawn, {.fire = 1});
    match.run(4);
    guest.downlink().loss = 0;
    match.run(30);
    ASSERT_EQ(match.server.entities(Kind::rocket).size(), 1U);
    EXPECT_TRUE(guest.has(*match.server.entities(Kind::rocket).begin()));
    EXPECT_EQ(guest.events.count(On::spawn_confirmed), 0U);
}

TEST_F(PredictedSpawn, IsAnOrdinarySpawnForOtherClients) {
    const Guest& other = match.join();
    match.camera(other, 0, 1000);
    fire();
    match.run(40);
    ASSERT_EQ(other.count(Kind::rocket), 1U);
    EXPECT_TRUE(other.holds<SimulatedProxy>(*match.server.entities(Kind::rocket).begin()));
    EXPECT_EQ(other.events.count(On::spawn_confirmed), 0U);
}

struct PredictedDespawn : PredictedSpawn {
    /// Fires a rocket, and has the client blow it up once it is confirmed.
    entt::entity detonate(bool server_agrees) {
        const entt::entity rocket = fire().at(0);
        match.run(40);
        const auto fuse = [due = guest.client.tick() + 1](entt::entity entity) {
            return [due, entity](Step& step) {
                play(step);
                if (step.tick() == due) {
                    step.despawn(entity);
                }
            };
        };
        guest.player.systems = fuse(rocket);
        if (server_agrees) {
            match.systems = fuse(original_of(rocket));
        }
        match.run(4);
        EXPECT_FALSE((guest.registry.any_of<Active, Presented<Position>>(rocket)));
        EXPECT_EQ(match.server.entities(Kind::rocket).size(), 1U);
        return rocket;
    }
};

TEST_F(PredictedDespawn, HidesTheEntityUntilTheServerAgrees) {
    const entt::entity rocket = detonate(true);
    for (int tick = 0; tick < 60 && guest.registry.valid(rocket); ++tick) {
        ASSERT_FALSE(guest.registry.all_of<Presented<Position>>(rocket)) << tick;
        match.run();
    }
    EXPECT_FALSE(guest.registry.valid(rocket));
    EXPECT_EQ(guest.events.only(On::despawned).entity, rocket);
}

TEST_F(PredictedDespawn, DoesNotDelayASwitchOfPrediction) {
    const entt::entity rocket = detonate(false);
    ASSERT_TRUE(guest.registry.all_of<Despawning>(rocket));
    ASSERT_FALSE(guest.registry.view<Active>().empty());
    guest.client.set_smoothing({.prediction = false});
    EXPECT_TRUE(guest.registry.view<Active>().empty());
}

TEST_F(PredictedDespawn, IsUndoneIfTheServerDisagrees) {
    const entt::entity rocket = detonate(false);
    match.run(60);
    ASSERT_TRUE(guest.registry.valid(rocket));
    EXPECT_TRUE((guest.registry.all_of<Active, Presented<Position>>(rocket)));
    EXPECT_GT(guest.registry.get<Position>(rocket).value.y,
              match.registry.get<Position>(original_of(rocket)).value.y);
}

} // namespace
} // namespace entangle::test
