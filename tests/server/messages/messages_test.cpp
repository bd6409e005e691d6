#include "support/match.hpp"

#include <numeric>
#include <set>

namespace entangle::test {
namespace {

std::vector<int> counting_to(std::size_t count) {
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

/// Sends 200 numbers each way over a terrible link, and returns what each side got.
template <typename Message>
std::array<std::vector<int>, 2> exchange_numbers() {
    Match match;
    const Guest& guest = match.join(terrible_link());
    for (const int number : counting_to(200)) {
        EXPECT_TRUE(match.server.send(guest.id(), Message{{number}}));
        EXPECT_TRUE(guest.client.send(Message{{number}}));
        match.run();
    }
    match.run(600);
    return {guest.events.numbers(), match.events.numbers()};
}

TEST(Messages, OrderedOnesArriveOnceAndInOrder) {
    EXPECT_THAT(exchange_numbers<Chat>(), Each(counting_to(200)));
}

TEST(Messages, UnorderedOnesArriveOnceWithoutWaiting) {
    for (std::vector<int>& numbers : exchange_numbers<Notice>()) {
        EXPECT_FALSE(std::ranges::is_sorted(numbers));
        std::ranges::sort(numbers);
        EXPECT_EQ(numbers, counting_to(200));
    }
}

TEST(Messages, UnreliableOnesArriveAtMostOnce) {
    for (const std::vector<int>& numbers : exchange_numbers<Ping>()) {
        EXPECT_EQ(std::set(numbers.begin(), numbers.end()).size(), numbers.size());
        EXPECT_GT(numbers.size(), 40U);
        EXPECT_LT(numbers.size(), 160U);
    }
}

TEST(Messages, KeepTheirOrderAcrossTheWrapOfTheirNumbers) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(30ms, 0.05));
    for (const int number : counting_to(70'000)) {
        ASSERT_TRUE(match.server.send(guest.id(), Chat{{number}}));
        match.run(number % 50 == 0 ? 1 : 0);
    }
    match.run(300);
    EXPECT_TRUE(guest.events.numbers() == counting_to(70'000));
}

TEST(Messages, ReachTheirRecipientsOnly) {
    Match match;
    const Guest& first = match.join();
    const Guest& second = match.join();
    match.camera(second, 0, 10);
    const entt::entity mover = match.place(0);
    ASSERT_TRUE(match.server.send(first.id(), Chat{{1}}));
    ASSERT_TRUE(match.server.send(Recipients::all(), Chat{{2}}));
    ASSERT_TRUE(match.server.send(Recipients::all_but(first.id()), Chat{{3}}));
    ASSERT_TRUE(match.server.send(Recipients::observers_of(mover), Chat{{4}}));
    match.run(5);
    ASSERT_TRUE(match.server.send(Recipients::observers_of(mover), Chat{{5}}));
    match.server.despawn(mover);
    match.run(5);
    EXPECT_THAT(first.events.numbers(), ElementsAre(1, 2));
    EXPECT_THAT(second.events.numbers(), ElementsAre(2, 3, 4, 5));
}

TEST(Messages, NeverArriveBeforeTheEntityTheyName) {
    Match match{{.budget = 128}};
    const Guest& guest = match.join(terrible_link());
    const std::vector<entt::entity> crates = match.crates(100);
    for (const int number : counting_to(100)) {
        const entt::entity about = crates[static_cast<std::size_t>(99 - number)];
        ASSERT_TRUE(match.server.send(guest.id(), Notice{{99 - number, "", about}}));
    }
    ASSERT_TRUE(match.run_until([&] { return guest.events.count(On::message) == 100; }, 2000));
    for (const Journal::Entry& entry : guest.events.all(On::message)) {
        ASSERT_NE(entry.words.about, nobody);
        EXPECT_EQ(guest.registry.get<Health>(entry.words.about).points, entry.words.number);
    }
}

TEST(Messages, ThatNameAHiddenOrShortLivedEntityDoNotWaitForever) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity hidden = make(match.server, Kind::crate, OwnerOnly{});
    const entt::entity brief = match.crate();
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{1, "", hidden}}));
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{2, "", brief}}));
    guest.set_loss(1);
    match.run();
    match.server.despawn(brief);
    match.run();
    guest.set_loss(0);
    match.run(60);
    EXPECT_THAT(guest.events.numbers(), ElementsAre(1, 2));
    EXPECT_EQ(guest.events.all(On::message).at(0).words.about, nobody);
}

TEST(Messages, BelongToTheLifeThatAPooledEntityHadAtTheCall) {
    Match match;
    const Guest& former = match.join();
    const Guest& next = match.join();
    const entt::entity pooled = make(match.server, Kind::crate, Owner{former.id()}, OwnerOnly{});
    ASSERT_TRUE(match.catch_up());
    ASSERT_TRUE(match.server.send(Recipients::observers_of(pooled), Chat{{1}}));
    ASSERT_TRUE(match.server.send(next.id(), Chat{{2, "", pooled}}));
    match.registry.remove<Replicated>(pooled);
    match.registry.get<Owner>(pooled).client = next.id();
    match.registry.emplace<Replicated>(pooled);
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(next.has(pooled));
    EXPECT_THAT(former.events.numbers(), ElementsAre(1));
    ASSERT_THAT(next.events.numbers(), ElementsAre(2));
    EXPECT_EQ(next.events.only(On::message).words.about, nobody);
}

TEST(Messages, ToALifeThatNoSnapshotHadSkipTheWatchersOfTheOneBefore) {
    for (const std::size_t age : {0U, 2U}) {
        Match match{{.ticks_per_send = 10}};
        const Guest& former = match.join();
        const entt::entity pooled =
            make(match.server, Kind::crate, Owner{former.id()}, OwnerOnly{});
        ASSERT_TRUE(match.catch_up());
        ASSERT_TRUE(match.run_until([&] { return to_number(match.server.tick()) % 10 == 0; }));
        match.registry.remove<Replicated, Owner>(pooled);
        match.registry.emplace<Replicated>(pooled);
        match.run(age);
        ASSERT_TRUE(match.server.send(Recipients::observers_of(pooled), Chat{{1}}));
        match.run();
        match.server.despawn(pooled);
        match.run(60);
        EXPECT_THAT(former.events.numbers(), IsEmpty()) << age;
    }
}

TEST(Messages, CanNameAnEntityThatWasMarkedJustBefore) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity entity = match.registry.create();
    match.registry.emplace<Replicated>(entity);
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{.about = entity}}));
    ASSERT_TRUE(match.catch_up());
    ASSERT_TRUE(guest.has(entity));
    EXPECT_EQ(guest.events.only(On::message).words.about, guest.copy_of(entity));
}

TEST(Messages, FromAClientNameItsEntitiesOrNullIfStaleOrUnseen) {
    Match match;
    const std::vector<entt::entity> crates = match.crates(3);
    const Guest& guest = match.join(LinkFaults::symmetric(200ms));
    for (const entt::entity crate : crates) {
        ASSERT_TRUE(guest.client.send(Chat{{.about = guest.copy_of(crate)}}));
    }
    ASSERT_TRUE(guest.client.send(Chat{{.about = make(guest.client, Kind::decal)}}));
    match.server.despawn(crates[1]);
    match.registry.emplace<OwnerOnly>(crates[2]);
    match.run(30);
    std::vector<entt::entity> named;
    for (const Journal::Entry& entry : match.events.all(On::message)) {
        EXPECT_EQ(entry.client, guest.id());
        named.push_back(entry.words.about);
    }
    EXPECT_THAT(named, ElementsAre(crates[0], nobody, nobody, nobody));
}

TEST(Messages, LargerThanADatagramArriveWhole) {
    Match match;
    const Guest& guest = match.join(typical_link());
    const std::string text = noise(max_text);
    ASSERT_TRUE(match.server.send(guest.id(), Ping{{1, text}}));
    ASSERT_TRUE(guest.client.send(Chat{{2, text}}));
    match.run(600);
    EXPECT_TRUE(guest.events.only(On::message).words.text == text);
    EXPECT_TRUE(match.events.only(On::message).words.text == text);
}

TEST(Messages, ALargeOneDoesNotHoldUpEntities) {
    Match match{{.budget = 1200}};
    const entt::entity crate = match.crate();
    const Guest& guest = match.join();
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{1, noise(max_text)}}));
    for (int tick = 1; tick < 30; ++tick) {
        match.health(crate) = tick;
        match.run();
        ASSERT_EQ(guest.health(crate), tick);
    }
    EXPECT_EQ(guest.events.count(On::message), 0U);
}

TEST(Messages, OnTheTimelineWaitForTheViewToReachTheirTick) {
    Match match{{.ticks_per_send = 6}};
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    match.camera(guest, 0, 1000);
    match.set_speed(match.place(0), 1);
    match.run(120);
    for (std::size_t round = 1; round <= 6; ++round) {
        match.run(round);
        const auto sent_at = static_cast<double>(match.server.tick() - Tick{});
        ASSERT_TRUE(match.server.send(guest.id(), Bang{}));
        ASSERT_TRUE(match.run_until([&] { return guest.events.count(On::message) == round; }));
        EXPECT_GE(guest.client.view_tick(), sent_at);
        EXPECT_LE(guest.client.view_tick(), sent_at + 3);
    }
}

TEST(Messages, BadOnesAreRefusedAtTheCall) {
    Match match;
    const Guest& guest = match.join();
    const Chat endless{{0, noise(max_text + 1)}};
    EXPECT_TRUE(fails(match.server.send(guest.id(), endless), Cause::limit_exceeded, "Chat.text"));
    EXPECT_TRUE(fails(guest.client.send(endless), Cause::limit_exceeded, "max_length"));
    EXPECT_TRUE(fails(match.server.send(guest.id(), Trail{}), Cause::unknown_type, "Trail"));
    EXPECT_TRUE(fails(guest.client.send(Health{}), Cause::unknown_type, "Health"));
    EXPECT_TRUE(fails(match.server.send(ClientId{99}, Chat{}), Cause::unknown_client));
}

TEST(Messages, OneThatItsSerializerRejectsIsCountedAndNeverShown) {
    struct Even {
        std::byte value{};
    };
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.message<Even>(100, "Even")
                        .serializer(
                            1, 1,
                            [](const Even& even, std::vector<std::byte>& out) {
                                out.push_back(even.value);
                            },
                            [](Even& even, Bytes in) {
                                even.value = in.empty() ? std::byte{1} : in[0];
                                return std::to_integer<int>(even.value) % 2 == 0;
                            });
                })};
    Guest& guest = match.join();
    for (const Even message : {Even{std::byte{1}}, Even{std::byte{2}}}) {
        ASSERT_TRUE(guest.client.send(message));
        ASSERT_TRUE(match.server.send(guest.id(), message));
    }
    match.run(5);
    EXPECT_EQ(match.events.count(On::message), 1U);
    EXPECT_EQ(guest.events.count(On::message), 1U);
    EXPECT_EQ(match.statistics(guest).connection.datagrams_malformed, 1U);
    EXPECT_EQ(guest.client.statistics().connection.datagrams_malformed, 1U);
}

} // namespace
} // namespace entangle::test
