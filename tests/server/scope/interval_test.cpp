#include "support/match.hpp"

#include <map>
#include <set>

namespace entangle::test {
namespace {

Schema paced_schema() {
    return game_schema([](SchemaBuilder& types) {
        types.archetype(Kind::extra, "Deer")
            .updates<Position, Health>()
            .may_have<Velocity, Ammo>()
            .send_interval(3, 100)
            .send_interval(10, 300);
    });
}

struct Intervals : ::testing::Test {
    /// In how many of the next 120 sends the client is told of a change.
    int updates_of(entt::entity entity) {
        match.run(120);
        int updates = 0;
        for (int tick = -20; tick < 120; ++tick) {
            const int before = guest.health(entity);
            ++match.health(entity);
            match.run();
            updates += tick >= 0 && guest.health(entity) != before ? 1 : 0;
        }
        return updates;
    }

    Match match{{}, paced_schema()};
    Guest& guest = match.join(LinkFaults::symmetric(100ms));
    entt::entity camera = match.camera(guest, 0, 1000);
    entt::entity deer = match.place(500, Kind::extra);
};

TEST_F(Intervals, FollowTheDistanceToTheNearestViewpoint) {
    EXPECT_EQ(updates_of(deer), 12);
    match.x(deer) = 299;
    EXPECT_EQ(updates_of(deer), 40);
    match.x(camera) = 200;
    EXPECT_EQ(updates_of(deer), 120);
    match.x(camera) = -200;
    EXPECT_EQ(updates_of(deer), 12);
    match.camera(guest, 390, 95);
    EXPECT_EQ(updates_of(deer), 120);
}

TEST_F(Intervals, SpareOwnersAndOtherArchetypes) {
    EXPECT_EQ(updates_of(match.place(500)), 120);
    match.registry.emplace<Owner>(deer, guest.id());
    EXPECT_EQ(updates_of(deer), 120);
}

TEST_F(Intervals, DelayNeitherTheLastValueNorAnEnd) {
    guest.set_loss(0.3);
    updates_of(deer);
    EXPECT_TRUE(match.catch_up());
    guest.set_loss(0);
    std::set<Reason> reasons;
    for (int tick = 0; tick < 10; ++tick) {
        ++match.health(deer);
        match.run();
        reasons.insert(match.server.explain(guest.id(), deer)->reason);
    }
    EXPECT_TRUE(reasons.contains(Reason::waiting_for_interval));

    const NetRef ref = match.server.ref(deer);
    match.registry.emplace<OwnerOnly>(deer);
    match.run(5);
    EXPECT_FALSE(guest.has(ref));
}

TEST_F(Intervals, AnEntityMovesSmoothlyThroughEveryBoundaryBothWays) {
    for (const float speed : {-30.0F, 30.0F}) {
        match.set_speed(deer, speed);
        match.run(60);
        for (int frame = 0; frame < 2000; ++frame) {
            const float before = guest.shown_x(deer).value();
            match.advance(Duration{1s} / 144);
            // The picture runs up to a quarter slower or faster while its lag changes.
            ASSERT_NEAR((guest.shown_x(deer).value() - before) * 144 / speed, 1, 0.35F)
                << match.x(deer);
        }
    }
}

TEST_F(Intervals, AFarEntityIsShownAndRewoundToItsOwnTick) {
    const entt::entity pawn = match.pawn(guest);
    match.set_speed(deer, 10);
    match.run(180);
    const double lag = guest.client.view_tick() - guest.client.view_tick_of(guest.copy_of(deer));
    EXPECT_NEAR(lag, 9, 1);
    EXPECT_EQ(guest.client.view_tick_of(guest.copy_of(pawn)), guest.client.view_tick());

    float aim = 0;
    std::map<Tick, float> aims;
    float worst = -1;
    guest.player.systems = [&](Step& step) { aims.try_emplace(step.tick(), aim); };
    match.systems = [&](Step& step) {
        play(step);
        if (aims.contains(step.tick())) {
            const float seen = step.as_seen_by<Position>(pawn, deer).value().value.x;
            worst = std::max(worst, std::abs(seen - aims[step.tick()]));
        }
    };
    for (int frame = 0; frame < 300; ++frame) {
        aim = guest.shown_x(deer).value();
        guest.drive(pawn, {});
        match.advance(Duration{1s} / 144);
    }
    EXPECT_NEAR(worst, 0, 0.05F);
}

TEST(Rewinding, FollowsTheLagThroughABoundaryBeyondMaxRewindAndWithoutInterpolation) {
    for (const bool interpolates : {true, false}) {
        Match match{{.max_rewind = 250ms}, paced_schema()};
        Guest& guest = match.join(LinkFaults::symmetric(100ms),
                                  {.smoothing = {.interpolation = interpolates}});
        const entt::entity pawn = match.pawn(guest);
        const entt::entity deer = match.place(335, Kind::extra);
        match.registry.emplace<VisibleRange>(deer, 1000.0F);
        match.set_speed(deer, 10);
        match.run(20);

        double aim = 0;
        std::map<Tick, double> aims;
        std::map<Tick, float> places;
        double worst = -1;
        guest.player.systems = [&](Step& step) { aims.try_emplace(step.tick(), aim); };
        match.systems = [&](Step& step) {
            play(step);
            const auto seen = step.as_seen_by<Position>(pawn, deer);
            places[step.tick()] = match.x(deer);
            if (places.size() > 60 && aims.contains(step.tick())) {
                const double ago = static_cast<double>(step.tick()) - aims[step.tick()];
                const double moved = match.x(deer) - seen.value().value.x;
                const double speed = (match.x(deer) - places[step.tick() - 50]) / 50;
                worst = std::max(worst, std::abs(moved / speed - ago));
            }
        };
        for (int frame = 0; frame < 600; ++frame) {
            aim = guest.client.view_tick_of(guest.copy_of(deer));
            guest.drive(pawn, {});
            match.advance(Duration{1s} / 144);
        }
        EXPECT_NEAR(worst, 0, 0.3) << interpolates;
        EXPECT_NEAR(guest.client.view_tick() - guest.client.view_tick_of(guest.copy_of(deer)),
                    interpolates ? 9 : 0, 0.01);
    }
}

TEST_F(Intervals, AChildGoesByTheDistanceOfItsParent) {
    const entt::entity rider = make(match.server, Kind::extra, Parent{deer});
    const entt::entity hat = make(match.server, Kind::extra, Parent{rider});
    EXPECT_EQ(updates_of(hat), 12);
    match.x(deer) = 50;
    EXPECT_EQ(updates_of(hat), 120);
}

Result<Schema> schema_paced(std::uint32_t sends, float beyond) {
    SchemaBuilder types;
    types.component<Health>(1, "Health").field("points", &Health::points);
    types.archetype(Kind::crate, "Crate").updates<Health>().send_interval(sends, beyond);
    return types.build();
}

TEST(FixedInterval, NeedsNoPositionAndIsNotHashed) {
    Match match{{}, *schema_paced(4, 0)};
    match.systems = {};
    Guest& guest = match.connect();
    guest.player.systems = {};
    const entt::entity crate = match.crate();
    match.run(60);
    guest.events.clear();
    for (int tick = 0; tick < 100; ++tick) {
        ++match.health(crate);
        match.run();
    }
    EXPECT_EQ(guest.events.count(On::component_changed), 25U);
    EXPECT_EQ(schema_paced(4, 0)->hash(), schema_paced(1, 0)->hash());
}

TEST(FixedInterval, OutOfBoundsIsAClearError) {
    EXPECT_TRUE(fails(schema_paced(0, 0), Cause::invalid_schema, "1 to 64"));
    EXPECT_TRUE(fails(schema_paced(65, 0), Cause::invalid_schema, "1 to 64"));
    EXPECT_TRUE(fails(schema_paced(2, -1), Cause::invalid_schema, "Crate"));
    EXPECT_TRUE(fails(schema_paced(2, 50), Cause::invalid_schema, "interest_position"));
}

} // namespace
} // namespace entangle::test
