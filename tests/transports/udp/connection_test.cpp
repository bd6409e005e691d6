#include "transports/child_process.hpp"
#include "transports/contract.hpp"
#include "transports/faulty/fault_model.hpp"
#include "transports/udp/client.hpp"
#include "transports/udp/loopback.hpp"

#include <entangle/client.hpp>

#include <openssl/err.h>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

struct OverUdp final : Network {
    Transport& server() override { return *listening; }
    Transport& add_client() override {
        return *clients.emplace_back(*UdpClient::create(
            {.port = listening->port(), .fingerprint = listening->fingerprint()}));
    }

    std::unique_ptr<UdpServer> listening = *UdpServer::listen({});
    std::vector<std::unique_ptr<UdpClient>> clients;
};

INSTANTIATE_TEST_SUITE_P(Udp, Contract, ::testing::Values(make_network<OverUdp>));

using UdpConnection = Loopback;

TEST_F(UdpConnection, WorksOverIpv6) {
    auto listening = UdpServer::listen({.host = "::1"});
    if (!listening && listening.error().cause == Cause::io_failure) {
        GTEST_SKIP() << listening.error().message;
    }
    server = *std::move(listening);
    EXPECT_TRUE(join({.host = "::1"}).is_connected());
}

TEST_F(UdpConnection, WorksByName) {
    listen({.host = "localhost"});
    EXPECT_TRUE(join({.host = "localhost"}).is_connected());
}

TEST_F(UdpConnection, EachAddressIsTriedAndTheGoodOneIsKept) {
    listen();
    const RawSocket silent;
    Player& player = add(
        *udp::create_client({.connect_timeout = 2s}, {loopback(silent.socket.port()), address}));
    run(900ms);
    EXPECT_THAT(player.heard.peers, IsEmpty());
    run(300ms);
    EXPECT_TRUE(player.is_connected());
    player.end->connect();
    run();
    EXPECT_EQ(player.heard.peers.size(), 2U);
}

TEST_F(UdpConnection, SilentAddressesAreLeftBeforeAClientWouldGiveUp) {
    listen();
    const RawSocket silent;
    const udp::Address nowhere = loopback(silent.socket.port());
    const Player& player = add(*udp::create_client({}, {nowhere, nowhere, address}));
    run(ClientSettings{}.connect_timeout - 500ms);
    EXPECT_TRUE(player.is_connected());
}

TEST_F(UdpConnection, AnAddressThatAnswersIsNotLeftEarly) {
    listen();
    const RawSocket silent;
    relay.loses = [&](int index) { return index >= 2 && now < Time{3s}; };
    const Player& player = add(*udp::create_client(
        {}, {loopback(relay.front.socket.port()), loopback(silent.socket.port())}));
    run(4s);
    EXPECT_TRUE(player.is_connected());
}

TEST_F(UdpConnection, APortInUseIsNamed) {
    listen();
    EXPECT_THAT(UdpServer::listen({.port = server->port()}).error(),
                is_error(Cause::address_in_use, std::to_string(server->port())));
}

TEST_F(UdpConnection, ASilentServerIsUnreachableAfterTheTimeout) {
    const RawSocket silent;
    const Player& player = add({.port = silent.socket.port(), .connect_timeout = 2s});
    run(1900ms);
    EXPECT_THAT(player.heard.gone, IsEmpty());
    run(1s);
    EXPECT_THAT(player.heard.reasons, ElementsAre(is_error(Cause::unreachable, "no answer")));
}

TEST_F(UdpConnection, AClosedPortFailsAnAttemptAtOnceButEndsNoConnection) {
    listen();
    Player& player = join();
    server.reset();
    player.send("anyone?");
    run();
    EXPECT_TRUE(player.is_connected());
    player.end->connect();
    run();
#ifdef _WIN32
    // Wine keeps a socket's first error to itself, so it takes a repeated hello or two.
    run(1s);
#endif
    EXPECT_THAT(player.heard.reasons, ElementsAre(is_error(Cause::unreachable, "127.0.0.1")));
}

TEST_F(UdpConnection, SenselessSettingsAreNamed) {
    EXPECT_THAT(UdpServer::listen({.datagram_size = 100}).error(),
                is_error(Cause::invalid_argument, "datagram_size"));
    EXPECT_THAT(UdpServer::listen({.max_handshakes = 0}).error(),
                is_error(Cause::invalid_argument, "max_handshakes"));
    EXPECT_THAT(UdpServer::listen({.host = ""}).error(), is_error(Cause::invalid_argument, "host"));
    EXPECT_THAT(UdpClient::create({}).error(), is_error(Cause::invalid_argument, "port"));
}

TEST_F(UdpConnection, TheHandshakeSurvivesTheLossOfAnyDatagram) {
    listen({.datagram_size = 512});
    join_through_relay();
    const int handshake_datagrams = relay.count;
    ASSERT_GE(handshake_datagrams, 7) << "the server's flight should span two datagrams";
    for (int lost = 0; lost < handshake_datagrams; ++lost) {
        players.clear();
        relay.count = 0;
        relay.loses = [lost](int index) { return index == lost; };
        const Player& player = join_through_relay();
        EXPECT_FALSE(player.is_connected()) << lost;
        run(400ms);
        ASSERT_TRUE(player.is_connected()) << lost;
        player.send(std::to_string(lost));
        run();
        EXPECT_EQ(at_server.datagrams.back(), std::to_string(lost));
    }
}

TEST_F(UdpConnection, TheHandshakeSurvivesLossDuplicationAndReordering) {
    listen({.datagram_size = 512});
    transports::Random random{1};
    relay.loses = [&](int) { return random.chance(0.3); };
    for (int attempt = 0; attempt < 30; ++attempt) {
        players.clear();
        relay.upward.clear();
        relay.downward.clear();
        const Player& player = add({.port = relay.front.socket.port()});
        while (player.heard.peers.empty() && player.heard.gone.empty()) {
            step();
            if (!relay.downward.empty() && random.chance(0.2)) {
                relay.back.send(
                    address,
                    relay.upward[static_cast<std::size_t>(random.next() % relay.upward.size())]);
                relay.front.send(
                    relay.front.last_sender,
                    relay
                        .downward[static_cast<std::size_t>(random.next() % relay.downward.size())]);
            }
        }
        ASSERT_TRUE(player.is_connected()) << player.heard.reasons.at(0).message;
        run();
    }
}

TEST_F(UdpConnection, TheKeyExchangeUsesTheCheapCurve) {
    listen();
    join_through_relay();
    // RFC 8422: a named curve, X25519, and a public key of 32 bytes.
    EXPECT_THAT(relay.downward.at(1), ::testing::HasSubstr(std::string{3, 0, 29, 32}));
}

TEST_F(UdpConnection, AClientStartsOverFromTheSameAddressAndPortEvenWhenFull) {
    listen({.max_connections = 1});
    Player& player = join_through_relay();
    player.end->connect();
    run();
    player.send("again");
    run();
    EXPECT_THAT(at_server.gone, ElementsAre(at_server.peers.at(0)));
    EXPECT_THAT(at_server.senders, ElementsAre(at_server.peers.at(1)));
    EXPECT_EQ(server->statistics().connections, 1U);
}

TEST_F(UdpConnection, DatagramsAreEncryptedAndFillTheirSizeExactly) {
    for (const std::size_t size : {512U, 1200U, 16'384U}) {
        listen({.datagram_size = size});
        const Player& player = join({.port = relay.front.socket.port(), .datagram_size = size});
        const std::string text(server->max_datagram(), 's');
        server->send(at_server.peers.back(), bytes_of(text));
        run();
        EXPECT_THAT(player.heard.datagrams, ElementsAre(text));
        EXPECT_EQ(std::ranges::max(relay.downward, {}, &std::string::size).size(), size);
        EXPECT_EQ(relay.downward.back().find("ssssssss"), std::string::npos);
    }
}

TEST_F(UdpConnection, ErrorsThatTheGameLeftInOpensslDoNoHarm) {
    listen();
    const Player& player = add();
    for (int count = 0; count < 10; ++count) {
        ERR_raise(ERR_LIB_USER, 1);
        step();
    }
    ASSERT_TRUE(player.is_connected());
    ERR_raise(ERR_LIB_USER, 1);
    player.send("fine");
    run();
    ERR_clear_error();
    EXPECT_THAT(at_server.datagrams, ElementsAre("fine"));
}

/// `./dev platforms` says which OpenSSL it means to try.
TEST(Openssl, IsTheVersionAskedFor) {
    const char* expected = std::getenv("EXPECTED_OPENSSL"); // NOLINT(concurrency-mt-unsafe)
    if (expected == nullptr) {
        GTEST_SKIP() << "no version was asked for";
    }
    EXPECT_THAT(OpenSSL_version(OPENSSL_VERSION_STRING), ::testing::StartsWith(expected));
}

TEST_F(UdpConnection, AClientWhosePortChangesDuringTheHandshakeStartsAgain) {
    listen();
    for (const auto& [datagrams_before, delay] :
         {std::pair{1U, 0ms}, {2U, 0ms}, {1U, 700ms}, {4U, 700ms}}) {
        relay.delay = delay;
        relay.upward.clear();
        const Player& player = add({.port = relay.front.socket.port()});
        while (relay.upward.size() < datagrams_before) {
            step();
        }
        ASSERT_TRUE(relay.back.socket.bind(loopback(0)));
        run(500ms + 6 * delay);
        EXPECT_TRUE(player.is_connected()) << datagrams_before;
    }
}

TEST_F(UdpConnection, AClientStartsAgainIfTheServerRestartsBetweenItsHellos) {
    listen();
    const Player& player = add({.port = relay.front.socket.port()});
    while (relay.downward.empty()) {
        step();
    }
    listen();
    run(500ms);
    EXPECT_TRUE(player.is_connected());
}

TEST_F(UdpConnection, ASlowLinkConnectsWhileTheServerRenewsItsCookies) {
    listen();
    relay.delay = 500ms;
    // The hello and its repeat come on either side of the renewal.
    now = Time{30s - 100ms};
    const Player& player = add({.port = relay.front.socket.port()});
    run(1600ms);
    EXPECT_THAT(player.heard.reasons, IsEmpty());
    EXPECT_TRUE(player.is_connected());
}

TEST_F(UdpConnection, AServerThatStallsAtTheLastFlightGetsOneConnection) {
    listen();
    Player& player = add({.port = relay.front.socket.port()});
    while (relay.upward.size() < 2) {
        step();
    }
    std::unique_ptr<UdpServer> stalled = std::move(server);
    run(3s);
    server = std::move(stalled);
    run(400ms);
    EXPECT_TRUE(player.is_connected());
    EXPECT_EQ(at_server.peers.size(), 1U);
    // Only the first hello lacks a cookie, so the client has not started again.
    EXPECT_EQ(std::ranges::count(relay.upward, relay.upward[0].size(), &std::string::size), 1);
}

#ifndef _WIN32
TEST_F(UdpConnection, AChildProcessDoesNotKeepThePort) {
    listen();
    const std::uint16_t port = server->port();
    const ChildProcess child;
    server.reset();
    EXPECT_TRUE(UdpServer::listen({.port = port}));
}
#endif

} // namespace
} // namespace entangle::test
