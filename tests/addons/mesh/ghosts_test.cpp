#include "addons/mesh/support.hpp"

namespace entangle::test {
namespace {

using Ghosts = TwoServers;

TEST_F(Ghosts, AreOnlyOfWhatIsNearTheBorder) {
    const NetRef near = drifter_on(west, 75, 0, 7);
    const NetRef far = drifter_on(west, 65);
    run_for(500ms);
    ASSERT_TRUE(on(east, near));
    EXPECT_TRUE((on(east, near).all_of<Ghost, SimulatedProxy>()));
    EXPECT_FALSE(on(east, near).all_of<Active>());
    EXPECT_EQ(on(east, near).get<Purse>().coins, 7);
    EXPECT_FALSE(on(east, far));
    EXPECT_EQ(east.mesh.whereabouts(near).server, "west");
    EXPECT_EQ(east.mesh.status().ghosts, 1U);

    on(west, near).get<Position>().value.x = 10;
    run_for(2s);
    EXPECT_FALSE(on(east, near));
}

TEST_F(Ghosts, EndWithTheirEntity) {
    const NetRef ref = drifter_on(west, 95);
    run_for(500ms);
    ASSERT_TRUE(on(east, ref));
    west.server.despawn(on(west, ref));
    run(3);
    EXPECT_FALSE(on(east, ref));
}

TEST_F(Ghosts, HaveOnlyTheSavedComponentsThatAreMeantForThem) {
    const NetRef ref = drifter_on(west, 95);
    on(west, ref).emplace<Mood>(3);
    on(west, ref).emplace<Diary>();
    run_for(500ms);
    EXPECT_EQ(on(east, ref).get<Mood>().value, 3);
    EXPECT_FALSE(on(east, ref).all_of<Diary>());
    on(west, ref).remove<Mood>();
    run(3);
    EXPECT_FALSE(on(east, ref).all_of<Mood>());
}

TEST_F(Ghosts, UndoAWriteAndSaySo) {
    const NetRef ref = drifter_on(west, 95, 0, 7);
    run_for(500ms);
    on(east, ref).get<Purse>().coins = 99;
    run(3);
    EXPECT_EQ(on(east, ref).get<Purse>().coins, 7);
    EXPECT_EQ(on(west, ref).get<Purse>().coins, 7);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("is a ghost")));
}

TEST_F(Ghosts, UndoAddingAndRemovingComponents) {
    const NetRef ref = drifter_on(west, 95, 0, 7);
    run_for(500ms);
    on(east, ref).remove<Purse>();
    on(east, ref).emplace<Quarry>();
    run(3);
    EXPECT_TRUE(on(east, ref).all_of<Purse>());
    EXPECT_FALSE(on(east, ref).all_of<Quarry>());
}

TEST_F(Ghosts, KeepMovingWhenOneOfThemLosesAComponent) {
    const NetRef robbed = drifter_on(west, 80, 6, 7);
    const NetRef other = drifter_on(west, 80, 6);
    run_for(500ms);
    on(east, robbed).remove<Purse>();
    for (int tick = 0; tick < 3; ++tick) {
        const float before = on(east, other).get<Position>().value.x;
        run();
        EXPECT_GT(on(east, other).get<Position>().value.x, before);
    }
    EXPECT_EQ(on(east, robbed).get<Purse>().coins, 7);
}

TEST_F(Ghosts, CannotBeDespawnedHere) {
    const NetRef ref = drifter_on(west, 95);
    run_for(500ms);
    east.server.despawn(on(east, ref));
    run_for(500ms);
    EXPECT_TRUE(on(east, ref));
    EXPECT_TRUE(has(west, ref));
}

TEST_F(Ghosts, NameAnEntityOnceItHasCome) {
    const NetRef hunter = drifter_on(west, 95);
    const NetRef prey = drifter_on(west, 10);
    on(west, hunter).emplace<Quarry>(on(west, prey).entity());
    run_for(500ms);
    EXPECT_TRUE(on(east, hunter).get<Quarry>().entity == entt::null);
    on(west, prey).get<Position>().value.x = 90;
    run_for(500ms);
    EXPECT_EQ(east.server.ref(on(east, hunter).get<Quarry>().entity), prey);
}

TEST_F(Ghosts, AreSentToClientsAndExplained) {
    const Player& player = join(east, 110);
    const NetRef ref = drifter_on(west, 95, 0, 7);
    run_for(1s);
    EXPECT_EQ(player.registry.get<Purse>(player.client.resolve(ref)).coins, 7);
    const auto explain = [&] {
        return east.server.explain(player.client.id(), on(east, ref)).value();
    };
    EXPECT_EQ(explain().server, "west");

    west.cut_off_from = {"east"};
    run_for(1s);
    EXPECT_EQ(explain().reason, Reason::server_silent);
    EXPECT_THAT(explain().text(), HasSubstr("west"));
    EXPECT_TRUE(east.mesh.whereabouts(ref).is_stale);

    west.cut_off_from.clear();
    on(west, ref).get<Purse>().coins = 8;
    run_for(2s);
    EXPECT_EQ(player.registry.get<Purse>(player.client.resolve(ref)).coins, 8);
    EXPECT_THAT(client_events, ElementsAre(Event::Kind::spawned));
}

} // namespace
} // namespace entangle::test
