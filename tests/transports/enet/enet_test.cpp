#include "transports/child_process.hpp"
#include "transports/contract.hpp"
#include "transports/enet/host.hpp"

#include <entangle/enet.hpp>
#include <entangle/entangle.hpp>
#include <entangle/link.hpp>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

struct OverEnet final : Network {
    Transport& server() override { return *listening; }
    Transport& add_client() override {
        return *clients.emplace_back(*EnetClient::create({.port = listening->port()}));
    }

    /// Polls both ends until the server has answered the client.
    void connect(Transport& client, Recorder& at_client, Recorder& at_server) {
        client.connect();
        for (int step = 0; step < 10; ++step) {
            client.poll(Time{}, at_client);
            await_loopback();
            server().poll(Time{}, at_server);
        }
    }

    std::unique_ptr<EnetServer> listening = *EnetServer::listen({.max_connections = 3});
    std::vector<std::unique_ptr<EnetClient>> clients;
};

INSTANTIATE_TEST_SUITE_P(Enet, Contract, ::testing::Values(make_network<OverEnet>));

TEST(Enet, AFullServerSaysSo) {
    for (const bool per_address : {false, true}) {
        OverEnet network;
        if (per_address) {
            network.listening = *EnetServer::listen({.max_connections_per_address = 3});
        }
        Recorder at_server;
        Recorder at_clients;
        for (int count = 0; count < 4; ++count) {
            network.connect(network.add_client(), at_clients, at_server);
        }
        EXPECT_EQ(at_server.peers.size(), 3U);
        EXPECT_EQ(at_clients.peers.size(), 3U);
        EXPECT_EQ(at_clients.reasons.at(0).cause, Cause::server_full);
        EXPECT_EQ(at_clients.reasons.at(0).message.ends_with("per_address)"), per_address);
    }
}

TEST(Enet, ASilentServerIsUnreachableAfterTheTimeout) {
    OverEnet network;
    Recorder heard;
    Transport& client = network.add_client();
    client.connect();
    client.poll(Time{}, heard);
    client.poll(Time{9s}, heard);
    EXPECT_THAT(heard.gone, IsEmpty());
    client.poll(Time{10s}, heard);
    EXPECT_EQ(heard.reasons.at(0).cause, Cause::unreachable);
}

TEST(Enet, APortInUseAndSenselessSettingsAreRefused) {
    const OverEnet network;
    EXPECT_EQ(EnetServer::listen({.port = network.listening->port()}).error().cause,
              Cause::address_in_use);
    EXPECT_EQ(EnetServer::listen({.max_connections = 4001}).error().cause, Cause::invalid_argument);
    EXPECT_EQ(EnetClient::create({}).error().cause, Cause::invalid_argument);
}

/// A program that uses ENet by itself, connected to the server.
struct PlainEnet {
    PlainEnet(OverEnet& network, Recorder& at_server, enet_uint32 mtu) {
        enet_address_set_host_ip(&address, "127.0.0.1");
        address.port = network.listening->port();
        host->mtu = host->peers->mtu = mtu;
        enet_host_connect(host.get(), &address, enet::channel_count, 0);
        for (int step = 0; step < 10; ++step) {
            enet::Event event;
            enet_host_service(host.get(), &event, 0);
            await_loopback();
            network.server().poll(Time{}, at_server);
        }
    }

    void send_raw(std::string bytes) const {
        ENetBuffer buffer{};
        buffer.data = bytes.data();
        buffer.dataLength = bytes.size();
        enet_socket_send(host->socket, &address, &buffer, 1);
    }

    ENetAddress address{};
    enet::Host host{enet_host_create(nullptr, 1, enet::channel_count, 0, 0)};
};

TEST(Enet, JunkDoesNotHideWhatIsBehindIt) {
    OverEnet network;
    Recorder at_server;
    const PlainEnet peer{network, at_server, enet::path_mtu};
    for (const std::string& junk : {std::string{}, std::string{"x"}, std::string(5000, 'x')}) {
        at_server.datagrams.clear();
        for (std::size_t count = 0; count < (junk.size() == 1 ? 260 : 5); ++count) {
            peer.send_raw(junk);
        }
        enet::send_datagram(peer.host->peers, bytes_of("behind"));
        enet_host_flush(peer.host.get());
        await_loopback();
        network.server().poll(Time{}, at_server);
        EXPECT_EQ(at_server.datagrams.size(), 1U) << "junk of " << junk.size() << " bytes";
    }
}

TEST(Enet, APeerWhoseDatagramsWouldBeSplitIsTurnedAway) {
    OverEnet network;
    Recorder at_server;
    const PlainEnet peer{network, at_server, enet::path_mtu - 1};
    EXPECT_THAT(at_server.peers, IsEmpty());
}

TEST(EnetClient, TheLongestTimeoutMeansNever) {
    const auto server = *EnetServer::listen({});
    const auto client =
        *EnetClient::create({.port = server->port(), .connect_timeout = Duration::max()});
    Recorder heard;
    client->connect();
    client->poll(Time{std::chrono::seconds{1}}, heard);
    EXPECT_TRUE(heard.reasons.empty());
}

/// Polls only one end, for ten minutes of ENet's clock.
void outlast_the_other_end(Transport& end, Recorder& heard) {
    for (int second = 0; second < 600; ++second) {
        enet_time_set(enet_time_get() + 1000);
        end.poll(Time{}, heard);
    }
}

TEST(Enet, ByItselfGivesUpOnASilentPeer) {
    for (const bool server_is_silent : {false, true}) {
        OverEnet network;
        Recorder heard;
        Transport& client = network.add_client();
        network.connect(client, heard, heard);
        outlast_the_other_end(server_is_silent ? client : network.server(), heard);
        EXPECT_EQ(heard.reasons.at(0).cause, Cause::timed_out);
    }
}

TEST(Enet, LeavesItToTheSessionToGiveUpOnASilentPeer) {
    for (const bool server_is_silent : {false, true}) {
        OverEnet network;
        Transport& client = network.add_client();
        ListenTransport listening{network.server()};
        FaultyTransport link{client};
        const Schema schema = *SchemaBuilder{}.build();
        std::array<entt::registry, 2> registries;
        const Server server_session{registries[0], schema, listening};
        Client client_session{registries[1], schema, link};
        client_session.update(Time{});
        Recorder heard;
        network.connect(client, heard, heard);
        ASSERT_GE(heard.peers.size(), 2U);
        outlast_the_other_end(server_is_silent ? client : network.server(), heard);
        EXPECT_THAT(heard.gone, IsEmpty());
    }
}

TEST(Enet, APeerThatCannotBeSentToHoldsUpNoOther) {
    const ENetAddress address = *enet::resolve("127.0.0.1", 0);
    const enet::Host host = *enet::open_host(2, &address);
    std::vector<std::unique_ptr<EnetClient>> clients;
    Recorder heard;
    for (int count = 0; count < 2; ++count) {
        clients.push_back(*EnetClient::create({.port = host->address.port}));
        clients.back()->connect();
        for (int step = 0; step < 10; ++step) {
            await_loopback();
            clients.back()->poll(Time{}, heard);
            std::size_t allowance = 100;
            if (enet::Event event; enet::next_event(host.get(), event, allowance)) {
                enet::welcome(event.peer);
            }
        }
    }
    ASSERT_EQ(heard.peers.size(), 2U);
    // The system refuses to send to port 0, as it does where it has no route.
    host->peers[0].address.port = 0;
    const std::string full(enet::largest_payload, 'x');
    for (int count = 0; count < 3; ++count) {
        enet::send_datagram(&host->peers[0], bytes_of(full));
        enet::send_datagram(&host->peers[1], bytes_of(full));
    }
    enet::flush(host.get());
    await_loopback();
    clients[1]->poll(Time{}, heard);
    EXPECT_EQ(heard.datagrams.size(), 3U);
}

#ifndef _WIN32
TEST(Enet, AChildProcessDoesNotKeepThePort) {
    OverEnet network;
    const std::uint16_t port = network.listening->port();
    const ChildProcess child;
    network.listening.reset();
    EXPECT_TRUE(EnetServer::listen({.port = port}));
}
#endif

} // namespace
} // namespace entangle::test
