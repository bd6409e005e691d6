#include "support/match.hpp"
#include "support/rhythm.hpp"

#include <random>

namespace entangle::test {
namespace {

constexpr Duration rhythm_tick = 20ms;

struct PeriodicLoss : ::testing::TestWithParam<Rhythm> {
    static Schema schema() {
        return game_schema([](SchemaBuilder& types) { types.tick_rate(1s / rhythm_tick); });
    }
};

TEST_P(PeriodicLoss, AChangeOrAMessageGetsThroughWhateverTheRoundTrip) {
    const int period = GetParam().period;
    // Some of these trips bring a retry to the same beat, and each beat gets a change.
    for (int trip = 0; trip < 12; ++trip) {
        Match match{{}, schema()};
        Guest& guest = match.join(LinkFaults::symmetric(trip * rhythm_tick));
        const std::vector<entt::entity> crates = match.crates(period);
        ASSERT_TRUE(match.catch_up());
        guest.downlink().script = guest.uplink().script = lose_to(GetParam());
        for (const entt::entity crate : crates) {
            match.health(crate) = 777;
            ASSERT_TRUE(match.server.send(guest.id(), Chat{}));
            ASSERT_TRUE(guest.client.send(Chat{}));
            match.run();
        }
        const auto is_through = [&] {
            return std::ranges::all_of(crates,
                                       [&](auto crate) { return guest.health(crate) == 777; }) &&
                   guest.events.count(On::message) == crates.size() &&
                   match.events.count(On::message) == crates.size();
        };
        EXPECT_TRUE(match.run_until(is_through, 200)) << trip;
    }
}

INSTANTIATE_TEST_SUITE_P(Rhythms, PeriodicLoss,
                         ::testing::Values(Rhythm{1, 2}, Rhythm{1, 4}, Rhythm{2, 5}, Rhythm{3, 8},
                                           Rhythm{2, 4, 0, rhythm_tick},
                                           Rhythm{10, 25, 0, rhythm_tick}));

TEST_F(PeriodicLoss, TheSameEntitiesAreNotAlwaysInTheLostDatagram) {
    for (const Rhythm rhythm : {Rhythm{1, 2}, Rhythm{1, 3}, Rhythm{2, 6}}) {
        // Some of these counts fill as many datagrams as the period has.
        for (int count = 50; count <= 250; count += 40) {
            Match match{{}, schema(), 200};
            Guest& guest = match.join(LinkFaults::symmetric(100ms));
            const std::vector<entt::entity> crates = match.crates(count);
            match.systems = [random = std::minstd_rand{1}](Step& step) mutable {
                step.view<Health>().each(
                    [&](Health& health) { health.points = static_cast<int>(random() % 50'000); });
            };
            match.run(20);
            guest.downlink().script = lose_to(rhythm);
            match.run(150);
            Tick oldest = match.server.tick();
            for (const entt::entity crate : crates) {
                const auto confirmed = guest.client.confirmed_tick(guest.copy_of(crate));
                oldest = std::min(oldest, confirmed.value_or(Tick{}));
            }
            EXPECT_LT(match.server.tick() - oldest, 30) << rhythm.period << ", " << count;
        }
    }
}

TEST_F(PeriodicLoss, InputsAreNotAlwaysInTheLostDatagram) {
    for (int offset = 0; offset < 2; ++offset) {
        Match match{{}, schema(), 200};
        Guest& guest = match.join(LinkFaults::symmetric(40ms));
        const entt::entity pawn = match.pawn(guest);
        // These take two datagrams in each send.
        guest.watch = [&] {
            guest.drive(pawn, {});
            for (int count = 0; count < 6; ++count) {
                EXPECT_TRUE(guest.client.send(Ping{{.text = noise(35)}}));
            }
        };
        match.run(5);
        guest.uplink().script = lose_to({.lost = 1, .period = 2, .first = offset});
        match.run(200);
        const std::uint64_t applied = match.statistics(guest).inputs.applied;
        match.run(50);
        EXPECT_GT(match.statistics(guest).inputs.applied - applied, 25U) << offset;
    }
}

TEST_F(PeriodicLoss, AClientsLostMessageIsRepeatedAfterOneRoundTrip) {
    for (std::size_t offset = 0; offset < 20; offset += 5) {
        Match match{{}, schema()};
        Guest& guest = match.join(LinkFaults::symmetric(40ms));
        match.run(offset);
        guest.uplink().script = lose_to({1, 50});
        ASSERT_TRUE(guest.client.send(Chat{}));
        EXPECT_TRUE(match.run_until([&] { return match.events.count(On::message) == 1; }, 8))
            << offset;
    }
}

TEST_F(PeriodicLoss, AGapThatIsLeftOpenForReorderingIsReportedOnceItCloses) {
    for (std::size_t offset = 0; offset < 20; offset += 5) {
        Match match{{}, schema()};
        Guest& guest = match.join(LinkFaults::symmetric(40ms));
        guest.uplink().reordering = 0.3;
        match.run(300);
        guest.uplink().reordering = 0;
        match.run(10 + offset);
        guest.uplink().script = lose_to({1, 50});
        ASSERT_TRUE(guest.client.send(Chat{}));
        // A gap stays open for at most six ticks.
        EXPECT_TRUE(match.run_until([&] { return match.events.count(On::message) == 1; }, 8 + 6))
            << offset;
    }
}

TEST_F(PeriodicLoss, AClientJoinsWhateverTheBeat) {
    for (int offset = 0; offset < 5; ++offset) {
        Match match{{}, schema()};
        const Faults faults{.script = lose_to({2, 5, offset, rhythm_tick})};
        const Guest& guest = match.connect({faults, faults});
        EXPECT_TRUE(
            match.run_until([&] { return guest.client.state() == ClientState::playing; }, 100))
            << offset;
    }
}

TEST_F(PeriodicLoss, AClientStillLearnsThatItsRouteHasGrownLonger) {
    // The server reports a client's lead in every fourth send.
    for (int offset = 0; offset < 8; ++offset) {
        Match match{{}, schema()};
        Guest& guest = match.join(LinkFaults::symmetric(40ms));
        const entt::entity pawn = match.pawn(guest);
        guest.watch = [&] { guest.drive(pawn, {}); };
        match.run(static_cast<std::size_t>(offset));
        guest.downlink().script = lose_to({1, offset < 4 ? 4 : 2});
        guest.uplink().delay += 100ms;
        match.run(200);
        const std::uint64_t missing = match.statistics(guest).inputs.missing;
        match.run(50);
        EXPECT_EQ(match.statistics(guest).inputs.missing, missing) << offset;
    }
}

} // namespace
} // namespace entangle::test
