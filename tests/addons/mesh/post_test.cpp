#include "addons/mesh/support.hpp"

namespace entangle::test {
namespace {

using Post = TwoServers;

TEST_F(Post, ComesOnceAndInOrderWhileItsEntityCrosses) {
    const NetRef ref = drifter_on(west, 50, 150);
    west.peers.faults() = LinkFaults::symmetric(20ms, 0.1, 10ms);
    std::vector<std::uint32_t> sent;
    while (sent.size() < 600) {
        give(west, ref, sent.emplace_back(sent.size()));
        run();
    }
    run_for(3s);
    EXPECT_EQ(gifts(), sent);
    EXPECT_GE(west.mesh.status().handoffs_out, 3U);
}

TEST_F(Post, FindsAnEntityThatHasNoGhostHere) {
    const NetRef ref = drifter_on(east, 190);
    give(west, ref, 1);
    run_for(1s);
    ASSERT_THAT(gifts(), ElementsAre(1));
    EXPECT_EQ(heard.back().server, "east");
    EXPECT_EQ(heard.back().target, ref);
}

TEST_F(Post, ComesBackIfItsEntityHasEnded) {
    const NetRef ref = drifter_on(east, 105);
    run_for(500ms);
    give(west, ref, 1);
    east.server.despawn(on(east, ref));
    run_for(1s);
    EXPECT_THAT(gifts(), IsEmpty());
    ASSERT_THAT(gifts(Event::Kind::undelivered), ElementsAre(1));
    EXPECT_EQ(heard.back().server, "west");
}

TEST_F(Post, WaitsForADeadServersPlaceToBeTaken) {
    const NetRef ref = drifter_on(east, 190);
    run_for(500ms);
    kill(east);
    give(west, ref, 1);
    run_for(5s);
    EXPECT_THAT(gifts(), ElementsAre(1));
}

TEST_F(Post, IsRefusedOnceTooMuchIsWaiting) {
    const NetRef ref = drifter_on(east, 105);
    run_for(500ms);
    west.cut_off_from = {"east"};
    Result<> sent;
    for (int round = 0; round < 100 && sent; ++round) {
        for (int count = 0; count < 100'000 && sent; ++count) {
            sent = west.server.send(Recipients::authority_of(ref), Gift{});
        }
        run(6);
    }
    ASSERT_FALSE(sent);
    EXPECT_EQ(sent.error().cause, Cause::limit_exceeded);
}

TEST_F(Post, ToClientsReachesThoseOfOtherServers) {
    const Player& player = join(east, 190);
    west.server.send(Recipients::all(), News{}).value();
    west.server.send(player.client.id(), News{}).value();
    west.server.send(Recipients::all_but(player.client.id()), News{}).value();
    run_for(1s);
    EXPECT_THAT(client_events, ElementsAre(Event::Kind::message, Event::Kind::message));
}

TEST(PostWithoutAMesh, ComesBeforeTheNextStep) {
    testing::Harness alone{make_schema()};
    const entt::entity entity = alone.server.spawn_now(trinket).value();
    alone.server.send(Recipients::authority_of(entity), Gift{.coins = 3}).value();
    alone.run();
    ASSERT_EQ(alone.server.events().size(), 1U);
    EXPECT_EQ(alone.server.events().front().entity, entity);
    EXPECT_EQ(alone.server.events().front().message<Gift>().value_or(Gift{}).coins, 3);
}

} // namespace
} // namespace entangle::test
