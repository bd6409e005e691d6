#include "support/match.hpp"
#include "support/rhythm.hpp"

#include <random>

namespace entangle::test {
namespace {

using FaultScript = decltype(Faults::script);

/// Passes what a bucket of tokens pays for, and drops the rest.
FaultScript policer(double bits_per_second, double bucket_bytes) {
    return [=, tokens = 0.0, last = Time{}](Time now, Bytes datagram) mutable {
        const std::chrono::duration<double> passed = now - std::exchange(last, now);
        tokens = std::min(bucket_bytes, tokens + passed.count() * bits_per_second / 8);
        const auto size = static_cast<double>(datagram.size());
        if (tokens < size) {
            return std::optional<Duration>{};
        }
        tokens -= size;
        return std::optional{Duration{}};
    };
}

struct BusyLinkSettings {
    std::uint32_t tick_rate = 60;
    Duration round_trip = 60ms;
    int crates = 200;
    std::size_t max_datagram = 1200;
    ServerSettings server{};
    ClientSettings client{};
};

/// One client, and crates that all change in every tick.
struct BusyLink {
    struct Traffic {
        /// The bytes sent, as a share of those on the clean link.
        double share = 0;
        double arrived_bits_per_second = 0;
        double loss = 0;
    };

    explicit BusyLink(const BusyLinkSettings& given = {})
        : tick{Duration{1s} / given.tick_rate},
          match{given.server,
                game_schema([&](SchemaBuilder& types) { types.tick_rate(given.tick_rate); }),
                given.max_datagram},
          guest{match.connect(LinkFaults::symmetric(given.round_trip), given.client)} {
        match.systems = [this](Step& step) {
            step.view<Health>().each(
                [&](Health& health) { health.points = static_cast<int>(random() % 50'000); });
        };
        guest.player.after_update = {};
        match.crates(given.crates);
        run(1s + 3 * given.round_trip);
        full_rate = measure(std::max<Duration>(500ms, tick * given.server.ticks_per_send)).share;
    }

    void run(Duration span) {
        for (auto ticks = span / tick; ticks > 0; --ticks) {
            guest.player.frozen = ++ticks_run % ticks_per_frame != 0;
            match.run();
        }
    }

    Traffic measure(Duration span) {
        const ConnectionStatistics before = match.statistics(guest).connection;
        const std::uint64_t arrived = guest.client.statistics().connection.bytes_received;
        run(span);
        const ConnectionStatistics after = match.statistics(guest).connection;
        const double seconds = std::chrono::duration<double>{span}.count();
        return {static_cast<double>(after.bytes_sent - before.bytes_sent) / seconds / full_rate,
                static_cast<double>(guest.client.statistics().connection.bytes_received - arrived) *
                    8 / seconds,
                static_cast<double>(after.datagrams_lost - before.datagrams_lost) /
                    static_cast<double>(after.datagrams_sent - before.datagrams_sent)};
    }

    Duration tick;
    std::minstd_rand random{1};
    Match match;
    Guest& guest;
    double full_rate = 1;
    int ticks_per_frame = 1;
    int ticks_run = 0;
};

TEST(FaultPatterns, EveryFifthDatagramLostOnALongTripKeepsTheFullRate) {
    BusyLink link{{.tick_rate = 128, .round_trip = 1s, .crates = 100}};
    link.guest.downlink().script = lose_to({.lost = 1, .period = 5, .first = 4});
    link.run(8s);
    EXPECT_GT(link.measure(2s).share, 0.95);
}

TEST(FaultPatterns, RandomLossAmongManySmallDatagramsKeepsTheFullRate) {
    BusyLink link{{.round_trip = 600ms, .crates = 400, .max_datagram = 128}};
    link.guest.set_loss(0.1);
    link.run(5s);
    EXPECT_GT(link.measure(2s).share, 0.95);
}

TEST(FaultPatterns, HeavyLossThatIgnoresTheRateDoesNotLowerIt) {
    for (const int period : {2, 3}) {
        BusyLink link;
        link.guest.downlink().script = lose_to({.lost = 1, .period = period, .first = period - 1});
        link.run(3s);
        EXPECT_GT(link.measure(2s).share, 0.95) << period;
    }
}

TEST(FaultPatterns, TheRateSettlesNearAPolicersAndRecoversAfterIt) {
    constexpr std::uint64_t limit = 128'000;
    for (const Faults& faults : {Faults{.delay = 30ms, .bits_per_second = limit, .max_queue = 0ms},
                                 Faults{.delay = 30ms, .script = policer(limit, 3000)}}) {
        BusyLink link;
        link.guest.downlink() = faults;
        link.run(5s);
        const BusyLink::Traffic policed = link.measure(12s);
        EXPECT_GT(policed.arrived_bits_per_second, 0.8 * limit);
        EXPECT_LT(policed.loss, 0.05);
        link.guest.downlink() = {.delay = 30ms};
        link.run(4s);
        EXPECT_GT(link.measure(1s).share, 0.95);
    }
}

TEST(FaultPatterns, ASenderOfFewPacketsFindsAMildPolicerToo) {
    BusyLink link{{.tick_rate = 20}};
    link.guest.downlink().script = policer(0.88 * link.full_rate * 8, 1500);
    link.run(20s);
    EXPECT_LT(link.measure(30s).loss, 0.09);
}

TEST(FaultPatterns, TheFullRateIsBackSoonAfterABlackout) {
    for (const Duration length : {1s, 2s, 12s}) {
        BusyLink link{{.crates = 400}};
        link.guest.set_loss(1);
        link.run(length);
        link.guest.set_loss(0);
        link.run(1s);
        EXPECT_GT(link.measure(500ms).share, 0.95) << length.count();
    }
}

TEST(FaultPatterns, ALongerRouteIsSoonToldFromAQueue) {
    BusyLink link{{.crates = 400}};
    link.guest.downlink().delay += 150ms;
    link.run(2s);
    EXPECT_GT(link.measure(1s).share, 0.95);
}

TEST(FaultPatterns, ADelayThatComesAndGoesKeepsTheFullRate) {
    BusyLink link;
    link.guest.downlink().script = [](Time now, Bytes) {
        return now.time_since_epoch() % 4s < 2s ? 100ms : 0ms;
    };
    link.run(10s);
    EXPECT_GT(link.measure(4s).share, 0.95);
}

TEST(FaultPatterns, AClientWithSlowFramesKeepsTheFullRate) {
    BusyLink link{{.crates = 400}};
    link.ticks_per_frame = 6;
    link.run(2s);
    EXPECT_GT(link.measure(1s).share, 0.95);
}

TEST(FaultPatterns, ALostSendDoesNotStarveTheNextWhenSendsAreFarApart) {
    BusyLink link{{.tick_rate = 10, .server = {.ticks_per_send = 15}}};
    link.run(6s);
    link.guest.downlink().loss = 1;
    link.run(1500ms);
    link.guest.downlink().loss = 0;
    link.run(1500ms);
    EXPECT_GT(link.match.statistics(link.guest).connection.budget, 1000U);
}

TEST(FaultPatterns, ASenderOfFewPacketsIsNotKeptOnTrial) {
    BusyLink link{{.tick_rate = 10, .crates = 60, .server = {.ticks_per_send = 3}}};
    link.guest.downlink().script = lose_to({.lost = 1, .period = 5, .first = 4});
    Duration limited{};
    for (int count = 0; count < 200; ++count) {
        link.run(300ms);
        limited += link.match.statistics(link.guest).connection.budget < 1000 ? 300ms : 0ms;
    }
    EXPECT_LT(limited, 4s);
}

TEST(FaultPatterns, AFastSessionOutlastsALongOutage) {
    BusyLink link{
        {.tick_rate = 1000, .crates = 1, .server = {.timeout = 20s}, .client = {.timeout = 20s}}};
    const ClientId id = link.guest.id();
    link.guest.set_loss(1);
    link.run(17s);
    link.guest.set_loss(0);
    link.run(500ms);
    ASSERT_EQ(link.guest.client.state(), ClientState::playing);
    EXPECT_EQ(link.guest.id(), id);
    EXPECT_LT(link.match.server.tick() - link.guest.client.server_tick(), 50);
}

TEST(FaultPatterns, TheSlowerOfTwoRoutesStillCountsAtAHighTickRate) {
    BusyLink link{{.tick_rate = 1000, .crates = 5}};
    link.guest.downlink().script = [count = 0](Time, Bytes) mutable {
        return ++count % 2 == 0 ? 100ms : 0ms;
    };
    link.run(2s);
    EXPECT_LT(link.measure(500ms).loss, 0.05);
}

} // namespace
} // namespace entangle::test
