#include "client/client_host.hpp"
#include "support/match.hpp"

namespace entangle::test {
namespace {

/// Calls `heard(words)` as the guest gets each message of the type.
template <typename Message>
void on_message(Guest& guest, const std::function<void(const Words&)>& heard) {
    guest.watch = [&guest, heard] {
        for (const Event& event : guest.client.events()) {
            if (const std::optional<Message> message = event.message<Message>()) {
                heard(*message);
            }
        }
    };
}

/// A hundred busy entities in a budget that has room for few of them.
struct BusyWorld : Match {
    BusyWorld() : Match{{.budget = 300}} {
        systems = [this](Step&) {
            for (const entt::entity crate : busy) {
                health(crate) = (health(crate) * 7919 + 1) % 100'003;
            }
        };
    }

    std::vector<entt::entity> busy = crates(100);
};

TEST(NamedEntities, AreAsNewAsTheMessageAndGoFirstForIt) {
    for (const std::size_t length : {20U, 1000U}) {
        for (const double loss : {0.0, 0.3}) {
            BusyWorld match;
            const entt::entity roster = make(match.server, Kind::crate, Label{});
            Guest& guest = match.join(LinkFaults::symmetric(100ms, loss));
            int heard = 0;
            on_message<Chat>(guest, [&](const Words& words) {
                ++heard;
                ASSERT_NE(words.about, nobody);
                EXPECT_TRUE(guest.registry.get<Label>(words.about).text ==
                            match.registry.get<Label>(roster).text);
            });
            for (int round = 1; round <= 5; ++round) {
                match.registry.get<Label>(roster).text =
                    noise(length, static_cast<unsigned>(round));
                ASSERT_TRUE(match.server.send(guest.id(), Chat{{round, "", roster}}));
                const std::size_t limit = loss == 0 && length == 20 ? 5 : 300;
                ASSERT_TRUE(match.run_until([&] { return heard == round; }, limit));
            }
        }
    }
}

TEST(NamedEntities, ThatNeverRestCostAMessageNoRoundTrip) {
    BusyWorld match;
    const entt::entity counter = match.crate();
    match.registry.emplace<Importance>(counter, 0.01F);
    Guest& guest = match.join(LinkFaults::symmetric(400ms));
    int heard = 0;
    on_message<Notice>(guest, [&](const Words& words) {
        ++heard;
        EXPECT_GE(guest.health(counter), words.number);
        EXPECT_LE(match.health(counter) - words.number, 14);
    });
    for (int tick = 1; tick <= 120; ++tick) {
        match.health(counter) = tick;
        if (tick % 20 == 1) {
            ASSERT_TRUE(match.server.send(guest.id(), Notice{{tick, "", counter}}));
        }
        match.run();
    }
    EXPECT_EQ(heard, 6);
}

TEST(NamedEntities, ThatLeaveViewBeforeTheirStateArrivesHoldNothingUp) {
    Match match;
    Guest& guest = match.join(LinkFaults::symmetric(100ms));
    match.camera(guest, 0, 10);
    const entt::entity statue = match.place(0, Kind::statue);
    const entt::entity crate = match.crate();
    ASSERT_TRUE(match.catch_up());
    guest.downlink().loss = 1;
    for (const entt::entity entity : {statue, crate}) {
        ++match.health(entity);
        ASSERT_TRUE(match.server.send(guest.id(), Chat{{0, "", entity}}));
    }
    match.run();
    match.x(statue) = 100;
    match.server.despawn(crate);
    match.run(2);
    guest.downlink().loss = 0;
    match.run(60);
    EXPECT_EQ(guest.events.count(On::message), 2U);
}

TEST(NamedVictim, IsTheCopyThatIsStillDrawn) {
    for (const std::uint32_t ticks_per_send : {1U, 4U}) {
        Match match{{.ticks_per_send = ticks_per_send}};
        Guest& guest = match.join(LinkFaults::symmetric(100ms));
        match.camera(guest, 0, 1000);
        for (const bool destroyed : {false, true}) {
            const entt::entity victim = match.place(0);
            match.set_speed(victim, 1);
            match.run(61);
            const entt::entity copy = guest.copy_of(victim);
            ASSERT_NE(copy, nobody);
            guest.events.clear();
            destroyed ? void(match.registry.destroy(victim)) : match.server.despawn(victim);
            ASSERT_TRUE(match.server.send(guest.id(), Bang{{1, "", victim}}));
            match.run(60);
            EXPECT_EQ(guest.events.only(On::message).words.about, copy);
        }
    }
}

/// Keeps the references of the messages that reach a client, as they were on the wire.
struct ReferenceLog final : world::Observer {
    void message(const protocol::EncodedMessage& message, ClientId /*to*/) override {
        refs.push_back(message.value.refs.at(0));
    }

    std::vector<NetRef> refs;
};

TEST(NamedVictim, OfAMessageThatWaitsIsNamedOnlyToThoseWhoSawIt) {
    Match match;
    const Guest& witness = match.join(LinkFaults::symmetric(200ms));
    const Guest& stranger = match.join(LinkFaults::symmetric(200ms));
    const entt::entity victim = make(match.server, Kind::crate, Owner{witness.id()}, OwnerOnly{});
    ASSERT_TRUE(match.catch_up());
    const auto seen = std::make_shared<ReferenceLog>();
    const auto unseen = std::make_shared<ReferenceLog>();
    detail::host_of(witness.client).observers.add(seen);
    detail::host_of(stranger.client).observers.add(unseen);

    const NetRef ref = match.server.ref(victim);
    ASSERT_TRUE(match.server.send(Recipients::all(), Chat{{0, "", match.crate()}}));
    ASSERT_TRUE(match.server.send(Recipients::all(), Bang{{1, "", victim}}));
    match.run(3);
    match.server.despawn(victim);
    match.run(60);
    EXPECT_EQ(seen->refs.at(1), ref);
    EXPECT_EQ(unseen->refs.at(1), NetRef{});
}

} // namespace
} // namespace entangle::test
