#include "link/contract.hpp"

#include <entangle/enet.hpp>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

struct OverEnet final : Network {
    Transport& server() override { return *listening; }
    Transport& add_client() override {
        return *clients.emplace_back(*EnetClient::create({.port = listening->port()}));
    }

    std::unique_ptr<EnetServer> listening = *EnetServer::listen({.max_connections = 3});
    std::vector<std::unique_ptr<EnetClient>> clients;
};

INSTANTIATE_TEST_SUITE_P(Enet, Contract, ::testing::Values(make_network<OverEnet>));

TEST(Enet, AFullServerSaysSo) {
    OverEnet network;
    Recorder at_server;
    Recorder at_clients;
    for (int count = 0; count < 4; ++count) {
        Transport& client = network.add_client();
        client.connect();
        for (int step = 0; step < 10; ++step) {
            client.poll(0s, at_clients);
            network.server().poll(0s, at_server);
        }
    }
    EXPECT_EQ(at_server.peers.size(), 3U);
    EXPECT_EQ(at_clients.peers.size(), 3U);
    EXPECT_EQ(at_clients.reasons.at(0).cause, Cause::server_full);
}

TEST(Enet, ASilentServerIsUnreachableAfterTheTimeout) {
    OverEnet network;
    Recorder heard;
    Transport& client = network.add_client();
    client.connect();
    client.poll(0s, heard);
    client.poll(9s, heard);
    EXPECT_THAT(heard.gone, IsEmpty());
    client.poll(10s, heard);
    EXPECT_EQ(heard.reasons.at(0).cause, Cause::unreachable);
}

TEST(Enet, APortInUseAndSenselessSettingsAreRefused) {
    const OverEnet network;
    EXPECT_EQ(EnetServer::listen({.port = network.listening->port()}).error().cause,
              Cause::address_in_use);
    EXPECT_EQ(EnetServer::listen({.max_connections = 4001}).error().cause, Cause::invalid_argument);
    EXPECT_EQ(EnetClient::create({}).error().cause, Cause::invalid_argument);
}

} // namespace
} // namespace entangle::test
