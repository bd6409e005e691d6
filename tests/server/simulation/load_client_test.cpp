#include "support/game.hpp"

#include <entangle/link.hpp>
#include <entangle/testing.hpp>

#include <gtest/gtest.h>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;

TEST(LoadClient, DrivesItsPlayerInTime) {
    for (const auto& [round_trip, ticks_per_send] :
         {std::pair{0ms, 1U}, {150ms, 1U}, {0ms, 3U}, {150ms, 3U}}) {
        const Schema schema = game_schema();
        MemoryNetwork network;
        entt::registry registry;
        Server server{registry, schema, network.server()};
        const auto end = network.client();
        FaultyTransport link{*end, LinkFaults::symmetric(round_trip)};
        testing::LoadClient client{schema, link, {.ticks_per_send = ticks_per_send}};
        Time now{};
        const auto run = [&](int ticks) {
            for (; ticks > 0; --ticks, now = server.next_tick_time()) {
                server.update(now, play);
                client.update(now);
            }
        };
        run(120);
        const NetRef pawn = *server.spawn(Kind::pawn, Owner{client.id()}, Position{}, Velocity{});
        run(1);
        ASSERT_TRUE(client.set_input(pawn, Controls{.run = 1}));
        run(60);
        const SessionStatistics before = *server.statistics(client.id());
        run(120);
        EXPECT_GT(registry.get<Position>(server.resolve(pawn)).value.x, 2 * run_speed);
        EXPECT_EQ(server.statistics(client.id())->inputs.missing, before.inputs.missing);
        EXPECT_EQ(server.statistics(client.id())->connection.datagrams_received -
                      before.connection.datagrams_received,
                  120 / ticks_per_send);
        EXPECT_EQ(server.statistics(client.id())->connection.datagrams_malformed, 0U);
        EXPECT_FALSE(client.set_input(pawn, Position{}));
    }
}

} // namespace
} // namespace entangle::test
