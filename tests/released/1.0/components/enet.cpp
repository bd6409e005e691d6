// entangle::enet.
#include "../support/wire.hpp"

#include <entangle/enet.hpp>

namespace released {
namespace {

TEST(a_game_plays_over_enet_with_every_setting_named) {
    const std::unique_ptr<EnetServer> server = EnetServer::listen({.host = "127.0.0.1",
                                                                   .port = 0,
                                                                   .max_connections = 8,
                                                                   .max_connections_per_address = 8,
                                                                   .max_events_per_poll = 100})
                                                   .value();
    const EnetClientSettings address{.host = "127.0.0.1",
                                     .port = server->port(),
                                     .connect_timeout = 15s,
                                     .max_events_per_poll = 100};
    const std::unique_ptr<EnetClient> client = EnetClient::create(address).value();
    CHECK(replicates_between(*server, *client));
    CHECK(fails_with(EnetServer::listen({.port = server->port()}), Cause::address_in_use));
}

TEST(enet_connections_are_bounded) {
    for (const EnetServerSettings& settings :
         {EnetServerSettings{.max_connections = 1},
          EnetServerSettings{.max_connections_per_address = 1}}) {
        const auto server = EnetServer::listen(settings).value();
        const auto first = EnetClient::create({.port = server->port()}).value();
        const auto second = EnetClient::create({.port = server->port()}).value();
        Inbox at_server;
        Inbox at_first;
        Inbox at_second;
        CHECK(try_to_connect(*server, at_server, *first, at_first) == Cause::none);
        CHECK(try_to_connect(*server, at_server, *second, at_second) == Cause::server_full);
    }
}

TEST(a_silent_enet_server_is_unreachable) {
    const auto server = EnetServer::listen({}).value();
    const auto client =
        EnetClient::create({.port = server->port(), .connect_timeout = 100ms}).value();
    Inbox inbox;
    const Time start = std::chrono::steady_clock::now();
    client->connect();
    CHECK(in_real_time([&](Time now) { return client->poll(now, inbox), !inbox.ends.empty(); }));
    CHECK(inbox.ends.at(0).cause == Cause::unreachable);
    CHECK(std::chrono::steady_clock::now() - start < 8s);
}

TEST(one_enet_poll_reports_only_so_much) {
    const auto server = EnetServer::listen({.max_events_per_poll = 4}).value();
    const auto client =
        EnetClient::create({.port = server->port(), .max_events_per_poll = 4}).value();
    Inbox at_server;
    Inbox at_client;
    CHECK(try_to_connect(*server, at_server, *client, at_client) == Cause::none);
    for (int i = 0; i < 20; ++i) {
        client->send(at_client.peers.at(0), noise(10));
        server->send(at_server.peers.at(0), noise(10));
    }
    client->flush();
    server->flush();
    std::size_t polls = 0;
    CHECK(in_real_time([&](Time now) {
        ++polls;
        server->poll(now, at_server);
        client->poll(now, at_client);
        CHECK(at_server.datagrams.size() <= 4 * polls && at_client.datagrams.size() <= 4 * polls);
        return at_server.datagrams.size() == 20 && at_client.datagrams.size() == 20;
    }));
}

} // namespace
} // namespace released
