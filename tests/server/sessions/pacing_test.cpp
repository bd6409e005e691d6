#include "support/match.hpp"
#include "support/pair.hpp"

namespace entangle::test {
namespace {

Schema schema_at(std::uint32_t hertz) {
    return game_schema([=](SchemaBuilder& types) { types.tick_rate(hertz); });
}

/// A pair whose client sends numbered messages at a steady rate.
struct Talker : Pair {
    using Pair::Pair;

    /// Runs the client for a while, and the server too unless it is paused.
    void talk(Duration span, int per_second, bool paused = false) {
        const Duration tick = Duration{1s} / schema.tick_rate();
        for (const Time end = now + span; now < end;) {
            now += tick;
            for (owed += per_second * tick; owed >= 1s; owed -= 1s) {
                ASSERT_TRUE(client.send(Chat{{said++}}));
            }
            if (!paused) {
                server.update(now);
                events.record(server.events());
            }
            update_client();
        }
    }

    void expect_all_heard() const {
        EXPECT_TRUE(in_sync());
        EXPECT_EQ(events.count(On::disconnected), 0U);
        const std::vector<int> numbers = events.numbers();
        EXPECT_EQ(std::ssize(numbers), said);
        EXPECT_TRUE(std::ranges::is_sorted(numbers));
    }

    int said = 0;
    Duration owed{};
};

TEST(HonestClient, PlaysOnThroughAPauseOfTheServer) {
    Talker pair;
    pair.join();
    pair.talk(500ms, 700);
    pair.talk(3s, 700, true);
    pair.talk(2s, 0);
    pair.expect_all_heard();
}

TEST(HonestClient, PlaysOnThroughAPauseAtAThousandTicksASecond) {
    Talker pair{{}, {}, schema_at(1000)};
    pair.join();
    pair.talk(2100ms, 0, true);
    pair.talk(200ms, 0);
    pair.expect_all_heard();
}

TEST(HonestClient, PacesTheBacklogOfAnOutage) {
    Talker pair;
    pair.join();
    pair.tap.block_incoming = pair.tap.block_outgoing = true;
    pair.talk(12s, 600);
    pair.tap.block_incoming = pair.tap.block_outgoing = false;
    pair.talk(6s, 0);
    pair.expect_all_heard();
}

TEST(HonestClient, PlaysOnWhenTheLinkHoldsItsDatagramsAndThenDeliversAll) {
    Talker pair{{.limits = {.max_datagrams_per_second = 100, .max_messages_per_second = 100}}};
    pair.join();
    pair.talk(1s, 90);
    pair.tap.outgoing.clear();
    pair.tap.block_outgoing = true;
    pair.talk(2500ms, 90);
    pair.tap.block_outgoing = false;
    pair.tap.send_to_server(pair.tap.outgoing);
    pair.talk(2s, 0);
    pair.expect_all_heard();
}

TEST(HonestClient, IsNotBlamedForOrderedMessagesThatWaitedForALostOne) {
    Match match{{.limits = {.max_messages_per_second = 70}}};
    const Guest& guest = match.join(LinkFaults::symmetric(1s, 0.1));
    for (int number = 0; number < 400; ++number) {
        ASSERT_TRUE(guest.client.send(Chat{{number}}));
        match.run();
    }
    EXPECT_TRUE(match.run_until([&] { return match.events.count(On::message) == 400; }, 900));
}

TEST(HonestClient, KeepsToALimitOnDatagramsBelowItsTickRate) {
    Match match{{.limits = {.max_datagrams_per_second = 30}}};
    const Guest& guest = match.join();
    const entt::entity pawn = match.pawn(guest);
    guest.drive(pawn, {.run = 1});
    ASSERT_TRUE(guest.client.send(Chat{{1, noise(20'000)}}));
    match.run(300);
    EXPECT_THAT(match.events.kinds(), ElementsAre(On::joined, On::message));
    EXPECT_GT(match.x(pawn), 20);
}

TEST(HonestClient, OutlastsALongTimeoutAtAThousandTicksASecond) {
    Talker pair{{.timeout = 20s}, {.timeout = 20s}, schema_at(1000)};
    pair.join();
    pair.tap.block_incoming = pair.tap.block_outgoing = true;
    pair.talk(8500ms, 0);
    pair.tap.block_incoming = pair.tap.block_outgoing = false;
    pair.talk(500ms, 0);
    pair.expect_all_heard();
}

TEST(Pause, OfBothSidesTimesNothingOut) {
    Match match{{.manual_admission = true}};
    const Guest& playing = match.connect(LinkFaults::symmetric(100ms), {.reconnect_for = 0s});
    const Guest& asking = match.connect();
    match.run(30);
    const std::vector<Journal::Entry> requests = match.events.all(On::join_requested);
    ASSERT_TRUE(match.server.admit(requests.at(1).client));
    match.run(60);
    // What was on its way is lost, as when a socket's buffer overflows.
    playing.set_loss(1);
    match.run(10);
    match.advance(60s);
    playing.set_loss(0);
    match.run(30);
    EXPECT_EQ(match.events.count(On::interrupted), 0U);
    EXPECT_EQ(playing.client.state(), ClientState::playing);
    EXPECT_TRUE(match.server.admit(requests.at(0).client));
    match.run(10);
    EXPECT_EQ(asking.client.state(), ClientState::playing);
}

TEST(Pause, OfTheServerDoesNotUseUpTheGracePeriod) {
    Talker pair;
    pair.join();
    pair.tap.block_incoming = pair.tap.block_outgoing = true;
    pair.talk(6s, 0);
    pair.talk(16s, 0, true);
    pair.talk(100ms, 0);
    pair.tap.block_incoming = pair.tap.block_outgoing = false;
    pair.talk(1s, 0);
    EXPECT_THAT(pair.events.kinds(), ElementsAre(On::joined, On::interrupted, On::resumed));
}

TEST(Flood, IsStillStoppedAfterAPause) {
    Talker pair{{.limits = {.max_datagrams_per_second = 100}}};
    pair.join();
    pair.talk(2s, 0, true);
    pair.tap.send_to_server(Datagrams(300, pair.tap.outgoing.back()));
    pair.talk(100ms, 0);
    EXPECT_TRUE(pair.events.ended(Cause::limit_exceeded, "max_datagrams_per_second"));
}

} // namespace
} // namespace entangle::test
