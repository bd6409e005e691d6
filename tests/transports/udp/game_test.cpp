// A real server and real clients over UDP, among strangers.

#include "support/heap.hpp"
#include "transports/faulty/fault_model.hpp"
#include "transports/udp/loopback.hpp"

#include <entangle/testing.hpp>

#include <cstdio>
#include <thread>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using On = Event::Kind;

struct Counter {
    int value = 0;
};

Schema counter_schema() {
    SchemaBuilder types;
    types.component<Counter>(1, "Counter").field("value", &Counter::value);
    types.archetype(1, "Clock").updates<Counter>();
    return *types.build();
}

/// The floods run at a tenth of their size unless ENTANGLE_FULL_SIZE is set.
std::size_t flood_size(std::size_t full) {
    return std::getenv("ENTANGLE_FULL_SIZE") ? full : full / 10;
}

struct UdpGame : ::testing::Test {
    struct TestPlayer {
        TestPlayer(const Schema& schema, std::uint16_t port)
            : end{*UdpClient::create({.port = port})}, client{registry, schema, *end} {}

        std::unique_ptr<UdpClient> end;
        entt::registry registry;
        Client client;
        std::vector<On> events;
    };

    UdpGame() {
        EXPECT_TRUE(server.spawn(1));
        players.emplace_back(schema, relay.front.socket.port());
        players.emplace_back(schema, end->port());
        run(500ms);
        for (TestPlayer& player : players) {
            EXPECT_EQ(player.client.state(), ClientState::playing);
            player.events.clear();
        }
        events.clear();
    }

    void update_server() {
        server.update(now, [](Step& step) {
            step.view<Counter>().each([](Counter& counter) { ++counter.value; });
        });
        note(server.events(), events);
    }

    void update_clients() {
        relay.forward(address);
        for (TestPlayer& player : players) {
            player.client.update(now);
            note(player.client.events(), player.events);
        }
        relay.forward(address);
        relay.upward = relay.downward = {};
    }

    static void note(std::span<const Event> news, std::vector<On>& kinds) {
        for (const Event& event : news) {
            if (event.kind != On::component_changed) {
                kinds.push_back(event.kind);
            }
        }
    }

    void run(Duration duration) {
        for (const Time until = now + duration; now < until; now += 20ms) {
            update_server();
            await_loopback();
            update_clients();
            await_loopback();
        }
    }

    /// Every client has the server's latest tick, and nothing has happened to any connection.
    [[nodiscard]] bool undisturbed() const {
        return events.empty() && std::ranges::all_of(players, [&](const TestPlayer& player) {
                   return player.events.empty() && testing::compare(server, player.client);
               });
    }

    const UdpServerSettings settings{.max_handshakes = flood_size(256),
                                     .max_waiting = flood_size(4096)};
    std::unique_ptr<UdpServer> end = *UdpServer::listen(settings);
    udp::Address address = loopback(end->port());
    Schema schema = counter_schema();
    entt::registry registry;
    Server server{registry, schema, *end};
    std::vector<On> events;
    Relay relay;
    std::list<TestPlayer> players;
    Time now{};
};

TEST_F(UdpGame, AClientWhoseAddressChangesResumesByItself) {
    TestPlayer& player = players.front();
    const ClientId id = player.client.id();
    const entt::entity copy = player.registry.view<Counter>().front();
    // As when a router forgets its mapping: the server hears the client from another port.
    ASSERT_TRUE(relay.back.socket.bind(loopback(0)));
    run(4s);
    EXPECT_GT(end->statistics().dropped.foreign, 0U);
    EXPECT_THAT(player.events, ElementsAre(On::interrupted, On::resumed));
    EXPECT_THAT(events, ElementsAre(On::interrupted, On::resumed));
    EXPECT_EQ(player.client.id(), id);
    EXPECT_EQ(player.registry.view<Counter>().front(), copy);
    EXPECT_TRUE(testing::compare(server, player.client));
    EXPECT_EQ(end->statistics().connections, 2U);
}

/// Random bytes, a record of random bytes, or a real hello with one byte changed.
std::string make_junk(transports::Random& random, std::string hello) {
    std::string junk(static_cast<std::size_t>(random.next() % 100), '\0');
    std::ranges::generate(junk, [&] { return static_cast<char>(random.next()); });
    if (random.chance(0.1)) {
        hello[static_cast<std::size_t>(random.next() % hello.size())] =
            static_cast<char>(random.next());
        return hello;
    }
    return random.chance(0.5) ? junk
                              : make_record(static_cast<char>(20 + random.next() % 4),
                                            static_cast<char>(random.next() % 2), junk);
}

std::string real_hello() {
    RawSocket ear;
    Recorder unheard;
    const auto client = *UdpClient::create({.port = ear.socket.port()});
    client->connect();
    client->poll({}, unheard);
    return ear.receive().at(0);
}

TEST_F(UdpGame, AFloodOfJunkLeavesNothingBehindAndEveryClientInSync) {
    // A reply repeats its request's record number, whose last byte is here.
    constexpr std::size_t number_offset = 10;
    const std::string hello = real_hello();
    RawSocket stranger;
    transports::Random random{1};
    std::size_t replies = 0;
    const std::uint64_t received_before = end->statistics().datagrams_received;
    const std::int64_t heap_before = heap_in_use();
    for (std::size_t round = 0; round < flood_size(10'000); ++round) {
        std::array<std::size_t, 100> sizes{};
        for (std::size_t number = 0; number < sizes.size(); ++number) {
            std::string junk = make_junk(random, hello);
            if (junk.size() > number_offset) {
                junk[number_offset] = static_cast<char>(number);
            }
            sizes.at(number) = junk.size();
            // Half of it seems to come from a player.
            (number % 2 == 0 ? stranger : relay.back).send(address, junk);
        }
        run(20ms);
        ASSERT_TRUE(undisturbed()) << "round " << round;
        for (const std::string& reply : stranger.receive()) {
            const auto number = static_cast<unsigned char>(reply.at(number_offset));
            ASSERT_LE(reply.size(), std::exchange(sizes.at(number), 0));
            ++replies;
        }
    }
    const UdpStatistics statistics = end->statistics();
    EXPECT_GE(statistics.datagrams_received - received_before, flood_size(1'000'000));
    EXPECT_GT(replies, flood_size(10'000));
    EXPECT_EQ(statistics.connections + statistics.handshakes + statistics.waiting, 2U);
    const std::int64_t growth = heap_in_use() - heap_before;
    RecordProperty("heap_growth", std::to_string(growth));
    EXPECT_LT(growth, 256 * 1024);
}

TEST_F(UdpGame, HandshakesThatNeverFinishAreBoundedAndThenForgotten) {
    const auto quitter = *UdpClient::create({.port = end->port()});
    Recorder unheard;
    std::size_t most_held = 0;
    const std::int64_t heap_before = heap_in_use();
    for (std::size_t attempt = 0; attempt < flood_size(10'000); ++attempt, now += 400us) {
        quitter->connect();
        // The hello, then the hello with its cookie, and no more.
        for (int flight = 0; flight < 2; ++flight) {
            quitter->poll(now, unheard);
            update_server();
        }
        update_clients();
        ASSERT_TRUE(undisturbed()) << "attempt " << attempt;
        const UdpStatistics statistics = end->statistics();
        most_held = std::max(most_held, statistics.handshakes + statistics.waiting);
        ASSERT_LE(statistics.handshakes, settings.max_handshakes);
    }
    EXPECT_EQ(most_held, settings.max_handshakes + settings.max_waiting);
    const std::int64_t at_worst = heap_in_use() - heap_before;
    EXPECT_LT(at_worst, settings.max_handshakes * 100'000 + settings.max_waiting * 1000);

    run(2 * settings.handshake_timeout);
    EXPECT_TRUE(undisturbed());
    EXPECT_EQ(end->statistics().handshakes + end->statistics().waiting, 0U);
    const std::int64_t afterwards = heap_in_use() - heap_before;
    RecordProperty("heap_growth", std::to_string(at_worst));
    RecordProperty("heap_growth_afterwards", std::to_string(afterwards));
    EXPECT_LT(afterwards, 512 * 1024);
    const TestPlayer& late = players.emplace_back(schema, end->port());
    run(500ms);
    EXPECT_EQ(late.client.state(), ClientState::playing);
}

#ifdef __linux__
TEST_F(UdpGame, OpensslsOwnClientShakesHandsAndIsThenDroppedForNotJoining) {
    const std::string command = "timeout 60 openssl s_client -dtls1_2 -state -ign_eof -connect "
                                "127.0.0.1:" +
                                std::to_string(end->port()) + " </dev/null 2>&1";
    FILE* child = popen(command.c_str(), "r");
    ASSERT_NE(child, nullptr);
    // The child runs in real time, while the server's stands still.
    for (int wait = 0; wait < 30'000 && end->statistics().connections < 3; ++wait) {
        std::this_thread::sleep_for(1ms);
        update_server();
    }
    run(ServerSettings{}.join_timeout - 1s);
    EXPECT_EQ(end->statistics().connections, 3U);
    run(2s);
    EXPECT_EQ(end->statistics().connections, 2U);
    EXPECT_TRUE(undisturbed());

    std::string output(64 * std::size_t{1024}, '\0');
    output.resize(std::fread(output.data(), 1, output.size(), child));
    EXPECT_EQ(pclose(child), 0) << output;
    EXPECT_THAT(output, HasSubstr("Protocol  : DTLSv1.2"));
    EXPECT_THAT(output, HasSubstr("Cipher is ECDHE-ECDSA-AES128-GCM-SHA256"));
    EXPECT_THAT(output, HasSubstr("alert read:warning:close notify"));
}
#endif

} // namespace
} // namespace entangle::test
