#include "support/match.hpp"

namespace entangle::test {
namespace {

struct Perch {
    entt::entity on = entt::null;
    float ahead = 0;
};

struct Stride {
    float phase = 0;
    float frame = 0;
};

Schema perch_schema() {
    return game_schema([](SchemaBuilder& types) {
        types.component<Perch>(100, "Perch")
            .field("on", &Perch::on)
            .field("ahead", &Perch::ahead)
            .interpolated()
            .attaches<Position>(&Perch::on, [](const Position& parent, const Perch& perch) {
                return Position{parent.value + glm::vec3{perch.ahead, 0, 0}};
            });
        types.component<Stride>(101, "Stride")
            .field("phase", &Stride::phase, precision(0.001F), wraps(1, 3))
            .field("frame", &Stride::frame, discrete())
            .predicted()
            .interpolated();
        types.archetype(Kind::extra, "Bird").updates<Position>().may_have<Perch, Stride>();
    });
}

/// A bird's own position follows its perch, as a game's would.
void play_with_birds(Step& step) {
    play(step);
    for (auto [bird, position, perch] : step.view<Position, Perch>().each()) {
        position.value.x = step.registry().get<Position>(perch.on).value.x + perch.ahead;
    }
}

struct Attached : ::testing::Test {
    Attached() {
        match.systems = play_with_birds;
        match.camera(watcher, 0, 1000);
        driver.drive(pawn, {.run = 1});
    }

    entt::entity add_bird(entt::entity on, float ahead) {
        return make(match.server, Kind::extra, Perch{on, ahead});
    }

    Match match{{}, perch_schema()};
    Guest& driver = match.join(LinkFaults::symmetric(100ms, 0.01));
    Guest& watcher = match.join(typical_link());
    entt::entity pawn = match.pawn(driver);
};

TEST_F(Attached, StaysOnItsParentOnEveryScreenThroughCorrections) {
    const entt::entity first = add_bird(pawn, 1);
    const entt::entity second = add_bird(first, 2);
    match.run(60);
    for (int tick = 0; tick < 120; ++tick) {
        match.x(pawn) += tick % 30 == 0 ? 1.0F : 0.0F;
        match.run();
        for (const Guest* guest : {&driver, &watcher}) {
            ASSERT_NEAR(*guest->shown_x(first) - *guest->shown_x(pawn), 1, 1e-4);
            ASSERT_NEAR(*guest->shown_x(second) - *guest->shown_x(pawn), 3, 1e-4);
        }
    }
}

TEST_F(Attached, GetsOnAndOffWithoutAJumpUnlessItTeleports) {
    const entt::entity bird = make(match.server, Kind::extra);
    match.systems = [&](Step& step) {
        play(step);
        match.x(bird) = match.x(pawn) + 1;
    };
    match.run(60);
    float last = *driver.shown_x(bird);
    for (int tick = 0; tick < 160; ++tick) {
        if (tick == 0) {
            match.registry.emplace<Perch>(bird, pawn, 1.0F);
        } else if (tick == 80) {
            EXPECT_NEAR(last - *driver.shown_x(pawn), 1, 1e-4);
            match.registry.remove<Perch>(bird);
        }
        match.run();
        EXPECT_NEAR(*driver.shown_x(bird) - std::exchange(last, *driver.shown_x(bird)), 0.09, 0.04);
    }
    EXPECT_LT(last - *driver.shown_x(pawn), 0.5);

    match.registry.emplace<Perch>(bird, pawn, 1.0F);
    match.server.teleport(bird);
    ASSERT_TRUE(match.run_until([&] { return driver.holds<Presented<Perch>>(bird); }));
    EXPECT_NEAR(*driver.shown_x(bird) - *driver.shown_x(pawn), 1, 1e-4);
}

TEST_F(Attached, EachOfManyQuickTeleportsLandsOnItsParent) {
    const std::array perches{pawn, add_bird(pawn, 20)};
    const entt::entity bird = add_bird(pawn, 1);
    match.run(60);
    for (std::size_t tick = 0; tick < 300; ++tick) {
        if (tick % 3 == 0) {
            match.registry.get<Perch>(bird).on = perches[tick % 2];
            match.server.teleport(bird);
        }
        match.run();
        const float ahead = *watcher.shown_x(bird) - *watcher.shown_x(pawn);
        ASSERT_NEAR(std::abs(ahead - 11), 10, 1e-3) << tick;
    }
}

TEST_F(Attached, IsHitWhereItIsDrawn) {
    const entt::entity bird = add_bird(pawn, 1);
    match.run(60);
    std::optional<float> ahead;
    match.systems = [&](Step& step) {
        play_with_birds(step);
        ahead = step.as_seen_by<Position>(pawn, bird)->value.x - match.x(pawn);
    };
    match.run();
    EXPECT_NEAR(ahead.value(), 1, 1e-4);
}

TEST_F(Attached, ACircleEnds) {
    const entt::entity first = add_bird(pawn, 0);
    match.registry.get<Perch>(first).on = add_bird(first, 0);
    match.run(60);
    EXPECT_TRUE(driver.shown_x(first));
}

TEST(AttachedSchema, HowThingsAreDrawnAndPredictedIsNotHashed) {
    struct Trigger {
        float aim = 0;
        bool fire = false;
    };
    const auto hash = [](bool with_options) {
        return game_schema([&](SchemaBuilder& types) {
                   auto perch =
                       types.component<Perch>(100, "Perch").field("on", &Perch::on).interpolated();
                   auto trigger = types.input<Trigger>(100, "Trigger")
                                      .field("aim", &Trigger::aim)
                                      .press("fire", &Trigger::fire);
                   const float some = with_options ? 5 : 0;
                   types
                       .archetype(Kind::extra, "Bird",
                                  {.predicted_within = some, .max_correction_speed = some})
                       .updates<Position>();
                   if (with_options) {
                       perch.field("ahead", &Perch::ahead, wraps(0, 1), discrete())
                           .attaches<Position>(&Perch::on,
                                               [](const Position& on, const Perch&) { return on; });
                       trigger.latching(&Trigger::aim);
                   } else {
                       perch.field("ahead", &Perch::ahead);
                   }
               })
            .hash();
    };
    EXPECT_EQ(hash(true), hash(false));
}

TEST(AttachedSchema, NeedsInterpolatedComponents) {
    SchemaBuilder types;
    types.component<Position>(1, "Position").field("value", &Position::value);
    types.component<Perch>(2, "Perch")
        .field("on", &Perch::on)
        .interpolated()
        .attaches<Position>(&Perch::on,
                            [](const Position& parent, const Perch&) { return parent; });
    EXPECT_TRUE(fails(types.build(), Cause::invalid_schema, "Perch: attaches()"));
}

TEST_F(Attached, APhaseWrapsAndAFrameStepsWhetherPredictedOrNot) {
    const auto stride = [](Step& step) {
        for (auto [bird, each] : step.view<Stride>().each()) {
            each.phase = 1 + std::fmod(each.phase - 1 + 0.3F, 2.0F);
            each.frame += 10;
        }
    };
    match.systems = driver.player.systems = stride;
    const entt::entity bird = make(match.server, Kind::extra, Owner{driver.id()}, Stride{1});
    watcher.player.link.faults() = LinkFaults::symmetric(100ms);
    match.run(400);
    for (Guest* guest : {&driver, &watcher}) {
        guest->player.frame_length = [] { return Duration{1s} / 240; };
        guest->watch = [guest, bird, last = std::optional<float>{}]() mutable {
            const Stride& shown = *guest->client.shown<Stride>(guest->copy_of(bird));
            EXPECT_EQ(std::fmod(shown.frame, 10.0F), 0);
            EXPECT_NEAR(shown.phase, 2, 1);
            if (const auto before = std::exchange(last, shown.phase)) {
                EXPECT_NEAR(std::remainder(shown.phase - *before, 2.0F), 0.075, 0.03);
            }
        };
    }
    match.run(60);
}

} // namespace
} // namespace entangle::test
