#include "support/match.hpp"

namespace entangle::test {
namespace {

TEST(Step, TakesAnyCallableAndAnEmptyOneAsNone) {
    Match match;
    int calls = 0;
    auto counter = [&calls, own = 0](Step&) mutable { calls = ++own; };
    Time now = match.now();
    match.server.update(now += tick_length, counter);
    match.server.update(now += tick_length, counter);
    EXPECT_EQ(calls, 2);

    void (*no_pointer)(Step&) = nullptr;
    match.server.update(now += tick_length, no_pointer);
    match.server.update(now += tick_length, std::function<void(Step&)>{});
    EXPECT_EQ(match.server.tick(), Tick{4});
}

TEST(Step, GivesTheServerOnTheServerAlone) {
    Match match;
    const Guest& guest = match.join();
    std::vector<Server*> seen;
    match.systems = guest.player.systems = [&](Step& step) { seen.push_back(step.server()); };
    match.run(10);
    EXPECT_THAT(seen, ::testing::Contains(&match.server).Times(10));
    EXPECT_THAT(seen, ::testing::Contains(nullptr));
}

TEST(Step, AViewCanExclude) {
    Match match;
    const entt::entity bare = match.crate();
    match.registry.emplace<Shield>(match.crate());
    std::vector<entt::entity> seen;
    match.systems = [&](Step& step) {
        const auto unshielded = step.view<Health>(entt::exclude<Shield>);
        seen.assign(unshielded.begin(), unshielded.end());
    };
    match.run();
    EXPECT_THAT(seen, ElementsAre(bare));
}

TEST(Step, ASpawnForNobodyIsMadeByTheServerAlone) {
    Match match;
    const Guest& guest = match.join(typical_link());
    match.pawn(guest);
    const Tick due = match.server.tick() + 30;
    match.systems = guest.player.systems = [&](Step& step) {
        if (step.tick() == due) {
            step.spawn(Kind::crate, Health{7}).value();
        }
    };
    match.run(60);
    EXPECT_EQ(guest.count(Kind::crate), 1U);
    EXPECT_EQ(guest.events.count(On::spawn_refused), 0U);
}

TEST(Step, ALocalSpawnGetsItsSourcesOwnerOnAClientToo) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity pawn = match.pawn(guest);
    guest.player.systems = [&](Step& step) {
        step.spawn_for(guest.copy_of(pawn), Kind::decal).value();
    };
    match.run(3);
    ASSERT_GT(guest.count(Kind::decal), 0U);
    EXPECT_EQ(guest.client.owner_of(*guest.client.entities(Kind::decal).begin()), guest.id());
}

TEST(Step, ReadsEachOfTheServersEventsOnceHoweverUpdatesAndTicksFall) {
    for (const Duration frame : {Duration{3ms}, Duration{70ms}}) {
        Match match;
        const Guest& guest = match.join();
        Journal in_steps;
        match.systems = [&](Step& step) { in_steps.record(step.server()->events()); };
        std::vector<int> sent;
        for (int number = 0; number < 100; ++number) {
            guest.client.send(Chat{{sent.emplace_back(number)}}).value();
            match.advance(frame);
        }
        match.run(10);
        EXPECT_EQ(in_steps.numbers(), sent);
        EXPECT_EQ(match.events.numbers(), sent);
    }
}

TEST(Step, HoldingLifetimesKeepsWhatWouldExpire) {
    Match match;
    const entt::entity crate = make(match.server, Kind::crate, Expiry{Tick{10}});
    match.systems = [](Step& step) { step.hold_lifetimes(); };
    match.run(100);
    match.systems = {};
    match.run(10);
    EXPECT_TRUE(match.registry.valid(crate));
    match.run();
    EXPECT_FALSE(match.registry.valid(crate));
}

TEST(Step, RoundsAPredictableEntityThatIsGivenTheSameValueAfterEachRest) {
    Match match;
    const entt::entity ball = match.place(0, Kind::ball);
    for (const std::size_t rest : {1U, 1U, 5U, 1U}) {
        match.x(ball) = 1.004F;
        match.run(rest);
        EXPECT_NEAR(match.x(ball), 1, 1e-4);
    }
}

TEST(Step, SpawningAtOnceIsRefusedInsideIt) {
    Match match;
    AssertionResult refused = ::testing::AssertionFailure();
    match.systems = [&](Step& step) {
        refused = fails(step.server()->spawn_now(Kind::crate), Cause::not_permitted, "spawn_now");
    };
    match.run();
    EXPECT_TRUE(refused);
    EXPECT_TRUE(fails(match.server.spawn_now(99), Cause::unknown_type));
}

TEST(ResultDeathTest, ReadingTheValueOfAFailurePrintsItsMessage) {
    const Error error{Cause::refused, "no room at the inn"};
    EXPECT_DEATH_IF_SUPPORTED(static_cast<void>(*Result<int>{error}), "no room at the inn");
    EXPECT_DEATH_IF_SUPPORTED(Result<>{error}.value(), "no room at the inn");
}

} // namespace
} // namespace entangle::test
