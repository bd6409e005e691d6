#include "addons/mesh/support.hpp"
#include "connection/connection.hpp"
#include "protocol/handshake.hpp"

namespace entangle::test {
namespace {

using Kind = Event::Kind;

class Clients : public TwoServers {
protected:
    /// A player's script must not outlive `last_join`.
    void TearDown() override { players.clear(); }

    /// Whether the server welcomes a stranger who presents the token.
    bool admits(const Node& node, const protocol::ResumeToken& token) {
        struct Stranger final : TransportListener {
            void connected(PeerId peer) override { protocol::send_control(*end, peer, join); }
            void received(PeerId /*peer*/, Bytes datagram) override {
                const auto control = protocol::read_control(datagram);
                is_welcome |= control && std::holds_alternative<protocol::Welcome>(*control);
            }
            void disconnected(PeerId /*peer*/, const Error& /*reason*/) override {}

            std::unique_ptr<Transport> end;
            protocol::Join join;
            bool is_welcome = false;
        } stranger;
        stranger.end = transport_to(node);
        stranger.join = last_join;
        stranger.join.token = token;
        stranger.end->connect();
        for (int ticks = 0; ticks < 5; ++ticks) {
            stranger.end->poll(now(), stranger);
            run();
        }
        return stranger.is_welcome;
    }

    /// Runs until the player presents a redirect's token, and returns that. If the join `is_lost`,
    /// the token stays unused.
    protocol::ResumeToken overhear_token(Player& player, bool is_lost) {
        last_join = {};
        player.link.faults().outgoing.script = [this, is_lost](Time, Bytes datagram) {
            const auto control =
                connection::is_control(datagram) ? protocol::read_control(datagram) : std::nullopt;
            const auto* join = control ? std::get_if<protocol::Join>(&*control) : nullptr;
            last_join = join != nullptr ? *join : last_join;
            return join != nullptr && is_lost ? std::nullopt : std::optional<Duration>{30ms};
        };
        EXPECT_TRUE(run_until([&] { return last_join.token.has_value(); }));
        return last_join.token.value_or(protocol::ResumeToken{});
    }

    protocol::Join last_join;
};

TEST_F(Clients, CrossWithNoEventAndKeepTheirIdAndRooms) {
    Player& player = join(west, 90);
    const ClientId id = player.client.id();
    const NetRef ref = pawn_of(player);
    west.server.join_room(id, RoomId{5}).value();
    const entt::entity hidden =
        east.server.spawn_now(drifter, Position{{170, 50}}, Rooms{{RoomId{5}}}).value();
    steer(player, 1);
    ASSERT_TRUE(run_until([&] { return server_of(id) == &east; }));
    run_for(500ms);
    EXPECT_TRUE(has(east, ref));
    EXPECT_THAT(client_events, IsEmpty());
    EXPECT_EQ(player.client.id(), id);
    EXPECT_EQ(player.client.statistics().prediction.rollbacks, 0U);
    EXPECT_EQ(count(Kind::departed), 1);
    EXPECT_EQ(count(Kind::arrived), 1);
    EXPECT_EQ(count(Kind::joined), 1);
    EXPECT_TRUE(run_until([&] { return east.server.sees(id, hidden); }));
    EXPECT_EQ(count(Kind::disconnected), 0);
}

TEST_F(Clients, AreNotImpersonatedWithAForgedToken) {
    Player& player = join(west, 90);
    steer(player, 1);
    const protocol::ResumeToken token = overhear_token(player, true);
    protocol::ResumeToken forged = token;
    forged.secret[3] ^= 1U;
    EXPECT_FALSE(admits(east, forged));
    EXPECT_FALSE(admits(east, {ClientId{to_number(token.client) + 1}, token.secret}));
    EXPECT_FALSE(admits(west, token));
    EXPECT_TRUE(admits(east, token));
}

TEST_F(Clients, AreNotImpersonatedWithAReplayedToken) {
    Player& player = join(west, 90);
    steer(player, 1);
    const protocol::ResumeToken token = overhear_token(player, false);
    run(5);
    EXPECT_FALSE(admits(east, token));
    ASSERT_TRUE(run_until([&] { return server_of(token.client) == &east; }));
    EXPECT_FALSE(admits(east, token));

    steer(player, -1);
    ASSERT_TRUE(run_until([&] { return server_of(token.client) == &west; }));
    EXPECT_FALSE(admits(east, token));
    EXPECT_FALSE(admits(west, token));
    EXPECT_THAT(client_events, IsEmpty());
    EXPECT_EQ(count(Kind::joined), 1);
}

TEST_F(Clients, GetNoMessageTwiceThatAFaultHoldsUpWhileTheyCross) {
    Node& third = start(settings_of("third"));
    Player& player = join(west, 90);
    third.cut_off_from = {"east"};
    third.server.send(Recipients::all(), News{}).value();
    steer(player, 1);
    ASSERT_TRUE(run_until([&] { return server_of(player.client.id()) == &east; }));
    third.cut_off_from.clear();
    run_for(2s);
    EXPECT_THAT(client_events, ElementsAre(Kind::message));
}

TEST_F(Clients, MissNoMessageThatTheNextServerHadBeforeTheFormer) {
    Node& third = start(settings_of("third"));
    Player& player = join(west, 100);
    third.cut_off_from = {"west"};
    third.server.send(Recipients::all(), News{}).value();
    steer(player, 1);
    run_for(1s);
    third.cut_off_from.clear();
    run_for(2s);
    EXPECT_EQ(server_of(player.client.id()), &east);
    EXPECT_THAT(client_events, ElementsAre(Kind::message));
}

TEST_F(Clients, GetEveryServersMessagesAsSoonAsTheyHaveResumed) {
    start(settings_of("third"));
    join(west, 50);
    kill(west);
    ASSERT_TRUE(run_until([&] { return count(Kind::resumed) > 0; }));
    for (Node& node : servers) {
        node.server.send(Recipients::all(), News{}).value();
    }
    run_for(1s);
    EXPECT_EQ(std::ranges::count(client_events, Kind::message), 2);
}

TEST_F(Clients, GetTheLastMessageOfAServerThatDrains) {
    Node& third = start(settings_of("third"), {});
    third.peers.faults() = LinkFaults::symmetric(200ms);
    join(west, 50);
    third.server.send(Recipients::all(), News{}).value();
    third.mesh.drain();
    run_for(3s);
    EXPECT_EQ(third.mesh.state(), MeshState::ended);
    EXPECT_THAT(client_events, ElementsAre(Kind::message));
}

TEST_F(Clients, CrossEvenIfTheyOutrunTheirConnections) {
    start(settings_of("third", {CellId{2}}));
    const Player& player = join(west, 50);
    const NetRef ref = pawn_of(player);
    on(west, ref).get<Position>().value.x = 150;
    for (int turn = 0; turn < 10 && has(west, ref); ++turn) {
        if (on(west, ref).remove<Rooms>() == 0) {
            on(west, ref).emplace<Rooms>(std::vector{RoomId{}, dungeon});
        }
        run_for(200ms);
    }
    EXPECT_FALSE(has(west, ref));
    EXPECT_EQ(count(Kind::interrupted), 0);
}

TEST_F(Clients, OfADeadServerPlayOnWithinFiveSeconds) {
    Player& player = join(west, 50);
    const entt::entity own = player.client.find_own<Presses>();
    const NetRef ref = pawn_of(player);
    kill(west);
    run_for(4s);
    steer(player, 1);
    run_for(500ms);
    ASSERT_TRUE(has(east, ref));
    EXPECT_GT(on(east, ref).get<Position>().value.x, 55);
    EXPECT_EQ(player.client.find_own<Presses>(), own);
    EXPECT_THAT(client_events, Not(Contains(Kind::joined)));
}

TEST_F(Clients, NoticeNothingWhenTheirServerIsDrainedAndReplaced) {
    Player& player = join(west, 50);
    const NetRef ref = pawn_of(player);
    on(west, ref).emplace<Pinned>();
    Node& replacement = start(settings_of("replacement"));
    run_for(1s);
    steer(player, 0.1F);
    west.mesh.drain();
    ASSERT_TRUE(run_until([&] { return west.mesh.state() == MeshState::ended; }));
    EXPECT_EQ(west.mesh.error().message, "");
    kill(west);
    run_for(6s);
    EXPECT_TRUE(has(replacement, ref));
    EXPECT_EQ(server_of(player.client.id()), &replacement);
    EXPECT_THAT(client_events, IsEmpty());
    EXPECT_EQ(player.client.statistics().prediction.rollbacks, 0U);
    EXPECT_EQ(count(Kind::interrupted) + count(Kind::disconnected), 0);
}

} // namespace
} // namespace entangle::test
