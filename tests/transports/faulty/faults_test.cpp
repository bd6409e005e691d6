#include "transports/recorder.hpp"

#include <entangle/link.hpp>

#include <gmock/gmock.h>

#include <algorithm>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// A client behind faults, connected to a plain server.
struct BadLink {
    explicit BadLink(LinkFaults faults, std::uint64_t seed = 1)
        : client{*end, std::move(faults), seed} {
        client.connect();
        poll(0ms);
    }

    void poll(Duration now) {
        client.poll(Time{now}, at_client);
        network.server().poll(Time{now}, at_server);
    }

    void send(std::string_view text) { client.send(at_client.peers.back(), bytes_of(text)); }
    void reply(std::string_view text) {
        network.server().send(at_server.peers.back(), bytes_of(text));
    }

    /// Sends 0, 1, 2... at once, and returns what has arrived by `deadline`.
    std::vector<int> carry(int count, Duration deadline = 1h) {
        for (int number = 0; number < count; ++number) {
            send(std::to_string(number));
        }
        poll(deadline);
        std::vector<int> numbers;
        numbers.reserve(at_server.datagrams.size());
        for (const std::string& text : at_server.datagrams) {
            numbers.push_back(std::stoi(text));
        }
        return numbers;
    }

    MemoryNetwork network;
    std::unique_ptr<Transport> end = network.client();
    FaultyTransport client;
    Recorder at_client;
    Recorder at_server;
};

double count_of(const std::vector<int>& numbers) {
    return static_cast<double>(numbers.size());
}

TEST(Faults, DelayHoldsEachDirectionForHalfTheRoundTrip) {
    BadLink link{LinkFaults::symmetric(100ms)};
    link.send("ping");
    link.poll(49ms);
    EXPECT_THAT(link.at_server.datagrams, IsEmpty());
    link.poll(50ms);
    EXPECT_THAT(link.at_server.datagrams, ElementsAre("ping"));
    link.reply("pong");
    link.poll(50ms);
    link.poll(99ms);
    EXPECT_THAT(link.at_client.datagrams, IsEmpty());
    link.poll(100ms);
    EXPECT_THAT(link.at_client.datagrams, ElementsAre("pong"));
}

TEST(Faults, APlainDelayKeepsTheOrder) {
    const auto numbers = BadLink{{.outgoing = {.delay = 10ms}}}.carry(200);
    EXPECT_EQ(numbers.size(), 200U);
    EXPECT_TRUE(std::ranges::is_sorted(numbers));
}

TEST(Faults, LossAndDuplicationMatchTheirChances) {
    EXPECT_NEAR(count_of(BadLink{{.outgoing = {.loss = 0.2}}}.carry(5000)), 4000, 100);
    EXPECT_NEAR(count_of(BadLink{{.outgoing = {.duplication = 0.2}}}.carry(5000)), 6000, 100);
    EXPECT_THAT(BadLink{{.outgoing = {.loss = 1}}}.carry(100), IsEmpty());
}

TEST(Faults, BurstsHaveTheirMeanLength) {
    const auto numbers = BadLink{{.outgoing = {.burst = 0.02, .burst_length = 6}}}.carry(20000);
    double gaps = 0;
    for (std::size_t index = 1; index < numbers.size(); ++index) {
        gaps += numbers[index] != numbers[index - 1] + 1 ? 1 : 0;
    }
    EXPECT_NEAR((20000 - count_of(numbers)) / gaps, 6, 0.8);
}

TEST(Faults, JitterSpreadsEvenlyAroundTheDelay) {
    const LinkFaults faults{.outgoing = {.delay = 50ms, .jitter = 10ms}};
    EXPECT_THAT(BadLink{faults}.carry(1000, 39ms), IsEmpty());
    EXPECT_NEAR(count_of(BadLink{faults}.carry(1000, 50ms)), 500, 60);
    EXPECT_EQ(BadLink{faults}.carry(1000, 60ms).size(), 1000U);
}

TEST(Faults, ReorderingLosesNothing) {
    const auto numbers = BadLink{{.outgoing = {.reordering = 0.1}}}.carry(200, 50ms);
    EXPECT_EQ(numbers.size(), 200U);
    EXPECT_FALSE(std::ranges::is_sorted(numbers));
}

TEST(Faults, ABottleneckPacesAndDropsWhatWouldQueueTooLong) {
    BadLink link{{.outgoing = {.bits_per_second = 80'000, .max_queue = 1s}}};
    for (int count = 0; count < 50; ++count) {
        link.send(std::string(1000, 'x'));
    }
    link.poll(500ms);
    EXPECT_EQ(link.at_server.datagrams.size(), 5U);
    link.poll(1h);
    EXPECT_EQ(link.at_server.datagrams.size(), 11U);
}

TEST(Faults, AScriptSinglesOutDatagrams) {
    const auto script = [](Time, Bytes datagram) -> std::optional<Duration> {
        if (datagram[0] == std::byte{'1'}) {
            return std::nullopt;
        }
        return datagram[0] == std::byte{'0'} ? 5ms : 0ms;
    };
    EXPECT_THAT(BadLink{{.outgoing = {.script = script}}}.carry(3), ElementsAre(2, 0));
}

TEST(Faults, TheSeedDecidesEverything) {
    const LinkFaults faults{.outgoing = {.delay = 9ms, .jitter = 9ms, .loss = 0.3}};
    EXPECT_EQ(BadLink(faults, 7).carry(100), BadLink(faults, 7).carry(100));
    EXPECT_NE(BadLink(faults, 7).carry(100), BadLink(faults, 8).carry(100));
}

TEST(Faults, ACloseWaitsForTheDatagramsAhead) {
    BadLink link{{.outgoing = {.delay = 50ms}}};
    link.send("goodbye");
    link.client.close(link.at_client.peers.back());
    link.reply("unheard");
    link.poll(49ms);
    EXPECT_THAT(link.at_server.gone, IsEmpty());
    link.poll(50ms);
    EXPECT_THAT(link.at_server.datagrams, ElementsAre("goodbye"));
    EXPECT_EQ(link.at_server.gone, link.at_server.peers);
    EXPECT_THAT(link.at_client.datagrams, IsEmpty());
}

TEST(Faults, WhatIsOnItsWayOutIsSentWhenTheWrapperGoes) {
    MemoryNetwork network;
    const auto end = network.client();
    Recorder at_client;
    Recorder at_server;
    {
        FaultyTransport client{*end, LinkFaults::symmetric(100ms)};
        client.connect();
        client.poll(Time{}, at_client);
        client.send(at_client.peers.at(0), bytes_of("goodbye"));
        client.close(at_client.peers.at(0));
    }
    network.server().poll(Time{}, at_server);
    EXPECT_THAT(at_server.datagrams, ElementsAre("goodbye"));
    EXPECT_EQ(at_server.gone, at_server.peers);
}

TEST(Faults, ADisconnectionWaitsForTheDatagramsAhead) {
    BadLink link{{.incoming = {.delay = 50ms}}};
    link.reply("goodbye");
    link.network.server().close(link.at_server.peers.back());
    link.poll(0ms);
    EXPECT_THAT(link.at_client.gone, IsEmpty());
    link.poll(50ms);
    EXPECT_THAT(link.at_client.datagrams, ElementsAre("goodbye"));
    EXPECT_EQ(link.at_client.gone, link.at_client.peers);
}

TEST(MemoryNetwork, ADestroyedClientTellsTheServerNothing) {
    MemoryNetwork network;
    Recorder heard;
    network.client()->connect();
    network.server().poll(Time{}, heard);
    network.server().send(heard.peers.at(0), bytes_of("into the void"));
    network.server().poll(Time{1h}, heard);
    EXPECT_THAT(heard.gone, IsEmpty());
}

} // namespace
} // namespace entangle::test
