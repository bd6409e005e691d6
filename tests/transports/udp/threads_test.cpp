#include "transports/contract.hpp"
#include "transports/udp/loopback.hpp"

#include <set>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;

/// Threads go by the real clock. No test waits for more than this, nor depends on how long it took.
bool eventually(const auto& is_done) {
    for (const Time end = std::chrono::steady_clock::now() + 20s; !is_done();
         std::this_thread::sleep_for(200us)) {
        if (std::chrono::steady_clock::now() > end) {
            return false;
        }
    }
    return true;
}

struct OverUdpThread final : Network {
    Transport& server() override { return *listening; }
    Transport& add_client() override {
        return *clients.emplace_back(*UdpClient::create(
            {.port = listening->port(), .fingerprint = listening->fingerprint()}));
    }

    /// Once the thread has counted two pieces of junk in turn, it has done a whole round.
    void await_threads() override {
        for (int round = 0; round < 2; ++round) {
            const std::uint64_t before = listening->statistics().dropped.malformed;
            junk.send(loopback(listening->port()), "junk");
            ASSERT_TRUE(
                eventually([&] { return listening->statistics().dropped.malformed > before; }));
        }
    }

    std::unique_ptr<UdpServer> listening = *UdpServer::listen({.threads = 1});
    std::vector<std::unique_ptr<UdpClient>> clients;
    RawSocket junk;
};

INSTANTIATE_TEST_SUITE_P(UdpThread, Contract, ::testing::Values(make_network<OverUdpThread>));

class UdpThreads : public Loopback {
protected:
    /// Steps in real time.
    bool run_until(const auto& is_done) {
        return eventually([&] {
            now = std::chrono::steady_clock::now();
            step();
            return is_done();
        });
    }

    void add_players(std::size_t count) {
        for (; count > 0; --count) {
            add();
        }
    }

    std::size_t count_players(const auto& test) {
        return static_cast<std::size_t>(std::ranges::count_if(players, test));
    }

    bool connect_players(std::size_t count) {
        add_players(count);
        return run_until([&] {
            return at_server.peers.size() == count && count_players(&Player::is_connected) == count;
        });
    }
};

TEST_F(UdpThreads, EachOfManyClientsGetsItsOwnAnswersInOrder) {
    listen({.threads = 4});
    at_server.on_received = [&](PeerId peer, Bytes datagram) { server->send(peer, datagram); };
    ASSERT_TRUE(connect_players(24));
    EXPECT_EQ(std::set(at_server.peers.begin(), at_server.peers.end()).size(), 24U);

    std::vector<std::vector<std::string>> sent;
    for (const Player& player : players) {
        for (sent.emplace_back(); sent.back().size() < 10;) {
            player.send(
                sent.back().emplace_back(std::to_string(sent.size() * 100 + sent.back().size())));
        }
    }
    ASSERT_TRUE(run_until([&] {
        return count_players(
                   [](const Player& player) { return player.heard.datagrams.size() == 10; }) == 24;
    }));
    for (std::size_t index = 0; const Player& player : players) {
        EXPECT_EQ(player.heard.datagrams, sent[index++]);
    }
    EXPECT_TRUE(eventually([&] { return server->statistics().connections == 24; }));
}

TEST_F(UdpThreads, TheLimitOnConnectionsIsForAllTogether) {
    listen({.max_connections = 5, .threads = 4});
    add_players(16);
    const auto is_refused = [](const Player& player) { return !player.heard.gone.empty(); };
    ASSERT_TRUE(run_until(
        [&] { return count_players(&Player::is_connected) + count_players(is_refused) == 16; }));
    EXPECT_EQ(count_players(&Player::is_connected), 5U);
}

TEST_F(UdpThreads, ASecondServerCannotTakeThePort) {
    listen({.threads = 2});
    for (const std::size_t threads : {0U, 2U}) {
        const auto second = UdpServer::listen({.port = server->port(), .threads = threads});
        ASSERT_FALSE(second);
        EXPECT_EQ(second.error().cause, Cause::address_in_use);
    }
}

TEST_F(UdpThreads, WhatWasSentGoesOutBeforeTheServerIsGone) {
    listen({.threads = 2});
    ASSERT_TRUE(connect_players(1));
    server->send(at_server.peers[0], bytes_of("last"));
    server.reset();
    EXPECT_TRUE(run_until([&] { return !players.front().heard.datagrams.empty(); }));
}

TEST_F(UdpThreads, AGameThatDoesNotPollLeavesTheRestInTheSocket) {
    listen({.max_datagrams_per_poll = 8, .threads = 1});
    ASSERT_TRUE(connect_players(1));
    const std::uint64_t before = server->statistics().datagrams_received;
    for (int count = 0; count < 100; ++count) {
        players.front().send("word");
    }
    ASSERT_TRUE(eventually([&] { return server->statistics().datagrams_received >= before + 8; }));
    server->poll(now, at_server);
    EXPECT_LT(at_server.datagrams.size(), 16U);
    EXPECT_TRUE(run_until([&] { return at_server.datagrams.size() == 100; }));
}

TEST_F(UdpThreads, WorkWithTheSystemsOwnBuffers) {
    listen({.socket_buffer_bytes = 0, .threads = 1});
    ASSERT_TRUE(connect_players(1));
    server->send(at_server.peers[0], bytes_of("word"));
    EXPECT_TRUE(run_until([&] { return !players.front().heard.datagrams.empty(); }));
}

TEST_F(UdpThreads, TooManyAreRefused) {
    EXPECT_THAT(UdpServer::listen({.threads = 65}).error(),
                is_error(Cause::invalid_argument, "threads"));
}

using UdpBatches = Loopback;

TEST_F(UdpBatches, ACallerThatNeverFlushesHasEachDatagramSentAtOnce) {
    listen();
    Player& player = join();
    server->send(at_server.peers[0], bytes_of("now"));
    await_loopback();
    player.end->poll(now, player.heard);
    EXPECT_EQ(player.heard.datagrams.size(), 1U);
}

TEST_F(UdpBatches, MoreThanOneHoldsArriveInOrderBothWays) {
    listen();
    server->flush();
    Player& player = join();
    std::vector<std::string> sent;
    while (sent.size() < 75) {
        server->send(at_server.peers[0], bytes_of(sent.emplace_back(sent.size() + 1, 'x')));
        player.send(sent.back());
    }
    server->flush();
    await_loopback();
    step();
    EXPECT_EQ(player.heard.datagrams, sent);
    EXPECT_EQ(at_server.datagrams, sent);
}

} // namespace
} // namespace entangle::test
