#include "support/match.hpp"
#include "support/pair.hpp"

namespace entangle::test {
namespace {

/// A client that has a small world and can be cut off from it.
struct Resume : ::testing::Test {
    void drop(std::size_t ticks = 90) {
        guest.set_loss(1);
        match.run(ticks);
        ASSERT_EQ(guest.client.state(), ClientState::interrupted);
    }

    void come_back() {
        guest.set_loss(0);
        ASSERT_TRUE(match.catch_up());
        ASSERT_EQ(guest.client.state(), ClientState::playing);
    }

    Match match{{.timeout = 1s, .resume_grace = 5s}};
    entt::entity kept = make(match.server, Kind::crate, Shield{});
    entt::entity doomed = match.crate();
    Guest& guest = match.join(LinkFaults::symmetric(50ms), {.timeout = 1s});
};

TEST_F(Resume, KeepsLocalEntitiesAndCatchesUp) {
    const ClientId id = guest.id();
    const entt::entity copy = guest.copy_of(kept);
    guest.registry.emplace<Trail>(copy);
    drop();
    match.server.despawn(doomed);
    match.registry.remove<Shield>(kept);
    match.crate();
    match.run(5);
    come_back();
    EXPECT_EQ(guest.id(), id);
    EXPECT_EQ(guest.copy_of(kept), copy);
    EXPECT_TRUE(guest.holds<Trail>(kept));
    EXPECT_THAT(guest.events.kinds(),
                UnorderedElementsAre(On::interrupted, On::resumed, On::despawned,
                                     On::component_removed, On::spawned));
    EXPECT_THAT(match.events.kinds(), ElementsAre(On::joined, On::interrupted, On::resumed));
}

TEST_F(Resume, LosesAndRepeatsNoReliableMessage) {
    const auto say = [&](int number) {
        ASSERT_TRUE(match.server.send(guest.id(), Chat{{number}}));
        ASSERT_TRUE(guest.client.send(Chat{{number}}));
    };
    say(1);
    match.run(3);
    say(2);
    drop();
    say(3);
    come_back();
    EXPECT_THAT(guest.events.numbers(), ElementsAre(1, 2, 3));
    EXPECT_THAT(match.events.numbers(), ElementsAre(1, 2, 3));
}

TEST_F(Resume, CostsAFifthOfAJoinWhenLittleChanged) {
    const std::vector<entt::entity> crates = match.crates(3000);
    ASSERT_TRUE(match.catch_up());
    const std::uint64_t join_bytes = match.statistics(match.join()).connection.bytes_sent;
    drop();
    for (std::size_t at = 0; at < crates.size(); at += 100) {
        match.health(crates[at]) += 1000;
    }
    const std::uint64_t before = match.statistics(guest).connection.bytes_sent;
    come_back();
    EXPECT_LE(match.statistics(guest).connection.bytes_sent - before, join_bytes / 5);
}

TEST_F(Resume, AfterTheGracePeriodTheClientJoinsAfreshWithNoLeftovers) {
    const ClientId old = guest.id();
    const entt::entity decal = make(guest.client, Kind::decal);
    drop(420);
    EXPECT_TRUE(match.events.ended(Cause::timed_out));
    match.server.despawn(doomed);
    match.registry.remove<Shield>(kept);
    come_back();
    EXPECT_NE(guest.id(), old);
    EXPECT_EQ(guest.events.count(On::joined), 1U);
    EXPECT_EQ(guest.registry.view<Health>().size(), 1U);
    EXPECT_FALSE(guest.holds<Shield>(kept));
    EXPECT_TRUE(guest.registry.valid(decal));
}

TEST_F(Resume, WorksAgainAndAgainAndInputCountsAfterwards) {
    const entt::entity pawn = match.pawn(guest);
    for (int round = 0; round < 3; ++round) {
        drop();
        come_back();
    }
    EXPECT_EQ(guest.events.count(On::resumed), 3U);
    guest.drive(pawn, {.run = 1});
    match.run(60);
    EXPECT_GT(match.x(pawn), 4);
}

TEST_F(Resume, SurvivesALostAnswer) {
    drop();
    guest.uplink().loss = 0;
    match.run(200);
    come_back();
    EXPECT_EQ(guest.events.count(On::resumed), 1U);
    EXPECT_EQ(guest.events.count(On::joined), 0U);
}

TEST_F(Resume, AKickedClientDoesNotComeBackAsItself) {
    const ClientId id = guest.id();
    drop();
    ASSERT_TRUE(match.server.kick(id, "away"));
    guest.set_loss(0);
    match.run(120);
    EXPECT_EQ(guest.events.count(On::resumed), 0U);
    EXPECT_FALSE(match.server.statistics(id));
}

TEST(Reconnect, AClientWhoseConnectionChangesResumesByItself) {
    Pair pair;
    const entt::entity crate = make(pair.server, Kind::crate);
    pair.join();
    pair.tap.cut();
    pair.registry.get<Health>(crate).points = 5;
    pair.run(30);
    EXPECT_THAT(pair.guest.events.kinds(),
                ElementsAre(On::interrupted, On::resumed, On::component_changed));
    EXPECT_EQ(pair.server.clients().size(), 1U);
    EXPECT_TRUE(pair.in_sync());
}

TEST(Reconnect, CanBeTurnedOff) {
    Pair pair{{}, {.reconnect_for = 0s}};
    pair.join();
    pair.tap.cut();
    pair.run();
    EXPECT_TRUE(pair.guest.events.ended(Cause::io_failure, "the network has changed"));
}

TEST(Reconnect, GivingUpNamesTheSettingThatRanOut) {
    Pair pair{{}, {.reconnect_for = 1s}};
    pair.join();
    pair.tap.block_outgoing = true;
    pair.tap.cut();
    pair.run(50);
    EXPECT_THAT(pair.guest.events.kinds(), ElementsAre(On::interrupted));
    pair.run(20);
    EXPECT_TRUE(pair.guest.events.ended(
        Cause::io_failure,
        "the network has changed, and ClientSettings::reconnect_for has run out"));
}

TEST(Reconnect, ASecretWorksOnce) {
    Pair pair;
    pair.join();
    pair.tap.outgoing.clear();
    pair.tap.cut();
    pair.run(30);
    ASSERT_EQ(pair.events.count(On::resumed), 1U);

    const std::unique_ptr<Tap> replayer = pair.stranger();
    replayer->send_to_server(pair.tap.outgoing);
    pair.run(30);
    EXPECT_EQ(pair.events.count(On::resumed), 1U);
    EXPECT_EQ(pair.guest.events.count(On::interrupted), 1U);
    EXPECT_TRUE(pair.in_sync());
}

TEST(Reconnect, SecretsDifferBetweenIdenticalRuns) {
    Pair one;
    Pair other;
    for (Pair* pair : {&one, &other}) {
        pair->join();
        pair->tap.cut();
        pair->run(30);
    }
    EXPECT_NE(one.tap.outgoing, other.tap.outgoing);
}

} // namespace
} // namespace entangle::test
