#include "support/observer.hpp"

#include <entangle/link.hpp>

namespace entangle::test {
namespace {

TEST(ListenServer, TheHostAndARemotePlayerPlayThroughTheSameCode) {
    const Schema schema = game_schema();
    MemoryNetwork network;
    ListenTransport transport{network.server()};
    const std::array ends{transport.local_client(), network.client()};
    std::array<entt::registry, 3> registries;
    Server server{registries[0], schema, transport};
    Client host{registries[1], schema, *ends[0]};
    Client remote{registries[2], schema, *ends[1]};
    Time now{};
    const auto run = [&](int ticks) {
        for (; ticks > 0; --ticks) {
            server.update(now += tick_length, play);
            host.update(now, play);
            remote.update(now, play);
        }
    };
    run(10);
    ASSERT_THAT(server.clients(), UnorderedElementsAre(host.id(), remote.id()));

    for (const auto& [driver, watcher] : {std::pair{&host, &remote}, {&remote, &host}}) {
        const NetRef pawn = *server.spawn(Kind::pawn, Owner{driver->id()}, AlwaysRelevant{});
        run(10);
        ASSERT_TRUE(driver->set_input(driver->resolve(pawn), Controls{.run = 1}));
        run(60);
        EXPECT_GT(watcher->registry().get<Position>(watcher->resolve(pawn)).value.x, 4);
    }

    ASSERT_TRUE(server.kick(remote.id(), "bye"));
    run(10);
    EXPECT_EQ(remote.disconnect_reason().cause, Cause::kicked);
    EXPECT_EQ(host.state(), ClientState::playing);
}

} // namespace
} // namespace entangle::test
