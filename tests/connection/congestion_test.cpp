#include "support/match.hpp"

#include <random>

namespace entangle::test {
namespace {

/// A scene that wants about 1 Mbit/s, over a 60 ms round trip.
struct Congestion : ::testing::Test {
    Congestion() {
        match.systems = [this](Step& step) {
            step.view<Health>().each(
                [&](Health& health) { health.points = static_cast<int>(random() % 50'000); });
        };
        guest.player.after_update = {};
        match.crates(900);
        match.run(180);
        full_rate = sent_rate(60);
    }

    double sent_rate(std::size_t ticks) {
        return static_cast<double>(match.bytes_over(guest, ticks) * 8 * 60) /
               static_cast<double>(ticks);
    }

    std::mt19937 random{1};
    Match match;
    Guest& guest = match.join(LinkFaults::symmetric(60ms));
    double full_rate = 0;
};

TEST_F(Congestion, TheRateFitsABottleneckAndRecoversAfterIt) {
    ASSERT_GT(full_rate, 900'000);
    guest.downlink().bits_per_second = 256'000;
    match.run(300);
    const std::uint64_t before = guest.client.statistics().connection.bytes_received;
    std::vector<std::int64_t> lags;
    for (int tick = 0; tick < 600; ++tick) {
        match.run();
        lags.push_back(match.server.tick() - guest.client.server_tick());
    }
    std::ranges::sort(lags);
    EXPECT_GE((guest.client.statistics().connection.bytes_received - before) * 8 / 10,
              256'000U * 8 / 10);
    EXPECT_LT(lags[lags.size() / 2] * tick_length, 30ms + 100ms);

    guest.downlink().bits_per_second = 0;
    match.run(300);
    EXPECT_GT(sent_rate(60), 0.95 * full_rate);
}

TEST(RoundTrip, AClientsFigureFollowsAChangeWithinThreeSeconds) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(50ms));
    match.run(120);
    guest.player.link.faults() = LinkFaults::symmetric(300ms);
    match.run(180);
    EXPECT_GT(guest.client.statistics().connection.round_trip, 280ms);
}

TEST_F(Congestion, RandomLossDoesNotCollapseTheRate) {
    guest.set_loss(0.1);
    match.run(300);
    EXPECT_GT(sent_rate(300), 0.8 * full_rate);
    EXPECT_NEAR(match.statistics(guest).connection.loss, 0.1, 0.07);
}

struct Jitter : Congestion, ::testing::WithParamInterface<int> {};

TEST_P(Jitter, IsNotTakenForAQueue) {
    guest.player.link.faults() =
        LinkFaults::symmetric(200ms, 0.1, std::chrono::milliseconds{GetParam()});
    match.run(2400);
    EXPECT_GT(sent_rate(600), 0.8 * full_rate);
}

INSTANTIATE_TEST_SUITE_P(Milliseconds, Jitter, ::testing::Values(40, 60, 100),
                         ::testing::PrintToStringParamName());

TEST_F(Congestion, JitterDoesNotHideAQueue) {
    guest.player.link.faults() = LinkFaults::symmetric(200ms, 0.1, 60ms);
    match.run(2400);
    guest.downlink().bits_per_second = 256'000;
    guest.downlink().max_queue = 2s;
    match.run(600);
    std::vector<Duration> trips;
    const std::uint64_t before = match.statistics(guest).connection.bytes_sent;
    for (int tick = 0; tick < 1200; ++tick) {
        match.run();
        trips.push_back(match.statistics(guest).connection.round_trip);
    }
    std::ranges::sort(trips);
    EXPECT_GE((match.statistics(guest).connection.bytes_sent - before) * 8 / 20, 256'000U * 8 / 10);
    EXPECT_LT(trips[trips.size() / 2], 200ms + 200ms);
}

TEST_F(Congestion, HeavyLossWithoutDelayBacksOffToo) {
    guest.downlink().bits_per_second = 256'000;
    guest.downlink().max_queue = 40ms;
    match.run(300);
    EXPECT_LT(sent_rate(300), 0.5 * full_rate);
}

TEST(RoundTrip, IsMeasuredOnBothSides) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(200ms));
    match.run(300);
    for (const Duration measured : {match.statistics(guest).connection.round_trip,
                                    guest.client.statistics().connection.round_trip}) {
        EXPECT_GE(measured, 195ms);
        EXPECT_LE(measured, 200ms + 3 * tick_length);
    }
}

} // namespace
} // namespace entangle::test
