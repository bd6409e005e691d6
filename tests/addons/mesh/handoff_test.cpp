#include "addons/mesh/support.hpp"

namespace entangle::test {
namespace {

using Handoff = TwoServers;

TEST_F(Handoff, KeepsTheIdentityTheHandlesAndTheSavedState) {
    const NetRef ref = drifter_on(west, 90, 10, 7);
    on(west, ref).emplace<Diary>().shouts = 5;
    run_for(500ms);
    const entt::entity original = on(west, ref);
    const entt::entity ghost = on(east, ref);
    ASSERT_TRUE(run_until([&] { return has(east, ref); }));
    EXPECT_EQ(on(east, ref).entity(), ghost);
    EXPECT_EQ(on(east, ref).get<Diary>().shouts, 5U);
    EXPECT_TRUE(on(east, ref).all_of<Active>());
    EXPECT_EQ(on(west, ref).entity(), original);
    EXPECT_TRUE(on(west, ref).all_of<Ghost>());
    EXPECT_FALSE(on(west, ref).all_of<Diary>());
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Handoff, CostsTheEntityNoTick) {
    west.coordinator.delay = 30ms;
    const NetRef crosser = drifter_on(west, 90, 12);
    const NetRef stayer = drifter_on(west, 10, 12);
    run_for(3s);
    ASSERT_TRUE(has(east, crosser));
    EXPECT_NEAR(on(east, crosser).get<Position>().value.x -
                    on(west, stayer).get<Position>().value.x,
                80, 0.05);
}

TEST_F(Handoff, TakesChildrenAndGroupsAlong) {
    const NetRef leader = drifter_on(west, 90, 10);
    const NetRef member = drifter_on(west, 10);
    on(west, member).emplace<Group>(on(west, leader).entity());
    const NetRef child = west.server.spawn(trinket, Parent{on(west, leader)}).value();
    west.server.spawn(shadow, Parent{on(west, leader)}).value();
    ASSERT_TRUE(run_until([&] { return has(east, leader); }));
    EXPECT_TRUE(has(east, member) && has(east, child));
    EXPECT_EQ(east.server.ref(on(east, child).get<Parent>().entity), leader);
    EXPECT_EQ(east.server.entities(shadow).size(), 1U);
    EXPECT_EQ(west.server.entities(shadow).size(), 0U);
}

TEST_F(Handoff, LeavesAnEntityOnTheBorderAlone) {
    const NetRef ref = drifter_on(west, 99);
    for (int turn = 0; turn < 20; ++turn) {
        on(west, ref).get<Position>().value.x = turn % 2 == 0 ? 101.5F : 98.5F;
        run_for(300ms);
    }
    EXPECT_EQ(west.mesh.status().handoffs_out, 0U);
}

TEST_F(Handoff, WaitsWhileAnEntityIsPinned) {
    const NetRef ref = drifter_on(west, 180);
    on(west, ref).emplace<Pinned>();
    run_for(2s);
    EXPECT_TRUE(has(west, ref));
    EXPECT_TRUE(on(east, ref).all_of<Ghost>());
    on(west, ref).remove<Pinned>();
    run_for(500ms);
    EXPECT_TRUE(has(east, ref));
}

TEST_F(Handoff, GoesByTheRoomBeforeThePosition) {
    const NetRef ref = drifter_on(west, 10);
    on(west, ref).emplace<Rooms>(std::vector{dungeon});
    run_for(500ms);
    ASSERT_TRUE(has(east, ref));
    on(east, ref).remove<Rooms>();
    run_for(500ms);
    EXPECT_TRUE(has(west, ref));
}

TEST_F(Handoff, IsExplainedWhileItIsUnderWay) {
    const Player& player = join(west, 90);
    const NetRef ref = drifter_on(west, 95, 10);
    west.coordinator.delay = 100ms;
    ASSERT_TRUE(run_until([&] { return west.mesh.whereabouts(ref).in_transit; }));
    const Explanation explanation = west.server.explain(player.client.id(), on(west, ref)).value();
    EXPECT_EQ(explanation.reason, Reason::in_hand_off);
    EXPECT_EQ(explanation.server, "east");
}

TEST_F(Handoff, PassesOverAClientThatAListenerHasKicked) {
    start(settings_of("third", {CellId{2}}));
    for (const Player* player : {&join(west, 50), &join(west, 60)}) {
        on(west, pawn_of(*player)).emplace<Pinned>();
    }
    on(west, pawn_of(players[0])).get<Position>().value.x = 150;
    on(west, pawn_of(players[1])).emplace<Rooms>(std::vector{dungeon});
    west.registry.clear<Pinned>();
    struct Bouncer {
        void kick() const { static_cast<void>(server->kick(server->clients().front(), "out")); }
        Server* server;
    } const bouncer{&west.server};
    const entt::scoped_connection listener =
        west.registry.on_construct<Ghost>().connect<&Bouncer::kick>(bouncer);
    ASSERT_TRUE(run_until([&] { return west.server.clients().empty(); }));
    EXPECT_EQ(west.mesh.status().clients_out, 1U);
}

struct Picky : TwoServers {
    Picky()
        : TwoServers{make_schema(60, [](SchemaBuilder& types) {
              types.recipe(drifter, [](entt::handle entity, Role) {
                  return entity.all_of<Restored>() && entity.get<Purse>().coins == 13
                             ? Error{Cause::refused, "unlucky"}
                             : Result<>{};
              });
          })} {}
};

TEST_F(Picky, AHandoffThatARecipeRefusesHoldsUpNoOtherServers) {
    Node& third = start(settings_of("third"));
    run_for(500ms);
    drifter_on(west, 150, 0, 13);
    run_for(500ms);
    const NetRef ref = drifter_on(third, 150);
    run_for(500ms);
    EXPECT_TRUE(has(east, ref));
    EXPECT_THAT(warnings, Contains(HasSubstr("unlucky")));
    EXPECT_EQ(west.mesh.status().unconfirmed, 1U);
}

TEST_F(Handoff, NeverLeavesBeforeItsCheckpoint) {
    const NetRef ref = drifter_on(west, 50, 0, 7);
    run_for(500ms);
    west.coordinator.loses_requests = true;
    on(west, ref).get<Position>().value.x = 150;
    on(west, ref).get<Purse>().coins = 8;
    run_for(1s);
    EXPECT_FALSE(has(east, ref));
    kill(west);
    ASSERT_TRUE(run_until([&] { return has(east, ref); }));
    EXPECT_EQ(on(east, ref).get<Purse>().coins, 7);
}

TEST_F(Handoff, IsFinishedByWhoeverTakesTheSendersPlace) {
    const NetRef ref = drifter_on(west, 150, 0, 8);
    west.cut_off_from = {"east"};
    ASSERT_TRUE(run_until([&] { return west.mesh.status().unconfirmed == 1; }));
    run(3);
    kill(west);
    ASSERT_TRUE(run_until([&] { return has(east, ref); }));
    EXPECT_EQ(on(east, ref).get<Purse>().coins, 8);
}

} // namespace
} // namespace entangle::test
