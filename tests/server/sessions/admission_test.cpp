#include "support/match.hpp"
#include "support/pair.hpp"

namespace entangle::test {
namespace {

ClientSettings with_ticket(std::string_view text) {
    const Bytes bytes = std::as_bytes(std::span{text});
    return {.ticket = {bytes.begin(), bytes.end()}};
}

TEST(Admission, ByDefaultEveryClientJoinsUnderAnIdOfItsOwn) {
    Match match;
    const Guest& first = match.join();
    const Guest& second = match.join(terrible_link());
    EXPECT_THAT(match.events.kinds(), ElementsAre(On::joined, On::joined));
    EXPECT_THAT(match.server.clients(), ElementsAre(first.id(), second.id()));
    EXPECT_NE(first.id(), second.id());
}

TEST(Admission, TheGameAdmitsByTicketAtOnceOrLaterAndNoStateGoesOutBefore) {
    for (const std::size_t wait : {0U, 420U}) {
        Match match{{.manual_admission = true}};
        match.crate();
        const Guest& guest = match.connect({}, with_ticket("sesame"));
        ASSERT_TRUE(match.run_until([&] { return match.events.count(On::join_requested) > 0; }));
        match.run(wait);
        const Journal::Entry request = match.events.only(On::join_requested);
        EXPECT_EQ(request.words.text, "sesame");
        EXPECT_EQ(guest.client.state(), ClientState::connecting);
        EXPECT_THAT(match.server.clients(), IsEmpty());
        EXPECT_THAT(guest.events.kinds(), IsEmpty());

        ASSERT_TRUE(match.server.admit(request.client));
        match.run(10);
        EXPECT_EQ(guest.id(), request.client);
        EXPECT_THAT(guest.events.kinds(), ElementsAre(On::joined, On::spawned, On::synced));
    }
}

TEST(Admission, TheTicketComesWithTheJoinToo) {
    Match match;
    match.join({}, with_ticket("sesame"));
    EXPECT_EQ(match.events.only(On::joined).words.text, "sesame");
}

TEST(Admission, AHarnessWhoseClientsAreAllGoneDoesNotConverge) {
    Match match;
    match.server.kick(match.join().id(), "bye").value();
    match.run(5);
    EXPECT_FALSE(match.converge());
}

TEST(Admission, ARefusalCarriesTheGamesReason) {
    Match match{{.manual_admission = true}};
    const Guest& guest = match.connect(typical_link());
    match.run(60);
    const ClientId id = match.events.only(On::join_requested).client;
    ASSERT_TRUE(match.server.refuse(id, "banned"));
    match.run(60);
    EXPECT_TRUE(guest.events.ended(Cause::refused, "banned"));
    EXPECT_TRUE(match.events.ended(Cause::refused, "banned"));
    EXPECT_TRUE(fails(match.server.admit(id), Cause::unknown_client));
}

TEST(Admission, AJoinThatIsNeverAnsweredTimesOut) {
    Match match{{.manual_admission = true, .join_timeout = 1s}};
    const Guest& guest = match.connect();
    match.run(90);
    EXPECT_TRUE(guest.events.ended(Cause::timed_out));
    EXPECT_TRUE(match.events.ended(Cause::timed_out));
}

TEST(Admission, APeerThatNeverAsksToJoinIsDropped) {
    Pair pair{{.join_timeout = 1s}};
    const std::unique_ptr<Tap> mute = pair.stranger();
    pair.run(120);
    mute->listen();
    EXPECT_TRUE(mute->closed);
    EXPECT_THAT(pair.events.kinds(), ElementsAre(On::joined));
}

TEST(Admission, AnotherProtocolVersionIsNamedToTheClient) {
    Pair pair;
    pair.tap.block_outgoing = true;
    pair.run(2);
    Datagram join = pair.tap.outgoing.at(0);
    // The version follows the kind and the magic. What comes after it may mean anything.
    join.at(5) = std::byte{9};
    join.resize(8);
    pair.tap.send_to_server({join});
    pair.run(2);
    EXPECT_TRUE(pair.guest.events.ended(Cause::version_mismatch, "and the client 9"));
    EXPECT_THAT(pair.events.kinds(), IsEmpty());
}

TEST(Admission, ATicketTooLargeForADatagramFailsAtOnce) {
    Match match;
    const Guest& fits = match.connect({}, with_ticket(noise(1200 - 48)));
    const Guest& too_large = match.connect({}, with_ticket(noise(1200)));
    match.run(10);
    EXPECT_EQ(fits.client.state(), ClientState::playing);
    EXPECT_TRUE(too_large.events.ended(Cause::limit_exceeded, "ticket"));
}

TEST(Admission, AnUnreachableServerIsReportedAfterTheConnectTimeout) {
    Match match;
    const Guest& guest = match.connect(LinkFaults::symmetric({}, 1), {.connect_timeout = 2s});
    match.run(110);
    EXPECT_EQ(guest.client.state(), ClientState::connecting);
    match.run(20);
    EXPECT_TRUE(guest.events.ended(Cause::unreachable));
    EXPECT_EQ(guest.client.disconnect_reason().cause, Cause::unreachable);
}

TEST(Leaving, HasNoCauseUntilItHappens) {
    EXPECT_EQ(Error{}.cause, Cause::none);
    Match match;
    const Guest& guest = match.join();
    EXPECT_EQ(guest.client.disconnect_reason().cause, Cause::none);
    guest.client.disconnect();
    EXPECT_EQ(guest.client.disconnect_reason().cause, Cause::closed);
}

TEST(Leaving, AKickGivesBothSidesTheReason) {
    Match match;
    const Guest& guest = match.join(typical_link());
    ASSERT_TRUE(match.server.kick(guest.id(), "camping"));
    match.run(60);
    EXPECT_TRUE(guest.events.ended(Cause::kicked, "camping"));
    EXPECT_TRUE(match.events.ended(Cause::kicked, "camping"));
    EXPECT_TRUE(fails(match.server.kick(guest.id(), "again"), Cause::unknown_client));
}

TEST(Leaving, AReasonLongerThanADatagramIsCut) {
    Match match;
    const Guest& guest = match.join();
    ASSERT_TRUE(match.server.kick(guest.id(), "because " + noise(5000)));
    match.run(10);
    EXPECT_TRUE(guest.events.ended(Cause::kicked, "because"));
}

TEST(Leaving, AClientSaysWhyItLeaves) {
    Match match;
    const Guest& guest = match.join(typical_link());
    guest.client.disconnect("dinner");
    match.run(60);
    EXPECT_TRUE(guest.events.ended(Cause::closed, "dinner"));
    EXPECT_TRUE(match.events.ended(Cause::closed, "dinner"));
    EXPECT_THAT(match.server.clients(), IsEmpty());
    EXPECT_FALSE(guest.client.send(Chat{}));
}

TEST(Leaving, AStoppedServerTellsAllAndTakesNoMore) {
    Match match;
    const Guest& guest = match.join();
    match.server.stop("maintenance");
    const Guest& late = match.connect();
    match.run(60);
    EXPECT_TRUE(guest.events.ended(Cause::server_stopped, "maintenance"));
    EXPECT_TRUE(match.events.ended(Cause::server_stopped, "maintenance"));
    EXPECT_TRUE(late.events.ended(Cause::server_stopped));
}

TEST(Leaving, SilenceEndsInATimeoutOnBothSides) {
    Match match{{.timeout = 1s, .resume_grace = 2s}};
    const Guest& guest = match.join({}, {.timeout = 1s, .reconnect_for = 2s});
    guest.set_loss(1);
    match.run(170);
    EXPECT_THAT(guest.events.kinds(), ElementsAre(On::interrupted));
    EXPECT_THAT(match.events.kinds(), ElementsAre(On::joined, On::interrupted));
    match.run(30);
    EXPECT_TRUE(guest.events.ended(Cause::timed_out));
    EXPECT_TRUE(match.events.ended(Cause::timed_out));
}

TEST(Leaving, AnIdleConnectionStaysUp) {
    Match match;
    const Guest& guest = match.join(typical_link());
    match.run(3600);
    EXPECT_THAT(guest.events.kinds(), IsEmpty());
    EXPECT_THAT(match.events.kinds(), ElementsAre(On::joined));
}

} // namespace
} // namespace entangle::test
