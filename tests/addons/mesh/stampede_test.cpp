#include "addons/mesh/support.hpp"

#include <entangle/udp.hpp>

namespace entangle::test {
namespace {

/// Two servers on real sockets and in virtual time, which start one handshake in a tick. All of the
/// first one's players must queue for the second.
class Stampede : public ::testing::Test {
protected:
    static constexpr std::size_t crowd = 60;

    struct Host {
        Host(Stampede& test, const std::string& name, CellId cell)
            : server{registry, test.schema, *clients, {.on_warning = {}}},
              mesh{server,
                   test.coordination.connect(),
                   *peers,
                   {.name = name,
                    .secret = "the secret of a stampede",
                    .address = clients->address("127.0.0.1"),
                    .peer_address = peers->address("127.0.0.1"),
                    .grid = {.columns = 2, .rows = 1},
                    .cells = {cell},
                    .balances = false,
                    .wall_clock = [&test] { return test.now.time_since_epoch(); }}} {}

        std::unique_ptr<UdpServer> clients = UdpServer::listen({.max_connections_per_address = 1000,
                                                                .max_handshakes = 16,
                                                                .max_handshakes_per_poll = 1})
                                                 .value();
        std::unique_ptr<UdpServer> peers = UdpServer::listen({}).value();
        entt::registry registry;
        Server server;
        Mesh mesh;
        bool is_dead = false;
    };

    struct Guest {
        Guest(const Schema& schema, const UdpServer& at)
            : socket{UdpClient::create({.port = at.port(), .fingerprint = at.fingerprint()})
                         .value()},
              client{registry, schema, *socket} {}

        std::unique_ptr<UdpClient> socket;
        entt::registry registry;
        Client client;
    };

    Stampede() {
        run(30);
        while (guests.size() < crowd) {
            guests.emplace_back(schema, *first.clients);
            run(1);
        }
        run(30);
        EXPECT_EQ(first.server.clients().size(), crowd);
    }

    void run(int ticks) {
        for (; ticks > 0; --ticks) {
            now += Duration{1s} / 30;
            for (Host* host : {&first, &second}) {
                if (!host->is_dead) {
                    host->server.update(now);
                }
            }
            for (Guest& guest : guests) {
                guest.client.update(now);
            }
        }
    }

    [[nodiscard]] bool all_play_on_the_second() const {
        return std::ranges::all_of(guests, [&](const Guest& guest) {
            return guest.client.state() == ClientState::playing &&
                   second.server.statistics(guest.client.id()) &&
                   second.server.tick() - guest.client.server_tick() < 5;
        });
    }

    Schema schema = make_schema(30);
    Time now{1h};
    LocalCoordination coordination;
    Host first{*this, "first", CellId{0}};
    Host second{*this, "second", CellId{1}};
    std::deque<Guest> guests;
};

TEST_F(Stampede, AfterACrashGetsEveryoneIn) {
    first.is_dead = true;
    run(30 * 8);
    EXPECT_TRUE(all_play_on_the_second());
}

TEST_F(Stampede, OfADrainGetsEveryoneIn) {
    first.mesh.drain();
    run(30 * 8);
    EXPECT_TRUE(all_play_on_the_second());
}

} // namespace
} // namespace entangle::test
