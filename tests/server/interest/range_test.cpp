#include "server/server_host.hpp"
#include "support/match.hpp"

namespace entangle::test {
namespace {

struct Ranges : ::testing::Test {
    entt::entity seen_from(float range, float x) {
        return make(match.server, Kind::mover, Position{{x, 0, 0}}, VisibleRange{range});
    }
    bool sees(entt::entity entity) {
        match.run(2);
        return guest.has(entity);
    }

    Match match;
    Guest& guest = match.join();
    entt::entity camera = match.camera(guest, 0, 100);
};

TEST_F(Ranges, ReplaceTheViewpointsRadiusEitherWay) {
    EXPECT_TRUE(sees(seen_from(2000, 1999)));
    EXPECT_FALSE(sees(seen_from(2000, 2201)));
    EXPECT_TRUE(sees(seen_from(10, 9)));
    EXPECT_TRUE(sees(match.place(99)));

    const entt::entity coin = seen_from(10, 11);
    EXPECT_FALSE(sees(coin));
    const Explanation why = *match.server.explain(guest.id(), coin);
    EXPECT_EQ(why.reason, Reason::outside_radius);
    EXPECT_EQ(why.radius, 10);
}

TEST_F(Ranges, HaveHysteresis) {
    const entt::entity tower = seen_from(1000, 1000 * (1 + InterestSettings{}.hysteresis / 2));
    EXPECT_FALSE(sees(tower));
    match.x(camera) = match.x(tower) - 999;
    EXPECT_TRUE(sees(tower));
    match.x(camera) = 0;
    EXPECT_TRUE(sees(tower));
    match.x(camera) = match.x(tower) - 1000 * (1 + InterestSettings{}.hysteresis * 1.1F);
    EXPECT_FALSE(sees(tower));
}

TEST_F(Ranges, CanBeAddedWrittenAndRemoved) {
    const entt::entity beacon = match.place(500);
    EXPECT_FALSE(sees(beacon));
    float& distance = match.registry.emplace<VisibleRange>(beacon, 600.0F).distance;
    EXPECT_TRUE(sees(beacon));
    distance = 300;
    EXPECT_FALSE(sees(beacon));
    distance = std::numeric_limits<float>::infinity();
    EXPECT_TRUE(sees(beacon));
    distance = std::numeric_limits<float>::quiet_NaN();
    EXPECT_FALSE(sees(beacon));
    distance = 501;
    EXPECT_TRUE(sees(beacon));
    match.registry.remove<VisibleRange>(beacon);
    EXPECT_FALSE(sees(beacon));
}

TEST_F(Ranges, LeaveNoLayerBehindThatNoEntityIsIn) {
    const auto& proximity = detail::host_of(match.server).scopes.interest().book().proximity();
    const entt::entity tower = seen_from(2000, 500);
    const entt::entity noise = seen_from(200, 1);
    for (int tick = 0; tick < 40; ++tick) {
        match.registry.get<VisibleRange>(noise).distance *= 0.9F;
        match.run();
    }
    match.run(10);
    EXPECT_EQ(proximity.layer_count(), 3U);
    match.registry.destroy(noise);
    match.run(10);
    EXPECT_EQ(proximity.layer_count(), 2U);
    EXPECT_TRUE(sees(tower));
}

TEST_F(Ranges, NeedAViewpointAndYieldToRooms) {
    const entt::entity tower = seen_from(2000, 500);
    match.registry.emplace<Rooms>(tower, std::vector{RoomId{1}});
    EXPECT_FALSE(sees(tower));
    ASSERT_TRUE(match.server.join_room(guest.id(), RoomId{1}));
    EXPECT_TRUE(sees(tower));
    match.registry.destroy(camera);
    EXPECT_FALSE(sees(tower));
}

} // namespace
} // namespace entangle::test
