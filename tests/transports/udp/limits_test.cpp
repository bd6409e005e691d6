#include "transports/udp/loopback.hpp"
#include "transports/udp/record.hpp"

#include <openssl/err.h>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::uint64_t dropped_inbound(const UdpStatistics& statistics) {
    return statistics.dropped.malformed + statistics.dropped.foreign + statistics.dropped.rejected;
}

/// Every truncation and one-byte change of a genuine datagram, and records made to do harm.
std::vector<std::string> spoil(const std::string& genuine) {
    std::vector<std::string> all{genuine, genuine + "x", std::string(20'000, '\x17')};
    for (std::size_t index = 0; index < genuine.size(); ++index) {
        all.push_back(genuine.substr(0, index));
        all.emplace_back(genuine)[index] ^= 1;
    }
    for (char type = 20; type <= 23; ++type) {
        for (std::size_t size = 0; size < 26; ++size) {
            all.push_back(make_record(type, 1, std::string(size, 'x')));
        }
        all.push_back(make_record(type, 0, "\x02\x28"));
        all.push_back(make_record(type, 1, make_record(23, 1, std::string(12, 'x')), '\xff'));
    }
    return all;
}

TEST(UdpRecords, OnlyThoseSafeForEveryOpensslReleasePass) {
    const auto passes = [](const std::string& datagram) {
        return !udp::Records{bytes_of(datagram)}.empty();
    };
    const std::string nonce_and_tag(24, 'x');
    EXPECT_TRUE(passes(make_record(23, 1, nonce_and_tag)));
    EXPECT_FALSE(passes(make_record(23, 1, nonce_and_tag.substr(1))));
    EXPECT_FALSE(passes(make_record(23, 1, nonce_and_tag, '\xff')));
    EXPECT_FALSE(passes(make_record(23, 0, nonce_and_tag)));
    EXPECT_FALSE(passes(make_record(23, 2, nonce_and_tag)));
    EXPECT_FALSE(passes(make_record(24, 1, nonce_and_tag)));
}

using UdpLimits = Loopback;

TEST_F(UdpLimits, SpoiledDatagramsAreCountedAndEndNothingOnEitherSide) {
    listen();
    const Player& player = join_through_relay();
    const auto exchange = [&](std::string_view text) {
        player.send(text);
        server->send(at_server.peers.at(0), bytes_of(text));
        run();
    };
    exchange("one");
    const auto upward = spoil(relay.upward.back());
    const auto downward = spoil(relay.downward.back());
    for (std::size_t index = 0; index < upward.size(); ++index) {
        relay.back.send(address, upward[index]);
        relay.front.send(relay.front.last_sender, downward[index]);
        step();
    }
    exchange("two");
    EXPECT_THAT(at_server.datagrams, ElementsAre("one", "two"));
    EXPECT_THAT(player.heard.datagrams, ElementsAre("one", "two"));
    EXPECT_EQ(dropped_inbound(server->statistics()), upward.size());
    EXPECT_EQ(dropped_inbound(player.end->statistics()), downward.size());
    EXPECT_EQ(ERR_peek_error(), 0U) << "the game's own use of OpenSSL would trip over this";
}

TEST_F(UdpLimits, AGenuineDatagramFromAnotherAddressIsForeign) {
    listen();
    join_through_relay().send("mine");
    RawSocket stranger;
    stranger.send(address, relay.front.receive().at(0));
    run();
    EXPECT_THAT(at_server.datagrams, IsEmpty());
    EXPECT_THAT(stranger.receive(), IsEmpty());
    EXPECT_EQ(server->statistics().dropped.foreign, 1U);
}

TEST_F(UdpLimits, AReplayedHandshakeDoesNotEndTheConnection) {
    listen();
    Player& player = join_through_relay();
    player.end->connect();
    run();
    for (const std::string& datagram : std::vector{relay.upward}) {
        relay.back.send(address, datagram);
        run();
    }
    player.send("alive");
    run(6s);
    EXPECT_TRUE(player.is_connected());
    EXPECT_THAT(at_server.senders, ElementsAre(at_server.peers.at(1)));
    EXPECT_EQ(server->statistics().handshakes, 0U);
}

TEST_F(UdpLimits, AnUnverifiedAddressGetsNoMoreThanItSentAndCostsNothing) {
    listen();
    join_through_relay();
    const std::string smallest_hello =
        make_record(22, 0, "\x01\0\0\x24\0\0\0\0\0\0\0\x24\xfe\xfd"s + std::string(34, '\0'));
    RawSocket stranger;
    int answers = 0;
    // The second hello carries a cookie, which was meant for another address.
    for (const std::string& hello : {relay.upward.at(0), relay.upward.at(1), smallest_hello}) {
        for (const std::string& request : spoil(hello)) {
            const std::uint64_t before = server->statistics().bytes_sent;
            stranger.send(address, request);
            step();
            ASSERT_LE(server->statistics().bytes_sent - before, request.size());
            ASSERT_EQ(server->statistics().handshakes + server->statistics().waiting, 0U);
            answers += stranger.receive().empty() ? 0 : 1;
        }
    }
    EXPECT_GT(answers, 100);
}

TEST_F(UdpLimits, ACookieExpires) {
    listen();
    const Player& player = join_through_relay();
    player.end->close(player.heard.peers.at(0));
    run(61s);
    relay.back.send(address, relay.upward.at(1));
    run();
    EXPECT_EQ(server->statistics().handshakes, 0U);
}

TEST_F(UdpLimits, AFullServerSaysSoAndHasRoomAgainAfterAClose) {
    listen({.max_connections = 1});
    join();
    EXPECT_THAT(join().heard.reasons,
                ElementsAre(is_error(Cause::server_full, "max_connections)")));
    server->close(at_server.peers.at(0));
    EXPECT_TRUE(join().is_connected());
    EXPECT_EQ(server->statistics().dropped.full, 1U);
}

TEST_F(UdpLimits, OneAddressIsLimitedUnlessItIsExemptLoopback) {
    listen({.max_connections_per_address = 1, .exempt_loopback = false});
    join();
    EXPECT_THAT(join().heard.reasons, ElementsAre(is_error(Cause::server_full, "per_address")));
    listen({.max_connections_per_address = 1});
    join();
    EXPECT_TRUE(join().is_connected());
}

TEST(UdpAddress, AnIpv6NetworkIsItsFirst64Bits) {
    const udp::Address one{.ip = {0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 1, 1}, .port = 1};
    const udp::Address same{.ip = {0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 1, 2}, .port = 2};
    const udp::Address apart{.ip = {0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 2, 1}, .port = 1};
    EXPECT_EQ(one.network(), same.network());
    EXPECT_NE(one.network(), apart.network());
    EXPECT_NE(loopback(1).network(), loopback(1, "127.0.0.2").network());
}

TEST_F(UdpLimits, ACrowdIsAdmittedAFewAtATimeAndThoseBeyondTheQueueRetry) {
    listen({.max_waiting = 12, .max_handshakes_per_poll = 2});
    for (int count = 0; count < 20; ++count) {
        add();
    }
    while (now < Time{1s}) {
        const std::size_t before = at_server.peers.size();
        step();
        ASSERT_LE(at_server.peers.size() - before, 2U);
    }
    EXPECT_EQ(at_server.peers.size(), 20U);
    EXPECT_EQ(server->statistics().dropped.busy, 8U);
}

TEST_F(UdpLimits, APeerThatSendsTooMuchLosesTheExcessAndOthersNothing) {
    listen({.max_peer_datagrams_per_second = 16, .max_peer_bytes_per_second = 4096});
    const Player& chatty = join();
    const Player& bulky = join();
    for (int count = 0; count < 40; ++count) {
        chatty.send("x");
        bulky.send(std::string(1024 - 37, 'x'));
    }
    step();
    EXPECT_EQ(std::ranges::count(at_server.senders, at_server.peers.at(0)), 16);
    EXPECT_EQ(std::ranges::count(at_server.senders, at_server.peers.at(1)), 4);
    EXPECT_EQ(server->statistics().dropped.rate_limited, 60U);
    chatty.send("later");
    run();
    EXPECT_EQ(at_server.datagrams.back(), "later");
}

TEST_F(UdpLimits, WhatPilesUpWhileTheServerPausesIsNoFlood) {
    listen({.max_peer_datagrams_per_second = 16});
    const Player& player = join();
    for (int count = 0; count < 40; ++count) {
        player.send("x");
    }
    now += 3s;
    step();
    EXPECT_EQ(at_server.senders.size(), 40U);
}

TEST_F(UdpLimits, APollReadsOnlySoManyAndLeavesTheRest) {
    listen({.max_datagrams_per_poll = 3});
    const Player& player = join();
    for (int count = 0; count < 5; ++count) {
        player.send("x");
    }
    step();
    EXPECT_EQ(at_server.datagrams.size(), 3U);
    step();
    EXPECT_EQ(at_server.datagrams.size(), 5U);
}

TEST_F(UdpLimits, APollAnswersOnlySoManyHellosAndStillReadsWhatIsBehindThem) {
    listen({.max_hellos_per_poll = 3});
    const Player& player = join_through_relay();
    RawSocket stranger;
    for (int poll = 1; poll <= 2; ++poll) {
        for (int count = 0; count < 10; ++count) {
            stranger.send(address, relay.upward.at(0));
        }
        player.send("behind");
        step();
        EXPECT_EQ(stranger.receive().size(), 3U);
        EXPECT_EQ(std::ssize(at_server.datagrams), poll);
    }
    EXPECT_EQ(server->statistics().dropped.busy, 14U);
}

TEST_F(Loopback, TheLongestTimeoutsMeanNever) {
    listen({.handshake_timeout = Duration::max()});
    EXPECT_TRUE(join({.connect_timeout = Duration::max()}).is_connected());
}

} // namespace
} // namespace entangle::test
