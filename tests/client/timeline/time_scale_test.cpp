#include "support/match.hpp"

namespace entangle::test {
namespace {

Schema scaled_schema() {
    return game_schema([](SchemaBuilder& types) {
        types.allow_time_scale();
        types.archetype(Kind::extra, "Spark", {.lifetime = 30});
    });
}

struct TimeScale : ::testing::Test {
    TimeScale() {
        guest.drive(pawn, {.run = 1});
        match.set_speed(mover, 24);
        match.run(60);
    }

    Match match{{.on_warning = {}}, scaled_schema()};
    Guest& guest = match.join(LinkFaults::symmetric(100ms, 0.01));
    entt::entity pawn = match.pawn(guest);
    entt::entity mover = match.place(0);
};

TEST_F(TimeScale, PausesAndSlowMotionCauseNoRollback) {
    const std::uint64_t before = guest.rollbacks();
    for (int round = 0; round < 40; ++round) {
        const float scale =
            std::array{0.0F, 1.0F, 0.25F, 0.5F}.at(static_cast<std::size_t>(round % 4));
        const Tick from = match.server.set_time_scale(scale).value();
        EXPECT_LE(from - match.server.tick(), 18);
        ASSERT_TRUE(match.run_until([&] { return match.server.tick() == from - 1; }));
        const float start = match.x(mover);
        match.run(20);
        EXPECT_NEAR(match.x(mover) - start, 8 * scale, 0.01);
        EXPECT_EQ(guest.client.time_scale(), scale);
    }
    for (int tick = 60; tick >= 0; --tick) {
        ASSERT_TRUE(match.server.set_time_scale(static_cast<float>(tick) / 60));
        match.run();
    }
    match.run(60);
    EXPECT_EQ(guest.rollbacks(), before);
}

TEST_F(TimeScale, ASlowClientBesideAQuickOneAlwaysGetsItsFullNotice) {
    Guest& slow = match.join(LinkFaults::symmetric(100ms));
    slow.player.frame_length = [] { return 100ms; };
    slow.drive(match.pawn(slow), {.run = 1});
    match.run(600);
    const std::uint64_t before = slow.rollbacks();
    std::vector<std::int64_t> notices;
    for (int tick = 0; tick < 600; ++tick) {
        const Tick from = match.server.set_time_scale(tick % 2 == 0 ? 0.5F : 1).value();
        notices.push_back(from - match.server.tick());
        match.run();
    }
    const auto [least, most] = std::ranges::minmax(notices);
    EXPECT_LE(most - least, 2);
    EXPECT_EQ(slow.rollbacks(), before);
}

TEST_F(TimeScale, NothingSlidesPastWhereItPausesThoughThoseSnapshotsAreLost) {
    const Tick from = match.server.set_time_scale(0).value();
    float furthest = 0;
    for (int tick = 0; tick < 90; ++tick) {
        const std::int64_t paused = match.server.tick() - from;
        guest.downlink().loss = paused >= -1 && paused < 10 ? 1 : 0;
        match.run();
        furthest = std::max(furthest, *guest.shown_x(mover));
    }
    EXPECT_NEAR(furthest, match.x(mover), 0.011);
    EXPECT_EQ(*guest.shown_x(pawn), match.x(pawn));
}

TEST(TimeScaleBetweenSends, NothingSlidesFromASnapshotThatStraddlesThePause) {
    for (std::size_t phase = 0; phase < 3; ++phase) {
        Match match{{.ticks_per_send = 3}, scaled_schema()};
        const Guest& guest = match.join(LinkFaults::symmetric(100ms));
        match.camera(guest, 0, 1000);
        const entt::entity mover = match.place(0);
        match.set_speed(mover, 24);
        match.run(120 + phase);
        const Tick from = match.server.set_time_scale(0).value();
        float furthest = 0;
        for (int tick = 0; tick < 90; ++tick) {
            const std::int64_t paused = match.server.tick() - from;
            guest.downlink().loss = paused >= 4 && paused < 16 ? 1 : 0;
            match.run();
            furthest = std::max(furthest, *guest.shown_x(mover));
        }
        EXPECT_NEAR(furthest, match.x(mover), 0.011) << phase;
    }
}

TEST_F(TimeScale, ALoadedWorldHasItAtOnceWhateverItsTick) {
    ASSERT_TRUE(match.server.set_time_scale(0));
    const std::vector<std::byte> saved = match.server.save().value().encode().bytes;
    Match later{{.on_warning = {}}, scaled_schema()};
    ASSERT_TRUE(later.server.load(saved, {.ids = Ids::fresh}));
    later.run();
    EXPECT_EQ(later.server.time_scale(), 0);

    Match stranger{{}, schema_of([](SchemaBuilder& types) { types.allow_time_scale(); })};
    EXPECT_TRUE(fails(stranger.server.load(saved), Cause::schema_mismatch));
}

TEST_F(TimeScale, APauseHoldsEachLifetimeOnceAndAnEndlessOneStaysSo) {
    match.systems = [](Step& step) {
        if (step.time_scale() == 0) {
            step.hold_lifetimes();
        }
    };
    ASSERT_TRUE(match.server.set_time_scale(0));
    match.run(30);
    const entt::entity spark = make(match.server, Kind::extra);
    match.registry.emplace<Expiry>(mover, Tick{std::numeric_limits<std::int64_t>::max()});
    match.run(100);
    EXPECT_EQ(match.registry.get<Expiry>(spark).tick - match.server.tick(), 30);
    EXPECT_TRUE(match.registry.valid(mover));
}

TEST_F(TimeScale, ReachesALateJoinerAndSlowsLifetimes) {
    ASSERT_TRUE(match.server.set_time_scale(0.25F));
    match.run(400);
    EXPECT_EQ(match.join().client.time_scale(), 0.25F);
    const entt::entity spark = make(match.server, Kind::extra);
    match.run(114);
    EXPECT_TRUE(match.registry.valid(spark));
    match.run(10);
    EXPECT_FALSE(match.registry.valid(spark));
}

TEST_F(TimeScale, IsFromZeroToOneInASchemaThatAllowsIt) {
    for (const float bad : {-0.1F, 1.1F, std::numeric_limits<float>::quiet_NaN()}) {
        EXPECT_TRUE(fails(match.server.set_time_scale(bad), Cause::invalid_argument));
    }
    EXPECT_TRUE(fails(Match{}.server.set_time_scale(0), Cause::not_permitted, "allow_time_scale"));
}

} // namespace
} // namespace entangle::test
