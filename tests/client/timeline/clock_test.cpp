#include "support/match.hpp"

namespace entangle::test {
namespace {

/// Runs a pawn for five seconds, and expects all its input on time with little lead.
void expect_a_settled_clock(Match& match, const Guest& guest, entt::entity pawn, Duration one_way) {
    const InputStatistics before = match.statistics(guest).inputs;
    const std::uint64_t snaps = guest.client.statistics().prediction.resynchronisations;
    guest.drive(pawn, {.run = 1});
    match.run(300);
    EXPECT_EQ(match.statistics(guest).inputs.missing, before.missing);
    EXPECT_EQ(match.statistics(guest).inputs.applied, before.applied + 300);
    EXPECT_EQ(guest.client.statistics().prediction.resynchronisations, snaps);
    EXPECT_LE(guest.client.tick() - match.server.tick(), one_way / tick_length + 5);
}

TEST(Clock, SettlesOnAnOldServerAndWithAnyDelay) {
    for (const Tick start : {Tick{}, Tick{60LL * 86'400 * 500}}) {
        for (const Duration delay : {0ms, 75ms, 250ms}) {
            Match match{{.start_tick = start}};
            const Guest& guest = match.join(LinkFaults::symmetric(2 * delay));
            expect_a_settled_clock(match, guest, match.pawn(guest), delay);
        }
    }
}

TEST(Clock, StaysSettledWhileTicksAndStampsWrap) {
    Match match{{.start_tick = Tick{(std::int64_t{1} << 32) - 350}}};
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    const entt::entity pawn = match.pawn(guest);
    // Stamps wrap by the client's own clock, at least once in this time.
    for (int round = 0; round < 15; ++round) {
        expect_a_settled_clock(match, guest, pawn, 50ms);
    }
}

TEST(Clock, SlewsToFollowDrift) {
    for (const double rate : {0.99, 1.01}) {
        Match match;
        const Guest& guest = match.join(LinkFaults::symmetric(100ms));
        const entt::entity pawn = match.pawn(guest);
        const std::uint64_t snaps = guest.client.statistics().prediction.resynchronisations;
        guest.player.clock_rate = rate;
        match.run(1800);
        expect_a_settled_clock(match, guest, pawn, 50ms);
        EXPECT_EQ(guest.client.statistics().prediction.resynchronisations, snaps);
    }
}

TEST(Clock, FollowsALargeChangeOfDelayBothWays) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity pawn = match.pawn(guest);
    for (const Duration delay : {400ms, 10ms}) {
        const std::uint64_t snaps = guest.client.statistics().prediction.resynchronisations;
        guest.uplink().delay = guest.downlink().delay = delay;
        match.run(300);
        EXPECT_GT(guest.client.statistics().prediction.resynchronisations, snaps);
        expect_a_settled_clock(match, guest, pawn, delay);
    }
}

TEST(Clock, RecoversFromAFreezeLongerThanTheHistory) {
    for (const std::size_t frozen_ticks : {30U, 170U, 600U}) {
        Match match;
        const Guest& guest = match.join(LinkFaults::symmetric(100ms));
        const entt::entity pawn = match.pawn(guest);
        const std::uint64_t snaps = guest.client.statistics().prediction.resynchronisations;
        guest.drive(pawn, {.run = -1});
        guest.player.frozen = true;
        match.x(pawn) = 100;
        match.run(frozen_ticks);
        guest.player.frozen = false;
        match.run(120);
        EXPECT_GT(guest.client.statistics().prediction.resynchronisations, snaps);
        expect_a_settled_clock(match, guest, pawn, 50ms);
        guest.drive(pawn, {});
        match.run(30);
        EXPECT_EQ(guest.get<Position>(pawn).value.x, match.x(pawn));
    }
}

TEST(Clock, RecoversFromAFreezeOfTheServer) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    const entt::entity pawn = match.pawn(guest);
    match.advance(2s);
    match.run(180);
    expect_a_settled_clock(match, guest, pawn, 50ms);
}

} // namespace
} // namespace entangle::test
