#include "support/match.hpp"

namespace entangle::test {
namespace {

constexpr ArchetypeId pebble{100};
constexpr ArchetypeId runner_kind{101};

Schema pebble_schema(bool shares = true) {
    return game_schema([&](SchemaBuilder& types) {
        types.archetype(pebble, "Pebble", {.predicted_within = 10, .max_correction_speed = 3})
            .updates<Position, Velocity>();
        auto runners = types.archetype(runner_kind, "Runner", {.predicted_within = 500})
                           .updates<Position, Velocity>();
        if (shares) {
            types.share_input<Controls>(100);
            runners.may_have<Controls>();
        }
    });
}

struct Nearby : ::testing::Test {
    entt::entity add(float x, float speed = 0) {
        return match.server.spawn_now(pebble, Position{{x, 0, 0}}, Velocity{{speed, 0, 0}}).value();
    }

    std::vector<std::string> warnings;
    OnWarning note = [this](std::string_view text) { warnings.emplace_back(text); };
    Match match{{.limits = {.max_predicted_entities = 5}, .on_warning = note}, pebble_schema()};
    Guest& guest = match.join(LinkFaults::symmetric(100ms), {.on_warning = note});
    entt::entity pawn = match.pawn(guest);
};

TEST_F(Nearby, AnEntityEntersAndLeavesOnceAndIsDrawnWithoutAJump) {
    const entt::entity passing = add(-24, 12);
    match.run(40);
    std::vector<float> switched_at;
    float last = *guest.shown_x(passing);
    for (int tick = 0; tick < 240; ++tick) {
        match.run();
        if (guest.holds<Active>(passing) != (switched_at.size() == 1)) {
            switched_at.push_back(
                guest.client.confirmed<Position>(guest.copy_of(passing))->value.x);
        }
        const float moved = *guest.shown_x(passing) - std::exchange(last, *guest.shown_x(passing));
        EXPECT_NEAR(moved, 0.2, 0.07) << tick;
    }
    EXPECT_THAT(switched_at,
                ElementsAre(::testing::FloatNear(-10, 0.3F), ::testing::FloatNear(12.5F, 0.3F)));
    EXPECT_EQ(guest.rollbacks(), 0U);
}

TEST_F(Nearby, OneThatTeleportsAwayIsDrawnAtOnePlaceAndThenTheOther) {
    guest.player.frame_length = [] { return Duration{1s} / 240; };
    for (int phase = 0; phase < 3; ++phase) {
        const entt::entity leaving = add(1);
        match.run(60);
        std::vector<float> places;
        guest.watch = [&] { places.push_back(*guest.shown_x(leaving)); };
        guest.downlink().delay += 5ms;
        match.x(leaving) = 100;
        match.server.teleport(leaving);
        match.run(60);
        guest.watch = {};
        places.erase(std::ranges::unique(places).begin(), places.end());
        EXPECT_THAT(places, ElementsAre(1, 100));
        EXPECT_FALSE(guest.holds<Active>(leaving));
    }
}

TEST_F(Nearby, OneThatTheGameChoosesIsHandedOverAsQuicklyAsACorrection) {
    const entt::entity ball = make(match.server, Kind::ball, Velocity{{12, 0, 0}});
    match.run(60);
    ASSERT_TRUE(guest.client.predict(guest.copy_of(ball)));
    match.run(20);
    EXPECT_NEAR(*guest.shown_x(ball), guest.get<Position>(ball).value.x - 0.1, 0.2);
}

TEST_F(Nearby, TheNearestGoFirstAndAWarningNamesTheNext) {
    guest.client.set_smoothing({.max_predicted_nearby = 2});
    const std::array pebbles{add(4), add(-1), add(3), add(-2)};
    match.run(30);
    for (const std::size_t index : {0U, 1U, 2U, 3U}) {
        EXPECT_EQ(guest.holds<Active>(pebbles[index]), index % 2 == 1) << index;
    }
    const std::string id = std::to_string(to_number(match.server.ref(pebbles[2]).id));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("entity " + id + " (Pebble) is near enough")));
    guest.client.set_smoothing({.max_predicted_nearby = 0});
    match.run(2);
    EXPECT_FALSE(guest.holds<Active>(pebbles[1]));
}

TEST_F(Nearby, TheServersLimitNamesTheEntityToo) {
    for (int count = 0; count < 6; ++count) {
        add(1);
    }
    match.run(30);
    EXPECT_THAT(warnings, ElementsAre(::testing::ContainsRegex(
                              "entity .* \\(Pebble\\).*max_predicted_entities")));
}

TEST_F(Nearby, AProjectileDrawsNothingIntoPrediction) {
    const entt::entity far = match.server.spawn_now(pebble, Position{{0, 30, 0}}).value();
    guest.drive(pawn, {.fire = 1});
    for (int tick = 0; tick < 120; ++tick) {
        match.run();
        ASSERT_FALSE(guest.holds<Active>(far));
    }
}

TEST_F(Nearby, OneAtRestCostsNoBytesAndIsCorrectedWhicheverSideMovesIt) {
    const std::uint64_t alone = match.bytes_over(guest, 240);
    const std::array pebbles{add(1), add(2), add(3), add(4), add(5)};
    match.run(120);
    EXPECT_LE(match.bytes_over(guest, 240), alone + 8);
    ASSERT_TRUE(guest.holds<Active>(pebbles[0]));

    match.x(pebbles[0]) = 7;
    guest.get<Velocity>(pebbles[1]).value.x = 5;
    match.run(20);
    EXPECT_EQ(guest.get<Position>(pebbles[0]).value.x, 7);
    EXPECT_EQ(guest.get<Position>(pebbles[1]).value.x, 2);
}

TEST_F(Nearby, ACorrectionKeepsToItsArchetypesSpeed) {
    const entt::entity shoved = add(1);
    match.run(120);
    match.x(shoved) = 3;
    float last = 1;
    for (int tick = 0; tick < 100; ++tick) {
        match.run();
        EXPECT_LE(*guest.shown_x(shoved) - std::exchange(last, *guest.shown_x(shoved)), 0.0501);
    }
    EXPECT_EQ(last, 3);
}

TEST(NearbySchema, NeedsAPositionAndSomethingToPredict) {
    SchemaBuilder types;
    types.archetype(1, "Ghost", {.predicted_within = 5});
    EXPECT_TRUE(fails(types.build(), Cause::invalid_schema, "Ghost: predicted_within"));
    types.component<Position>(1, "Position").interest_position("value", &Position::value);
    EXPECT_TRUE(fails(types.build(), Cause::invalid_schema, "a predicted() component"));
}

/// Two clients, the second of which predicts the first one's runner.
struct SharedInput : ::testing::Test {
    static void accelerate(Step& step) {
        for (auto [entity, velocity, controls] : step.view<Velocity, Controls>().each()) {
            velocity.value.y += static_cast<float>(controls.run) * 0.01F;
        }
    }

    void start(bool shares) {
        match.emplace(
            ServerSettings{.on_warning = {}, .allows_schema = [](std::uint64_t) { return true; }},
            pebble_schema(shares));
        match->systems = accelerate;
        for (Guest** guest : {&driver, &watcher}) {
            *guest = &match->join(LinkFaults::symmetric(100ms));
            (*guest)->player.systems = accelerate;
            match->pawn(**guest);
        }
        running = match->server.spawn_now(runner_kind, Owner{driver->id()}).value();
        match->run(30);
        driver->drive(running, {.run = 1});
        match->run(30);
    }

    std::uint64_t rollbacks_in_a_second() {
        const std::uint64_t before = watcher->rollbacks();
        match->run(60);
        return watcher->rollbacks() - before;
    }

    std::optional<Match> match;
    Guest* driver = nullptr;
    Guest* watcher = nullptr;
    entt::entity running = entt::null;
};

TEST_F(SharedInput, LetsOthersPredictTheEntity) {
    start(false);
    EXPECT_GT(rollbacks_in_a_second(), 50U);
    start(true);
    EXPECT_EQ(rollbacks_in_a_second(), 0U);
    EXPECT_EQ(watcher->get<Controls>(running).run, 1);
    EXPECT_FALSE(driver->client.confirmed<Controls>(driver->copy_of(running)));
}

TEST_F(SharedInput, ReachesAFormerOwner) {
    start(true);
    match->registry.remove<Owner>(running);
    for (int tick = 0; tick < 40; ++tick) {
        ASSERT_TRUE(match->server.set_input(running, Controls{.run = 1}));
        match->run();
    }
    EXPECT_EQ(driver->get<Controls>(running).run, 1);
}

TEST_F(SharedInput, IsLeftOutForAClientOfAPatchThatLacksIt) {
    start(true);
    Guest& older = match->connect({}, {.on_warning = {}}, pebble_schema(false));
    match->run(30);
    match->camera(older, 0, 1000);
    match->run(30);
    EXPECT_TRUE(older.holds<Position>(running));
    EXPECT_FALSE(older.holds<Controls>(running));
}

TEST_F(SharedInput, IsNotSaved) {
    start(true);
    Match other{{}, pebble_schema()};
    const auto adopted = other.server.adopt(match->server.export_entities({&running, 1}).value());
    EXPECT_FALSE(other.registry.all_of<Controls>(adopted.value()[0]));
}

TEST(SharedInputSchema, NeedsAnInputThatChangesAreNoticedIn) {
    SchemaBuilder types;
    types.share_input<Controls>(1);
    EXPECT_TRUE(fails(types.build(), Cause::invalid_schema, "is not registered as an input"));
    types.input<Controls>(1, "Controls").field("run", &Controls::run);
    types.archetype(1, "Quiet", {.signals_only = true}).may_have<Controls>();
    EXPECT_TRUE(fails(types.build(), Cause::invalid_schema, "Quiet lists Controls"));
}

} // namespace
} // namespace entangle::test
