#include "support/pair.hpp"

namespace entangle::test {
namespace {

// These values must be the same with every compiler and on every platform. When one changes, old
// and new builds can no longer play together: raise the protocol version.

/// FNV-1a over all datagrams but those of the handshake, which hold a random secret.
std::uint64_t digest_of(const Datagrams& datagrams) {
    std::uint64_t digest = 0xcbf29ce484222325;
    for (const Datagram& datagram : datagrams) {
        if ((datagram.front() & std::byte{1}) == std::byte{1}) {
            continue;
        }
        for (const std::byte byte : datagram) {
            digest = (digest ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3;
        }
    }
    return digest;
}

TEST(Golden, SchemaHash) {
    EXPECT_EQ(game_schema().hash(), 14508091072934866336U);
}

TEST(Golden, WireBytes) {
    Pair pair;
    pair.join();
    const ClientId id = pair.client.id();
    const entt::entity pawn = make(pair.server, Kind::pawn, Owner{id}, Viewpoint{id, 50});
    const entt::entity crate = make(pair.server, Kind::crate, Label{noise(3000)}, Target{pawn});
    make(pair.server, Kind::mover, Position{{40, 1, 2}}, Velocity{{15, 0, 0}});
    pair.run(10);
    ASSERT_TRUE(pair.client.set_input(pair.guest.copy_of(pawn), Controls{.run = -1}));
    ASSERT_TRUE(pair.client.send(Chat{{1, "up"}}));
    ASSERT_TRUE(pair.server.send(id, Chat{{2, "down", crate}}));
    pair.registry.emplace<Shield>(crate);
    pair.intercept();
    pair.run(30);
    pair.server.despawn(crate);
    pair.run(30);
    EXPECT_EQ(digest_of(pair.tap.incoming), 596203187350299375U);
    EXPECT_EQ(digest_of(pair.tap.outgoing), 6583333296195105646U);
}

} // namespace
} // namespace entangle::test
