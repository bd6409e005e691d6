#include "support/match.hpp"

namespace entangle::test {
namespace {

/// Four messages of `quarter` fit in a client's queue, and five do not.
struct FullQueue : ::testing::Test {
    Match match{{.limits = {.max_queued_bytes = 10'000}}};
    const Guest& first = match.join();
    const Guest& second = match.join();
    Chat quarter{{0, noise(2400)}};
};

TEST_F(FullQueue, FailsTheCallThatWouldPassTheLimitAndDropsNobody) {
    const entt::entity crate = match.crate();
    ASSERT_TRUE(match.server.join_room(first.id(), RoomId{1}));
    match.run(5);
    const std::function<Recipients()> ways[] = {
        [&] { return Recipients{first.id()}; },
        [] { return Recipients::all(); },
        [&] { return Recipients::all_but(second.id()); },
        [] { return Recipients::in_room(RoomId{1}); },
        [&] { return Recipients::observers_of(crate); },
        [&] { return Recipients::observers_of(match.crate()); }};
    for (std::size_t sent = 0; const auto& way : ways) {
        for (int count = 0; count < 4; ++count) {
            ASSERT_TRUE(match.server.send(way(), quarter));
        }
        EXPECT_TRUE(
            fails(match.server.send(way(), quarter), Cause::limit_exceeded, "max_queued_bytes"));
        match.run(30);
        ASSERT_EQ(first.events.count(On::message), sent += 4);
    }
    EXPECT_EQ(match.server.clients().size(), 2U);
}

TEST_F(FullQueue, OfOneClientNeitherFailsABroadcastNorDropsThatClient) {
    while (match.server.send(first.id(), Chat{{0, noise(100)}}) && !HasFailure()) {
        ASSERT_LT(++quarter.number, 100);
    }
    EXPECT_TRUE(match.server.send(Recipients::all(), quarter));
    EXPECT_TRUE(match.server.send(second.id(), quarter));
    match.run(30);
    EXPECT_EQ(first.events.numbers().back(), quarter.number);
    EXPECT_EQ(second.events.count(On::message), 2U);
}

TEST(FullQueueByDefault, HoldsFourOfTheLargestMessages) {
    Match match{
        {}, game_schema([](SchemaBuilder& types) {
            types.message<Label>(100, "Large").field("text", &Label::text, max_length(262'000));
        })};
    const Guest& guest = match.join();
    const Label large{std::string(262'000, 'x')};
    for (int count = 0; count < 5; ++count) {
        EXPECT_EQ(static_cast<bool>(match.server.send(guest.id(), large)), count < 4);
    }
    EXPECT_TRUE(match.run_until([&] { return guest.events.count(On::message) == 4; }));
}

TEST(SmallBudget, ABacklogDrainsAtItsShareBesideRecordsAndTransfersAfterLoss) {
    Match match{{.budget = 128}};
    const std::vector<entt::entity> crates = match.crates(50);
    const Guest& guest = match.join(LinkFaults::symmetric(200ms));
    for (int count = 0; count < 8; ++count) {
        make(match.server, Kind::crate, Label{noise(3000)});
    }
    match.systems = [&](Step&) {
        for (const entt::entity crate : crates) {
            match.health(crate) = (match.health(crate) * 7919 + 1) % 100'003;
        }
    };
    guest.set_loss(0.5);
    match.run(300);
    guest.set_loss(0);
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{1, noise(3000)}}));
    // Half of the budget, less 16 bytes of headers, and then the way to the client.
    const std::size_t sends = 3000 / (64 - 16) + 8;
    EXPECT_TRUE(match.run_until([&] { return guest.events.count(On::message) == 1; }, sends));
}

} // namespace
} // namespace entangle::test
