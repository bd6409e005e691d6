#include "protocol/handshake.hpp"
#include "support/heap.hpp"
#include "support/match.hpp"
#include "support/pair.hpp"

namespace entangle::test {
namespace {

TEST(Limits, AFullServerRefusesUntilAClientLeaves) {
    Match match{{.limits = {.max_clients = 1}}};
    const Guest& admitted = match.join();
    const Guest& extra = match.connect();
    match.run(10);
    EXPECT_TRUE(extra.events.ended(Cause::server_full));
    admitted.client.disconnect();
    match.run(10);
    EXPECT_NE(match.join().id(), admitted.id());
}

TEST(Limits, AdmittingByHandCannotOverfillAServer) {
    Match match{{.manual_admission = true, .limits = {.max_clients = 1}}};
    match.connect();
    const Guest& second = match.connect();
    match.run(10);
    const std::vector<Journal::Entry> requests = match.events.all(On::join_requested);
    ASSERT_TRUE(match.server.admit(requests.at(0).client));
    EXPECT_TRUE(fails(match.server.admit(requests.at(1).client), Cause::server_full));
    match.run(10);
    EXPECT_EQ(match.server.clients().size(), 1U);
    EXPECT_TRUE(second.events.ended(Cause::server_full));
}

TEST(Limits, PendingJoins) {
    Match match{{.manual_admission = true, .limits = {.max_pending_joins = 2}}};
    match.connect();
    match.connect();
    match.run(10);
    const Guest& third = match.connect();
    match.run(10);
    EXPECT_EQ(match.events.count(On::join_requested), 2U);
    EXPECT_TRUE(third.events.ended(Cause::server_full, "max_pending_joins"));
}

TEST(Limits, MessageSizeIsCheckedAtTheCallOnBothSides) {
    Match match{{.limits = {.max_message_bytes = 1000}}};
    const Guest& guest = match.join();
    const Chat large{{1, noise(1001)}};
    const Chat small{{2, noise(900)}};
    EXPECT_TRUE(
        fails(match.server.send(guest.id(), large), Cause::limit_exceeded, "max_message_bytes"));
    EXPECT_TRUE(fails(guest.client.send(large), Cause::limit_exceeded, "max_message_bytes"));
    EXPECT_TRUE(match.server.send(guest.id(), small));
    EXPECT_TRUE(guest.client.send(small));
    match.run(10);
    EXPECT_THAT(guest.events.numbers(), ElementsAre(2));
    EXPECT_THAT(match.events.numbers(), ElementsAre(2));
}

TEST(Limits, ASlowClientIsDroppedAndCostsOthersNothing) {
    Match match{{.limits = {.max_message_bytes = 1000, .max_queued_bytes = 10'000}}};
    const Guest& slow = match.join();
    const Guest& quick = match.join();
    slow.uplink().loss = 1;
    for (std::size_t sent = 1; sent <= 60; ++sent) {
        ASSERT_TRUE(match.server.send(Recipients::all(), Chat{{0, noise(500)}}));
        match.run();
        ASSERT_EQ(quick.events.count(On::message), sent);
    }
    EXPECT_TRUE(match.events.ended(Cause::limit_exceeded, "max_queued_bytes"));
    EXPECT_TRUE(slow.events.ended(Cause::limit_exceeded, "max_queued_bytes"));
}

TEST(Limits, AClientsFullQueueRefusesAtTheCallAndLosesNothing) {
    Match match{{.limits = {.max_message_bytes = 1000, .max_queued_bytes = 10'000}}};
    const Guest& guest = match.join();
    const Chat chat{{0, noise(500)}};
    std::size_t accepted = 0;
    while (accepted < 100 && guest.client.send(chat)) {
        ++accepted;
    }
    EXPECT_TRUE(fails(guest.client.send(chat), Cause::limit_exceeded, "max_queued_bytes"));
    match.run(120);
    EXPECT_EQ(match.events.count(On::message), accepted);
    EXPECT_TRUE(guest.client.send(chat));
}

TEST(Limits, DatagramsPerSecond) {
    Pair pair{{.limits = {.max_datagrams_per_second = 100}}};
    pair.join();
    pair.run(300);
    EXPECT_TRUE(pair.in_sync());
    pair.tap.send_to_server(Datagrams(200, pair.tap.outgoing.back()));
    pair.run(5);
    EXPECT_TRUE(pair.events.ended(Cause::limit_exceeded, "max_datagrams_per_second"));
    EXPECT_TRUE(pair.guest.events.ended(Cause::limit_exceeded, "max_datagrams_per_second"));
}

TEST(Limits, MessagesPerSecond) {
    // The client does not pace itself, since its welcome is altered to allow far more.
    Pair pair{{.limits = {.max_messages_per_second = 100}}};
    pair.tap.block_incoming = true;
    pair.run(3);
    protocol::Control welcome = protocol::read_control(pair.tap.incoming.at(0)).value();
    std::get<protocol::Welcome>(welcome).max_messages_per_second = 1'000'000;
    Tap writer{pair.network};
    writer.block_outgoing = true;
    protocol::send_control(writer, {}, welcome);
    pair.deliver(writer.outgoing);
    pair.tap.block_incoming = false;
    pair.join();
    for (int tick = 0; tick < 300; ++tick) {
        ASSERT_TRUE(pair.client.send(Chat{}));
        pair.run();
    }
    for (int burst = 0; burst < 200; ++burst) {
        ASSERT_TRUE(pair.client.send(Chat{}));
    }
    pair.run(30);
    EXPECT_TRUE(pair.events.ended(Cause::limit_exceeded, "max_messages_per_second"));
    EXPECT_TRUE(pair.guest.events.ended(Cause::limit_exceeded, "max_messages_per_second"));
}

TEST(Limits, DrivenEntities) {
    Match match{{.limits = {.max_driven_entities = 1}}};
    const Guest& guest = match.join();
    const entt::entity first = match.pawn(guest);
    const entt::entity second = make(match.server, Kind::pawn, Owner{guest.id()});
    match.run(5);
    guest.drive(first, {.run = 1});
    const Result<> set = guest.client.set_input(guest.copy_of(second), Controls{.run = 1});
    match.run(30);
    EXPECT_NE(match.x(first) > 0, match.x(second) > 0);
    EXPECT_TRUE(fails(set, Cause::limit_exceeded, "max_driven_entities") ||
                match.statistics(guest).inputs.excess > 0);
}

TEST(Limits, DrivenEntitiesAreCountedWhateverTheirInputTypes) {
    struct Aim {
        bool up = false;
    };
    struct Trigger {
        bool pulled = false;
    };
    SchemaBuilder types;
    types.input<Aim>(1, "Aim").field("up", &Aim::up);
    types.input<Trigger>(2, "Trigger").field("pulled", &Trigger::pulled);
    types.archetype(1, "Gun");
    testing::Harness game{*types.build(), {.server = {.limits = {.max_driven_entities = 1}}}};
    Client& client = game.add_player().client;
    ASSERT_TRUE(game.converge());
    const NetRef first = *game.server.spawn(1, Owner{client.id()});
    const NetRef second = *game.server.spawn(1, Owner{client.id()});
    ASSERT_TRUE(game.converge());
    ASSERT_TRUE(client.set_input(client.resolve(first), Aim{true}));
    game.run(10);
    ASSERT_TRUE(client.set_input(client.resolve(second), Aim{true}));
    ASSERT_TRUE(client.set_input(client.resolve(first), Trigger{true}));
    game.run(30);
    EXPECT_TRUE((game.registry.all_of<Aim, Trigger>(game.server.resolve(first))));
    EXPECT_FALSE(game.registry.all_of<Aim>(game.server.resolve(second)));
}

TEST(Limits, EntitiesOnAClient) {
    Match match;
    match.crates(10);
    const Guest& guest = match.join({}, {.limits = {.max_entities = 10}});
    match.crate();
    match.run(10);
    EXPECT_LE(guest.count(Kind::crate), 10U);
    EXPECT_TRUE(guest.events.ended(Cause::limit_exceeded, "max_entities"));
    EXPECT_THAT(match.events.only(On::disconnected).error.message, HasSubstr("max_entities"));
}

TEST(Limits, FrozenEntitiesMakeRoom) {
    Match match;
    const Guest& guest = match.join({}, {.limits = {.max_entities = 10}});
    const entt::entity camera = match.camera(guest, 0, 10);
    for (int step = 0; step < 30; ++step) {
        const entt::entity statue = match.place(match.x(camera) += 100, Kind::statue);
        match.run(10);
        ASSERT_TRUE(guest.has(statue));
        ASSERT_LE(guest.count(Kind::statue), 10U);
    }
}

TEST(Limits, TheEntityThatHasBeenFrozenLongestMakesRoom) {
    Match match;
    const Guest& guest = match.join({}, {.limits = {.max_entities = 4}});
    const entt::entity camera = match.camera(guest, 0, 10);
    std::vector<entt::entity> statues;
    // The camera visits a statue at each of these places, and makes one where there is none.
    for (const std::size_t place : {0U, 1U, 2U, 3U, 0U, 2U, 4U, 5U}) {
        match.x(camera) = 100 * static_cast<float>(place);
        if (place == statues.size()) {
            statues.push_back(match.place(match.x(camera), Kind::statue));
        }
        match.run(10);
    }
    for (std::size_t place = 0; place < statues.size(); ++place) {
        EXPECT_EQ(guest.copy_of(statues[place]) != nobody, place != 1 && place != 3) << place;
    }
}

TEST(Limits, ReferencesOnAClient) {
    Match match;
    const Guest& guest = match.join({}, {.limits = {.max_references = 10}});
    const entt::entity target = match.crate();
    for (int passing = 0; passing < 30; ++passing) {
        const entt::entity aimer = make(match.server, Kind::crate, Target{target});
        match.run(2);
        match.server.despawn(aimer);
    }
    ASSERT_EQ(guest.client.state(), ClientState::playing);
    for (int staying = 0; staying < 11; ++staying) {
        make(match.server, Kind::crate, Target{target});
    }
    match.run(10);
    EXPECT_TRUE(guest.events.ended(Cause::limit_exceeded, "max_references"));
}

TEST(Limits, BufferedBytesOnAClient) {
    for (const bool as_message : {false, true}) {
        Match match;
        const Guest& guest = match.join({}, {.limits = {.max_buffered_bytes = 10'000}});
        if (as_message) {
            ASSERT_TRUE(match.server.send(guest.id(), Chat{{0, noise(50'000)}}));
        } else {
            make(match.server, Kind::crate, Label{noise(50'000)});
        }
        match.run(120);
        EXPECT_TRUE(guest.events.ended(Cause::limit_exceeded, "max_buffered_bytes"));
    }
}

TEST(Limits, LargeMessagesLeaveNoMemoryBehind) {
    Match match;
    Guest& guest = match.join();
    match.after_update = guest.player.after_update = {};
    const Chat large{{.text = noise(20'000)}};
    const auto exchange = [&](const Chat& chat) {
        EXPECT_TRUE(guest.client.send(chat));
        EXPECT_TRUE(match.server.send(guest.id(), chat));
    };
    // The large message comes to lie in another place of each queue every time.
    const auto play_round = [&](int ahead) {
        for (int count = 0; count <= 40; ++count) {
            exchange(count == ahead ? large : Chat{});
        }
        match.run(10);
    };
    play_round(0);
    const std::int64_t before = heap_in_use();
    for (int ahead = 0; ahead <= 40; ++ahead) {
        play_round(ahead);
    }
    EXPECT_EQ(guest.client.state(), ClientState::playing);
    EXPECT_LT(heap_in_use() - before, 150'000);
}

} // namespace
} // namespace entangle::test
