#include "scene/exchange.hpp"

#include <gmock/gmock.h>

namespace bench {
namespace {

struct CountingListener final : entangle::TransportListener {
    void connected(entangle::PeerId id) override { peer = id; }
    void received(entangle::PeerId /*id*/, entangle::Bytes /*datagram*/) override { ++datagrams; }
    void disconnected(entangle::PeerId /*id*/, const entangle::Error& /*reason*/) override {}

    entangle::PeerId peer{};
    int datagrams = 0;
};

TEST(Exchange, DeliversDataAtOnceAndTheAnswerAfterItsLag) {
    const std::array<std::byte, 3> datagram{};
    for (std::size_t lag = 1; lag <= Exchange::max_ack_lag; ++lag) {
        Exchange exchange{0};
        const auto end = exchange.add_client(lag);
        CountingListener server;
        CountingListener client;
        end->connect();
        exchange.poll({}, server);
        exchange.send(server.peer, datagram);
        exchange.dispatch();
        end->poll({}, client);
        EXPECT_EQ(client.datagrams, 1);
        EXPECT_EQ(exchange.bytes_sent(), datagram.size());

        end->send(client.peer, datagram);
        for (std::size_t tick = 1; tick <= 20; ++tick) {
            exchange.end_tick();
            exchange.poll({}, server);
            EXPECT_EQ(server.datagrams, tick >= lag ? 1 : 0) << "lag " << lag << ", tick " << tick;
        }
    }
}

TEST(Exchange, ALinkDelaysEachWayByHalfTheRoundTripAndUpToTwiceTheJitter) {
    const std::array<std::byte, 3> datagram{};
    Exchange exchange{0};
    const auto end = exchange.add_client(Link{100ms, 10ms, 0.1});
    CountingListener server;
    CountingListener client;
    end->connect();
    exchange.poll({}, server);
    end->poll({}, client);
    for (int count = 0; count < 1000; ++count) {
        exchange.send(server.peer, datagram);
        end->send(client.peer, datagram);
    }
    exchange.dispatch();
    for (const auto& [time, expected] : {std::pair{49ms, 0}, {60ms, 450}, {70ms, 900}}) {
        end->poll(Time{time}, client);
        EXPECT_NEAR(client.datagrams, expected, expected * 0.1);
    }
    // The server polls after 33, 67 and 100 ms.
    for (const int expected : {0, 750, 900}) {
        exchange.end_tick();
        exchange.poll({}, server);
        EXPECT_NEAR(server.datagrams, expected, expected * 0.1);
    }
}

} // namespace
} // namespace bench
