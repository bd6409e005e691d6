#include "scene/check.hpp"
#include "scene/crowd.hpp"

#include <entangle/testing.hpp>

#include <gmock/gmock.h>

namespace bench {
namespace {

using testing::HasSubstr;

/// A client that is in step with a small scene, until a test spoils that.
class SceneCheck : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_TRUE(harness.run_until([&] { return client.id() != entangle::ClientId::none; }));
        crowd.add_viewpoint(0, client.id());
        for (int tick = 0; tick < 30; ++tick) {
            crowd.advance();
            harness.run();
            lag.record(harness.server.tick(), crowd.truth());
        }
        truth = crowd.truth();
        sight = crowd.sight(0);
        ASSERT_EQ(check().first_mismatch, "");
        ASSERT_EQ(check_lag().first_mismatch, "");
    }

    Tally check() {
        Tally tally;
        check_view(truth, sight, client, tally);
        return tally;
    }

    Tally check_lag() {
        Tally tally;
        lag.check(0, truth, sight, client, tally);
        return tally;
    }

    template <typename Component>
    Component& shown() {
        return client.registry().get<Component>(client.resolve(truth.refs[0]));
    }

    Scene scene{.clients = 1, .entities = 100, .movers = 100, .side = 100, .radius = 40};
    entangle::testing::Harness harness{scene.schema()};
    Crowd crowd{scene, harness.server};
    entangle::Client& client = harness.add_player().client;
    LagCheck lag;
    Truth truth;
    Sight sight;
};

TEST_F(SceneCheck, CountsFiveValuesForEachEntityHeld) {
    EXPECT_EQ(check().values_checked, 5 * client.registry().storage<Position>().size());
}

TEST_F(SceneCheck, CatchesAnErrorOfOneStepInAnyField) {
    shown<Position>().value += position_step;
    shown<Yaw>().radians += 6.2831853F / 1024;
    ++shown<Health>().points;
    EXPECT_EQ(check().mismatches, 5U);
    EXPECT_EQ(check_lag().mismatches, 5U);
}

TEST_F(SceneCheck, CatchesAValueBetweenSteps) {
    shown<Position>().value.z = position_step / 10;
    EXPECT_THAT(check().first_mismatch, HasSubstr("position"));
}

TEST_F(SceneCheck, CatchesAMissingEntity) {
    sight.radius *= 2;
    EXPECT_THAT(check().first_mismatch, HasSubstr("is missing"));
}

TEST_F(SceneCheck, CatchesAnEntityOutOfRange) {
    sight.radius /= 2;
    EXPECT_THAT(check().first_mismatch, HasSubstr("gone or out of range"));
}

TEST_F(SceneCheck, MeasuresHowLongAClientWaits) {
    EXPECT_EQ(lag.longest_wait(), 1);
    harness.players.front().frozen = true;
    for (int tick = 0; tick < 10; ++tick) {
        crowd.advance();
        harness.run();
        lag.record(harness.server.tick(), crowd.truth());
    }
    truth = crowd.truth();
    EXPECT_EQ(check_lag().mismatches, 0U);
    EXPECT_EQ(lag.longest_wait(), 11);
    EXPECT_GT(check().mismatches, 0U);
}

TEST(ShotCheck, CatchesAWrongShotAMissingOneAndOneThatLingers) {
    const Scene scene{.clients = 1, .entities = 10, .movers = 10, .side = 100, .shots_per_tick = 2};
    entangle::testing::Harness harness{scene.schema()};
    Crowd crowd{scene, harness.server};
    entangle::Client& client = harness.add_player().client;
    const auto play = [&](int ticks) {
        for (; ticks > 0; --ticks) {
            crowd.advance();
            harness.run();
        }
    };
    ShotCheck shots;
    const auto check = [&] {
        Tally tally;
        shots.check(crowd.shots(), {}, client, tally);
        return tally;
    };
    play(90);
    EXPECT_EQ(check().values_checked, 3U * 2 * Shots::life_ticks);
    EXPECT_EQ(check().first_mismatch, "");
    EXPECT_EQ(shots.missing_ratio(), 0);

    const entt::entity shot = client.resolve(crowd.shots().recent()[90].ref);
    client.registry().get<Position>(shot).value.x += position_step;
    EXPECT_THAT(check().first_mismatch, HasSubstr("position"));
    client.registry().emplace<entangle::Despawning>(shot);
    check();
    EXPECT_GT(shots.missing_ratio(), 0);
    harness.players.front().frozen = true;
    play(70);
    EXPECT_THAT(check().first_mismatch, HasSubstr("gone or out of range"));
}

} // namespace
} // namespace bench
