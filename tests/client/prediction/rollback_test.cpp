#include "support/match.hpp"

namespace entangle::test {
namespace {

struct Rollback : ::testing::Test {
    explicit Rollback(ServerSettings settings = {})
        : match{std::move(settings),
                game_schema([](SchemaBuilder& types) { types.rolls_back<Trail>(); })} {
        reports.clear();
    }

    void zigzag(int ticks) {
        for (int tick = 0; tick < ticks; ++tick) {
            guest.drive(pawn, {.run = static_cast<std::int8_t>(tick / 17 % 3 - 1)});
            match.run();
        }
    }

    [[nodiscard]] float predicted_x() const { return guest.get<Position>(pawn).value.x; }

    std::vector<RollbackReport> reports;
    Match match;
    Guest& guest = match.join(
        LinkFaults::symmetric(150ms),
        {.on_rollback = [this](const RollbackReport& report) { reports.push_back(report); }});
    entt::entity pawn = match.pawn(guest);
};

struct RollbackOnASlowSender : Rollback {
    RollbackOnASlowSender() : Rollback{{.ticks_per_send = 3, .budget = 128}} {}
};

TEST_F(Rollback, TheOwnerMovesAtOnce) {
    guest.drive(pawn, {.run = 1});
    match.run(2);
    EXPECT_GT(predicted_x(), 0);
    EXPECT_GT(guest.shown_x(pawn), 0);
    EXPECT_EQ(match.x(pawn), 0);
    EXPECT_EQ(guest.client.confirmed<Position>(guest.copy_of(pawn))->value.x, 0);
}

TEST_F(Rollback, UndisturbedPlayNeverRollsBack) {
    zigzag(10'000);
    EXPECT_THAT(reports, IsEmpty());
    EXPECT_GE(match.statistics(guest).inputs.applied, 10'000U);
}

TEST_F(RollbackOnASlowSender, UndisturbedPlayNeverRollsBackThoughOthersStarve) {
    for (int count = 0; count < 300; ++count) {
        match.set_speed(match.place(0), static_cast<float>(count % 7));
    }
    zigzag(600);
    EXPECT_GT(match.statistics(guest).waiting_entities, 0U);
    EXPECT_THAT(reports, IsEmpty());
}

TEST_F(Rollback, AMismatchIsReplayedOnceAndReported) {
    guest.drive(pawn, {.run = 1});
    match.run(30);
    const std::uint64_t before = guest.rollbacks();
    match.registry.get<Position>(pawn).value.z = 2.5F;
    const Tick pushed = match.server.tick() + 1;
    match.run(30);
    guest.drive(pawn, {});
    match.run(30);

    EXPECT_EQ(guest.get<Position>(pawn).value, match.registry.get<Position>(pawn).value);
    EXPECT_EQ(guest.rollbacks(), before + 1);
    ASSERT_EQ(reports.size(), 1U);
    EXPECT_EQ(reports[0].entity, guest.copy_of(pawn));
    EXPECT_EQ(reports[0].tick, pushed);
    EXPECT_EQ(reports[0].field, "Position.value.z");
    EXPECT_EQ(std::stof(reports[0].predicted), 0);
    EXPECT_EQ(std::stof(reports[0].confirmed), 2.5F);
}

TEST_F(Rollback, AMoveThatTheServerNeverMadeIsTakenBack) {
    match.systems = {};
    guest.drive(pawn, {.run = 1});
    match.run(5);
    guest.drive(pawn, {});
    EXPECT_GT(predicted_x(), 0);
    match.run(40);
    EXPECT_EQ(predicted_x(), 0);
}

TEST_F(Rollback, LocalComponentsJoinInAndOneShotsDoNotRepeat) {
    const entt::entity copy = guest.copy_of(pawn);
    guest.registry.emplace<Trail>(copy);
    const Tick start = guest.client.tick();
    int sounds = 0;
    int replays = 0;
    guest.player.systems = [&](Step& step) {
        ++guest.registry.get<Trail>(copy).length;
        ++(step.replaying() ? replays : sounds);
    };
    match.run(30);
    match.x(pawn) = 1;
    match.run(30);
    EXPECT_GT(replays, 5);
    EXPECT_EQ(sounds, guest.client.tick() - start);
    EXPECT_EQ(guest.registry.get<Trail>(copy).length, sounds);
}

TEST_F(Rollback, AReplayDoesNotSpawnALocalEffectAgain) {
    int passes = 0;
    guest.player.systems = [&, due = guest.client.tick() + 1](Step& step) {
        if (step.tick() == due) {
            ++passes;
            EXPECT_TRUE(step.spawn_for(guest.copy_of(pawn), Kind::decal));
        }
    };
    match.x(pawn) = 1;
    match.run(30);
    EXPECT_EQ(passes, 2);
    EXPECT_EQ(guest.count(Kind::decal), 1U);
}

TEST_F(Rollback, APredictedComponentComesAndGoesWithTheServers) {
    match.registry.remove<Velocity>(pawn);
    match.run(30);
    EXPECT_FALSE(guest.holds<Velocity>(pawn));
    match.set_speed(pawn, 0);
    match.run(30);
    EXPECT_TRUE(guest.holds<Velocity>(pawn));
    ASSERT_EQ(reports.size(), 2U);
    EXPECT_EQ(reports[0].field, "Velocity");
    EXPECT_EQ(reports[0].confirmed, "absent");
    EXPECT_EQ(reports[1].confirmed, "present");
}

TEST_F(Rollback, AReplayStepsOnlyPredictedEntities) {
    const entt::entity mover = match.place(0);
    match.set_speed(mover, 1);
    guest.player.systems = [&](Step& step) {
        EXPECT_EQ(step.registry().view<Active>().size(), 1U);
        play(step);
    };
    match.x(pawn) = 1;
    match.run(30);
    EXPECT_EQ(reports.size(), 1U);
    EXPECT_LT(guest.get<Position>(mover).value.x, match.x(mover));
}

TEST_F(Rollback, ACorrectionIsBlendedInThePresentationOnly) {
    match.x(pawn) = 1;
    ASSERT_TRUE(match.run_until([&] { return !reports.empty(); }));
    EXPECT_EQ(predicted_x(), 1);
    float shown = 0;
    for (int tick = 0; tick < 60; ++tick) {
        const float step = *guest.shown_x(pawn) - std::exchange(shown, *guest.shown_x(pawn));
        ASSERT_GE(step, 0);
        ASSERT_LT(step, 0.35F);
        match.run();
    }
    EXPECT_NEAR(shown, 1, 0.001F);
}

TEST_F(Rollback, ATeleportIsNotBlended) {
    match.x(pawn) = 50;
    match.server.teleport(pawn);
    ASSERT_TRUE(match.run_until([&] { return !reports.empty(); }));
    EXPECT_EQ(guest.shown_x(pawn), 50);
}

TEST_F(Rollback, APredictedTeleportGlidesForNobody) {
    const Guest& other = match.join();
    match.camera(other, 0, 1000);
    match.run(60);
    match.systems = guest.player.systems = [due = guest.client.tick() + 2](Step& step) {
        for (auto [entity, position] : step.view<Position>().each()) {
            if (step.tick() == due && step.registry().all_of<Owner>(entity)) {
                position.value.x = 50;
                step.teleport(entity);
            }
        }
    };
    for (int frame = 0; frame < 150; ++frame) {
        match.advance(tick_length / 5);
        ASSERT_THAT((std::array{*guest.shown_x(pawn), *other.shown_x(pawn)}),
                    Each(::testing::AnyOf(0, 50)));
    }
    EXPECT_EQ(other.shown_x(pawn), 50);
    EXPECT_THAT(reports, IsEmpty());
}

TEST_F(Rollback, ACorrectionOlderThanTheHistoryResynchronises) {
    Match patient{{.timeout = 60s}};
    const Guest& deaf = patient.join({}, {.timeout = 60s});
    const entt::entity own = patient.pawn(deaf);
    const std::uint64_t before = deaf.client.statistics().prediction.resynchronisations;
    deaf.downlink().delay = 10s;
    patient.x(own) = 7;
    patient.run(660);
    EXPECT_EQ(deaf.get<Position>(own).value.x, 7);
    EXPECT_GT(deaf.client.statistics().prediction.resynchronisations, before);
}

TEST_F(Rollback, AGameCanPredictOtherEntities) {
    const entt::entity ball = match.place(0, Kind::ball);
    match.set_speed(ball, 3.3F);
    match.run(30);
    ASSERT_TRUE(guest.client.predict(guest.copy_of(ball)));
    match.run(30);
    reports.clear();
    match.run(120);
    EXPECT_TRUE(guest.holds<AutonomousProxy>(ball));
    EXPECT_GT(guest.get<Position>(ball).value.x, match.x(ball));
    EXPECT_THAT(reports, IsEmpty());

    ASSERT_TRUE(guest.client.predict(guest.copy_of(ball), false));
    match.run(30);
    EXPECT_TRUE(guest.holds<SimulatedProxy>(ball));
    EXPECT_LT(guest.get<Position>(ball).value.x, match.x(ball));
}

TEST_F(Rollback, PredictionCanBeTurnedOffInPlay) {
    guest.client.set_smoothing({.prediction = false});
    guest.drive(pawn, {.run = 1});
    match.run(60);
    EXPECT_GT(predicted_x(), 0);
    EXPECT_LT(predicted_x(), match.x(pawn));
}

TEST_F(Rollback, AnEntityThatIsGivenAwayIsInterpolatedFromThenOn) {
    match.registry.remove<Owner>(pawn);
    match.registry.remove<Controls>(pawn);
    match.run(30);
    match.x(pawn) = 3;
    match.run(60);
    EXPECT_TRUE(guest.holds<SimulatedProxy>(pawn));
    EXPECT_EQ(guest.shown_x(pawn), 3);
    EXPECT_THAT(reports, IsEmpty());
}

} // namespace
} // namespace entangle::test
