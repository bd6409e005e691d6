#include "support/match.hpp"

#include <set>

namespace entangle::test {
namespace {

/// Whether the messages with these numbers came, and then the end.
void expect_last_words(const Journal& events, const std::vector<int>& numbers, Cause cause) {
    EXPECT_EQ(events.numbers(), numbers);
    ASSERT_TRUE(events.ended(cause));
    EXPECT_EQ(events.kinds().back(), On::disconnected);
}

TEST(LastWords, OfEveryKindArriveBeforeAKick) {
    Match match{{.ticks_per_send = 3, .budget = 200}};
    const Guest& guest = match.join();
    const Guest& other = match.join();
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{1, noise(20'000)}}));
    match.run(4);
    ASSERT_TRUE(match.server.send(Recipients::all(), Chat{{2, "", match.crate()}}));
    ASSERT_TRUE(match.server.send(other.id(), Chat{{3}}));
    ASSERT_TRUE(match.server.send(guest.id(), Bang{{4}}));
    ASSERT_TRUE(match.server.kick(guest.id(), "bye"));
    match.run(20);
    expect_last_words(guest.events, {1, 2, 4}, Cause::kicked);
    EXPECT_THAT(other.events.numbers(), ElementsAre(2, 3));
}

TEST(LastWords, ReachTheirOwnRecipientsInOrderAsOneClientAfterAnotherIsKicked) {
    Match match;
    const Guest& first = match.join();
    const Guest& second = match.join();
    const entt::entity seen_by_first = match.place(0);
    match.camera(first, 0, 10);
    ASSERT_TRUE(match.catch_up());
    Server& server = match.server;
    ASSERT_TRUE(server.send(Recipients::in_room(RoomId{1}), Chat{{1}}));
    ASSERT_TRUE(server.send(Recipients::observers_of(seen_by_first), Chat{{2}}));
    ASSERT_TRUE(server.send(Recipients::all(), Chat{{3}}));
    ASSERT_TRUE(server.send(first.id(), Chat{{4}}));
    ASSERT_TRUE(server.kick(first.id(), "bye", Duration{}));
    ASSERT_TRUE(server.join_room(second.id(), RoomId{1}));
    ASSERT_TRUE(server.send(second.id(), Chat{{5}}));
    ASSERT_TRUE(server.kick(second.id(), "bye", Duration{}));
    match.run(20);
    expect_last_words(first.events, {2, 3, 4}, Cause::kicked);
    expect_last_words(second.events, {1, 3, 5}, Cause::kicked);
}

TEST(LastWords, ReachAClientThatIsKickedAsItJoins) {
    Match match;
    const Guest& guest = match.connect();
    match.after_update = [&] {
        for (const Event& event : match.server.events()) {
            if (event.kind == On::joined) {
                EXPECT_TRUE(match.server.send(event.client, Chat{{1}}));
                EXPECT_TRUE(match.server.kick(event.client, "bye"));
            }
        }
    };
    match.run(10);
    expect_last_words(guest.events, {1}, Cause::kicked);
}

TEST(LastWords, ArriveBeforeAStopAndBeforeTheServersDestructor) {
    for (const bool stops : {true, false}) {
        const Schema schema = game_schema();
        MemoryNetwork network;
        const auto end = network.client();
        entt::registry world;
        entt::registry view;
        std::optional<Server> server{std::in_place, world, schema, network.server()};
        Client client{view, schema, *end};
        Time now{};
        for (; now < Time{200ms}; now += tick_length) {
            server->update(now);
            client.update(now);
        }
        ASSERT_TRUE(server->send(Recipients::all(), Chat{{1}}));
        stops ? server->stop() : server.reset();
        client.update(now);
        Journal events;
        events.record(client.events());
        expect_last_words(events, {1}, Cause::server_stopped);
    }
}

TEST(LastWords, OfAClientArriveBeforeItsDisconnect) {
    Match match;
    const Guest& guest = match.join();
    ASSERT_TRUE(guest.client.send(Chat{{1, noise(max_text)}}));
    ASSERT_TRUE(guest.client.send(Chat{{2}}));
    guest.client.disconnect();
    match.run(5);
    expect_last_words(match.events, {1, 2}, Cause::closed);
}

TEST(Draining, AClientLeavesOnceItsMessagesHaveArrived) {
    Match match;
    const Guest& guest = match.join(terrible_link());
    ASSERT_TRUE(guest.client.send(Chat{{1, noise(5000)}}));
    ASSERT_TRUE(guest.client.send(Chat{{2}}));
    guest.client.disconnect("dinner", 60s);
    EXPECT_TRUE(fails(guest.client.send(Chat{}), Cause::closed));
    ASSERT_TRUE(match.run_until([&] { return guest.client.state() == ClientState::disconnected; }));
    EXPECT_THAT(match.events.numbers(), ElementsAre(1, 2));
    EXPECT_TRUE(guest.events.ended(Cause::closed, "dinner"));
}

TEST(Draining, AKickWaitsForTheMessagesThatCameBeforeIt) {
    for (const std::uint32_t ticks_per_send : {1U, 600U}) {
        Match match{{.ticks_per_send = ticks_per_send}};
        const Guest& guest = match.connect(LinkFaults::symmetric(100ms, 0.3));
        match.run(60);
        ASSERT_TRUE(match.server.send(guest.id(), Chat{{1, noise(3000)}}));
        ASSERT_TRUE(match.server.send(Recipients::all(), Chat{{2}}));
        ASSERT_TRUE(match.server.kick(guest.id(), "bye", 60s));
        EXPECT_TRUE(fails(match.server.send(guest.id(), Chat{}), Cause::closed));
        EXPECT_TRUE(match.run_until(
            [&] {
                EXPECT_TRUE(match.server.send(Recipients::all(), Chat{{3}}));
                return match.server.clients().empty();
            },
            400));
        match.run(60);
        expect_last_words(guest.events, {1, 2}, Cause::kicked);
        EXPECT_TRUE(match.events.ended(Cause::kicked, "bye"));
    }
}

TEST(Draining, AStopLetsEachClientGoAsItsMessagesArriveAndAdmitsNobody) {
    Match match;
    const Guest& quick = match.join();
    const Guest& away = match.join({}, {.timeout = 1s});
    away.set_loss(1);
    ASSERT_TRUE(match.server.send(Recipients::all(), Chat{{1}}));
    match.server.stop("maintenance", 10s);
    const Guest& late = match.connect();
    match.run(120);
    expect_last_words(quick.events, {1}, Cause::server_stopped);
    EXPECT_TRUE(late.events.ended(Cause::server_stopped));
    EXPECT_THAT(match.server.clients(), ElementsAre(away.id()));
    away.set_loss(0);
    match.run(60);
    expect_last_words(away.events, {1}, Cause::server_stopped);
    EXPECT_THAT(match.server.clients(), IsEmpty());
}

TEST(Draining, EndsOnBothSidesWhenPatienceRunsOut) {
    Match match;
    const Guest& guest = match.join();
    guest.set_loss(1);
    ASSERT_TRUE(match.server.send(guest.id(), Chat{}));
    ASSERT_TRUE(guest.client.send(Chat{}));
    match.server.stop("maintenance", 1s);
    guest.client.disconnect("dinner", 1s);
    match.run(58);
    EXPECT_EQ(match.events.count(On::disconnected) + guest.events.count(On::disconnected), 0U);
    match.run(4);
    EXPECT_TRUE(match.events.ended(Cause::server_stopped, "maintenance"));
    EXPECT_TRUE(guest.events.ended(Cause::closed, "dinner"));
}

TEST(Leaving, SaysWhetherTheClientHadJoined) {
    Match match;
    std::vector<bool> at_server;
    match.after_update = [&] {
        for (const Event& event : match.server.events()) {
            if (event.kind == On::disconnected) {
                at_server.push_back(event.had_joined());
            }
        }
    };
    std::vector<bool> at_clients;
    const auto watch = [&](Guest& guest) {
        guest.watch = [&] {
            for (const Event& event : guest.client.events()) {
                if (event.kind == On::disconnected) {
                    at_clients.push_back(event.had_joined());
                }
            }
        };
    };
    watch(match.connect(
        {}, {}, game_schema([](SchemaBuilder& types) { types.archetype(Kind::extra, "Extra"); })));
    Guest& guest = match.join();
    watch(guest);
    match.run(30);
    guest.client.disconnect();
    match.run(5);
    EXPECT_THAT(at_server, ElementsAre(false, true));
    EXPECT_THAT(at_clients, ElementsAre(false, true));
}

/// A server that admits each ticket once, and a client that is cut off from it for 23 seconds.
struct OneUseTickets : ::testing::Test {
    OneUseTickets() {
        match.after_update = [this] {
            for (const Event& event : match.server.events()) {
                if (event.kind == On::join_requested) {
                    ASSERT_EQ(event.ticket().size(), 1U);
                    EXPECT_TRUE(used.insert(event.ticket()[0]).second
                                    ? match.server.admit(event.client)
                                    : match.server.refuse(event.client, "the ticket is used"));
                }
            }
        };
    }

    Guest& join() { return match.join({}, {.ticket = {std::byte{1}}}); }

    void outage(const Guest& guest) {
        guest.set_loss(1);
        match.run(23 * 60);
        guest.set_loss(0);
        match.run(120);
    }

    std::set<std::byte> used;
    Match match{{.manual_admission = true}};
};

TEST_F(OneUseTickets, AGameThatSuppliesANewOneJoinsAfresh) {
    Guest& guest = join();
    const ClientId old = guest.id();
    guest.watch = [&] {
        for (const Event& event : guest.client.events()) {
            if (event.kind == On::interrupted) {
                guest.client.set_ticket({std::byte{2}});
            }
        }
    };
    outage(guest);
    EXPECT_EQ(guest.client.state(), ClientState::playing);
    EXPECT_NE(guest.id(), old);
}

TEST_F(OneUseTickets, AGameThatWithdrawsItsOwnHasTimeToFetchAnother) {
    const Guest& guest = join();
    guest.client.set_ticket({});
    outage(guest);
    EXPECT_EQ(guest.client.state(), ClientState::interrupted);
    guest.client.set_ticket({std::byte{2}});
    match.run(60);
    EXPECT_EQ(guest.client.state(), ClientState::playing);
}

TEST_F(OneUseTickets, AResumeDoesNotUseTheNewOneUp) {
    const Guest& guest = join();
    guest.client.set_ticket({std::byte{2}});
    guest.set_loss(1);
    match.run(400);
    guest.set_loss(0);
    match.run(60);
    EXPECT_EQ(guest.events.count(On::resumed), 1U);
    outage(guest);
    EXPECT_EQ(guest.client.state(), ClientState::playing);
}

TEST_F(OneUseTickets, ARefusalOfTheOldOneSaysWhatToDo) {
    const Guest& guest = join();
    outage(guest);
    EXPECT_TRUE(guest.events.ended(Cause::refused, "the ticket is used"));
    EXPECT_TRUE(guest.events.ended(Cause::refused, "Client::set_ticket"));
}

TEST_F(OneUseTickets, OneTooLargeFailsByNameEvenInTheMiddleOfAnAttempt) {
    const Guest& guest = join();
    guest.set_loss(1);
    match.run(200);
    guest.client.set_ticket(std::vector<std::byte>(1200));
    match.run(10);
    EXPECT_TRUE(guest.events.ended(Cause::limit_exceeded, "ticket"));
}

} // namespace
} // namespace entangle::test
