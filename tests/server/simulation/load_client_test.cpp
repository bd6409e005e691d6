#include "support/game.hpp"

#include <entangle/link.hpp>
#include <entangle/testing.hpp>

#include <gtest/gtest.h>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;

TEST(LoadClient, DrivesItsPlayerInTime) {
    for (const Duration round_trip : {0ms, 150ms}) {
        const Schema schema = game_schema();
        MemoryNetwork network;
        entt::registry registry;
        Server server{registry, schema, network.server()};
        const auto end = network.client();
        FaultyTransport link{*end, LinkFaults::symmetric(round_trip)};
        testing::LoadClient client{schema, link};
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
        const InputStatistics before = server.statistics(client.id())->inputs;
        run(120);
        EXPECT_GT(registry.get<Position>(server.resolve(pawn)).value.x, 2 * run_speed);
        EXPECT_EQ(server.statistics(client.id())->inputs.missing, before.missing);
        EXPECT_EQ(server.statistics(client.id())->connection.datagrams_malformed, 0U);
        EXPECT_FALSE(client.set_input(pawn, Position{}));
    }
}

} // namespace
} // namespace entangle::test
