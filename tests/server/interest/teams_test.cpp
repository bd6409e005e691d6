#include "support/match.hpp"

#include <glm/geometric.hpp>

#include <random>

namespace entangle::test {
namespace {

constexpr RoomId red_team{1};

struct Teams : ::testing::Test {
    Teams() {
        match.server.join_room(first.id(), red_team).value();
        match.server.join_room(ally.id(), red_team).value();
    }

    Match match;
    Guest& first = match.join();
    Guest& ally = match.join();
    Guest& enemy = match.join();
};

TEST_F(Teams, ARoomsViewpointServesAllWhoAreInIt) {
    const entt::entity scout = match.place(0);
    match.registry.emplace<RoomViewpoint>(scout, red_team, 10.0F);
    match.registry.emplace<Viewpoint>(scout, first.id(), 30.0F);
    const entt::entity close = match.place(8);
    const entt::entity distant = match.place(25);
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(first.has(close) && first.has(distant));
    EXPECT_TRUE(ally.has(close) && !ally.has(distant));
    EXPECT_FALSE(enemy.has(close));

    match.server.leave_room(ally.id(), red_team).value();
    match.server.join_room(enemy.id(), red_team).value();
    ASSERT_TRUE(match.catch_up());
    EXPECT_FALSE(ally.has(close));
    EXPECT_TRUE(enemy.has(close));
}

TEST_F(Teams, AnArmyOfViewpointsSeesWhatIsNearAnyOfThem) {
    std::mt19937 random{1};
    const auto scatter = [&](unsigned extent) {
        return glm::vec3{random() % extent, random() % extent, 0} -
               glm::vec3{extent / 2, extent / 2, 0};
    };
    for (int index = 0; index < 300; ++index) {
        const entt::entity unit =
            make(match.server, Kind::mover, Position{scatter(200)}, Velocity{scatter(40)});
        if (index < 60) {
            const float radius = index == 0 ? 70.0F : 8.0F;
            match.registry.emplace<RoomViewpoint>(unit, index % 2 == 0 ? red_team : RoomId{2},
                                                  radius);
        }
    }
    match.server.join_room(enemy.id(), RoomId{2}).value();
    for (int tick = 0; tick < 20; ++tick) {
        match.run(3);
        for (const auto [unit, place] : match.registry.view<Position>().each()) {
            float nearest = 1e9F;
            for (const auto [eye, from, sight] :
                 match.registry.view<Position, RoomViewpoint>().each()) {
                const float radii = glm::distance(from.value, place.value) / sight.radius;
                nearest = sight.room == red_team ? std::min(nearest, radii) : nearest;
            }
            const bool seen = match.server.sees(ally.id(), unit);
            ASSERT_TRUE(seen ? nearest < 1.11F : nearest > 0.99F) << nearest;
        }
    }
}

TEST_F(Teams, ALargeOneSeesWhatIsNearAnyOfItsUnits) {
    for (int count = 0; count < 10; ++count) {
        match.server.join_room(match.join().id(), red_team).value();
    }
    for (int unit = 0; unit < 12; ++unit) {
        match.registry.emplace<RoomViewpoint>(match.place(static_cast<float>(unit)), red_team,
                                              50.0F);
    }
    const entt::entity walker = match.place(70);
    for (const float x : {70.0F, 60.0F, 0.0F, -49.0F, -58.0F}) {
        match.x(walker) = x;
        match.run(2);
        EXPECT_EQ(match.server.sees(ally.id(), walker), x > -50 && x < 61) << x;
    }
}

TEST_F(Teams, SeeEachNewSetOfRoomsAtOnceAndFollowItsMoves) {
    match.camera(first, 0, 10);
    for (std::uint32_t number = 2; number < 20; ++number) {
        const entt::entity own = make(match.server, Kind::mover, Position{{30, 0, 0}},
                                      Rooms{{red_team, RoomId{number}}});
        for (const float x : {number % 2 == 0 ? 5.0F : 30.0F, 5.0F, 30.0F}) {
            match.x(own) = x;
            match.run();
            ASSERT_EQ(match.server.sees(first.id(), own), x < 10) << number;
        }
    }
}

TEST(Predicate, IsAskedOnceAboutAnEntityThatManyViewpointsReach) {
    int asked = 0;
    const auto count = [&](ClientId, entt::const_handle) { return ++asked > 0; };
    Match match{{.interest = {.predicate = count}}};
    const Guest& guest = match.join();
    match.place(0);
    for (int eye = 0; eye < 20; ++eye) {
        match.camera(guest, 0, 10);
    }
    match.run(5);
    asked = 0;
    match.run();
    EXPECT_EQ(asked, 1);
}

TEST_F(Teams, ANewcomerDoesNotInheritTheRoomsOfOneWhoLeft) {
    const entt::entity scout = match.place(0);
    match.registry.emplace<RoomViewpoint>(scout, red_team, 10.0F);
    match.server.kick(ally.id(), "bye").value();
    match.run(5);
    const Guest& newcomer = match.join();
    match.server.send(Recipients::in_room(red_team), Chat{{1}}).value();
    ASSERT_TRUE(match.catch_up());
    EXPECT_FALSE(newcomer.has(scout));
    EXPECT_THAT(newcomer.events.numbers(), IsEmpty());
}

TEST_F(Teams, AChildsRoomsKeepItFromOthersWhoSeeItsParent) {
    const entt::entity barracks = match.crate();
    const entt::entity queue = make(match.server, Kind::crate, Parent{barracks}, Rooms{{red_team}});
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(ally.has(queue));
    EXPECT_TRUE(enemy.has(barracks) && !enemy.has(queue));
    EXPECT_EQ(match.server.explain(enemy.id(), queue)->reason, Reason::no_shared_room);

    match.server.leave_room(ally.id(), red_team).value();
    match.server.join_room(enemy.id(), red_team).value();
    ASSERT_TRUE(match.catch_up());
    EXPECT_FALSE(ally.has(queue));
    EXPECT_TRUE(enemy.has(queue));
}

TEST_F(Teams, AMessageToARoomReachesThoseInIt) {
    match.server.send(Recipients::in_room(red_team), Chat{{7}}).value();
    match.run(5);
    EXPECT_THAT(first.events.numbers(), ElementsAre(7));
    EXPECT_THAT(ally.events.numbers(), ElementsAre(7));
    EXPECT_THAT(enemy.events.numbers(), IsEmpty());
}

TEST_F(Teams, AReferenceToAHiddenEntityRaisesNoEvent) {
    const entt::entity secret = make(match.server, Kind::crate, Rooms{{red_team}});
    const entt::entity turret = make(match.server, Kind::crate, Target{});
    ASSERT_TRUE(match.catch_up());
    enemy.events.clear();
    match.registry.get<Target>(turret).entity = secret;
    match.run(10);
    match.server.despawn(secret);
    match.run(10);
    EXPECT_THAT(enemy.events.kinds(), IsEmpty());
}

TEST_F(Teams, AClientCanForgetAFrozenEntity) {
    const entt::entity camera = match.camera(enemy, 0, 10);
    const entt::entity base = match.place(0, Kind::statue);
    const entt::entity annex = make(match.server, Kind::statue, Parent{base});
    ASSERT_TRUE(match.catch_up());
    match.x(camera) = 100;
    ASSERT_TRUE(match.catch_up());
    const entt::entity ghost = enemy.copy_of(base);
    enemy.client.despawn(ghost);
    ASSERT_TRUE(match.run_until([&] { return enemy.events.count(On::forgotten) > 0; }));
    EXPECT_EQ(enemy.get<Parent>(annex).entity, nobody);
    match.run();
    EXPECT_EQ(enemy.events.only(On::forgotten).entity, ghost);
    EXPECT_FALSE(enemy.registry.valid(ghost));

    match.x(camera) = 0;
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(enemy.has(base));
}

} // namespace
} // namespace entangle::test
