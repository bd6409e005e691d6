#include "schema/specimen.hpp"
#include "support/pair.hpp"

namespace entangle::test {
namespace {

// These values must be the same with every compiler and on every platform. When one changes, old
// and new builds can no longer play together: raise the protocol version.

/// FNV-1a over the datagrams and their lengths, but for a welcome, which holds a random secret.
std::uint64_t digest_of(const Datagrams& datagrams) {
    constexpr std::byte welcome{2 << 1 | 1};
    std::uint64_t digest = 0xcbf29ce484222325;
    const auto add = [&](std::uint64_t number) { digest = (digest ^ number) * 0x100000001b3; };
    for (const Datagram& datagram : datagrams) {
        add(datagram.size());
        if (datagram.front() != welcome) {
            for (const std::byte byte : datagram) {
                add(std::to_integer<std::uint64_t>(byte));
            }
        }
    }
    return digest;
}

struct Golden : ::testing::Test, Pair {
    Golden() : Pair{{}, {.ticket = {std::byte{7}}}, specimen::schema()} { join(); }

    entt::entity make_pawn() {
        const entt::entity pawn =
            make(server, Kind::mover, Owner{client.id()}, Viewpoint{client.id(), 50});
        run(10);
        return pawn;
    }

    static void expect_intact(const specimen::Numbers& got, int n) {
        specimen::Numbers sent = specimen::numbers(n);
        EXPECT_NEAR(got.stepped, sent.stepped, 0.0051F);
        EXPECT_NEAR(got.spin.w * got.spin.y, sent.spin.w * sent.spin.y, 0.001);
        EXPECT_NEAR(got.spin.w * got.spin.x, sent.spin.w * sent.spin.x, 0.001);
        EXPECT_EQ(got.arrow, sent.arrow);
        EXPECT_EQ(got.letter, sent.letter);
        EXPECT_EQ(got.ranged, sent.ranged);
        EXPECT_EQ(got.solid, sent.solid);
    }
};

TEST_F(Golden, SchemaHash) {
    EXPECT_EQ(schema.hash(), 11736820351486194541U);
}

TEST_F(Golden, Handshake) {
    ASSERT_TRUE(server.kick(client.id(), "bye"));
    run(5);
    EXPECT_EQ(digest_of(tap.incoming), 18043054121876454073U);
    EXPECT_EQ(digest_of(tap.outgoing), 9476146681157520081U);
}

TEST_F(Golden, EveryKindOfField) {
    const entt::entity hoard = make(server, Kind::crate, specimen::numbers(1), Health{3}, Skin{4});
    for (int n = 2; n <= 60; ++n) {
        registry.replace<specimen::Numbers>(hoard, specimen::numbers(n));
        registry.replace<specimen::Parcels>(hoard, specimen::parcels(n / 8, hoard));
        // The last change comes after its baseline has left the history.
        n % 7 == 0 ? static_cast<void>(intercept()) : run(n == 59 ? 100 : 1);
    }
    EXPECT_TRUE(in_sync());
    expect_intact(guest.get<specimen::Numbers>(hoard), 60);
    EXPECT_EQ(digest_of(tap.incoming), 12018296397062806250U);
}

TEST_F(Golden, EntitiesThatComeChangeShapeAndGo) {
    const entt::entity pawn = make_pawn();
    const entt::entity hidden = make(server, Kind::crate, OwnerOnly{});
    const entt::entity hoard = make(server, Kind::crate, specimen::Parcels{pawn, noise(3000)},
                                    Leash{hidden}, Ammo{1}, Bounty{2});
    for (int n = 0; n < 200; ++n) {
        const auto speed = static_cast<float>(n % 9 == 0 ? n / 4 : 0);
        make(server, Kind::mover, Position{{40, 1, 2}}, Velocity{{speed, 0, 0}});
    }
    run(30);
    registry.emplace<Shield>(hoard);
    registry.emplace<Owner>(hoard, client.id());
    registry.remove<OwnerOnly>(hidden);
    server.teleport(pawn);
    server.singleton<Trail>()->length = 5;
    intercept();
    run(60);
    server.despawn(hoard);
    registry.remove<Replicated>(hidden);
    registry.emplace<Replicated>(hidden);
    run(30);
    EXPECT_TRUE(in_sync());
    EXPECT_EQ(digest_of(tap.incoming), 3421220913002092741U);
    EXPECT_EQ(digest_of(tap.outgoing), 3461588519621335453U);
}

TEST_F(Golden, Messages) {
    const entt::entity pawn = make_pawn();
    const auto send_each = [](entt::entity about, const auto& send) {
        specimen::Report report{specimen::numbers(5), specimen::parcels(5, about)};
        EXPECT_TRUE(send(report));
        report.parcels.text = noise(3000);
        EXPECT_TRUE(send(report) && send(Ammo{1}) && send(Skin{2}) && send(Shield{}));
    };
    send_each(pawn, [&](const auto& message) { return server.send(client.id(), message); });
    send_each(guest.copy_of(pawn), [&](const auto& message) { return client.send(message); });
    run(30);
    EXPECT_EQ(events.count(On::message), 5U);
    EXPECT_EQ(guest.events.count(On::message), 5U);
    EXPECT_EQ(digest_of(tap.incoming), 17500909263995367410U);
    EXPECT_EQ(digest_of(tap.outgoing), 10879035556290757860U);
}

TEST_F(Golden, InputsAndPredictedSpawns) {
    const entt::entity pawn = make_pawn();
    const entt::entity copy = guest.copy_of(pawn);
    for (int n = 1; n <= 30; ++n) {
        ASSERT_TRUE(client.set_input(copy, Controls{.run = -1, .fire = n == 20}));
        ASSERT_TRUE(client.set_input(copy, specimen::Orders{specimen::numbers(n / 4), copy}));
        run();
    }
    run(10);
    EXPECT_EQ(guest.events.count(On::spawn_confirmed), 1U);
    expect_intact(registry.get<specimen::Orders>(pawn).numbers, 7);
    EXPECT_EQ(registry.get<specimen::Orders>(pawn).target, pawn);
    EXPECT_EQ(digest_of(tap.incoming), 7894114676892253856U);
    EXPECT_EQ(digest_of(tap.outgoing), 14675766090841853928U);
}

} // namespace
} // namespace entangle::test
