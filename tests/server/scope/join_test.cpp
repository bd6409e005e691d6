#include "support/match.hpp"

namespace entangle::test {
namespace {

TEST(LateJoin, AnEmptyWorldSyncs) {
    Match match;
    const Guest& guest = match.connect();
    match.run(10);
    EXPECT_THAT(guest.events.kinds(), ElementsAre(On::joined, On::synced));
    EXPECT_EQ(guest.client.progress(), 1);
}

TEST(LateJoin, ALargeWorldArrivesInFullDatagramsThatNeverPassTheLimit) {
    for (const std::size_t limit : {128U, 509U, 1200U}) {
        Match match{{}, game_schema(), limit};
        match.crates(3000);
        Guest& guest = match.connect();
        std::size_t largest = 0;
        guest.downlink().script = [&](Time, Bytes datagram) {
            largest = std::max(largest, datagram.size());
            return Duration{};
        };
        ASSERT_TRUE(match.run_until([&] { return guest.client.state() == ClientState::playing; }));
        EXPECT_EQ(guest.count(Kind::crate), 3000U);
        EXPECT_GT(largest, limit - 16);
        // The network drops what is too large.
        EXPECT_EQ(match.statistics(guest).connection.bytes_sent,
                  guest.client.statistics().connection.bytes_received);
        EXPECT_EQ(match.statistics(guest).connection.datagrams_lost, 0U);
    }
}

TEST(LateJoin, IsPacedByTheBudgetWithRisingProgress) {
    Match match{{.budget = 200}};
    match.crates(1000);
    Guest& guest = match.connect(typical_link());
    std::vector<float> progress;
    guest.watch = [&] { progress.push_back(guest.client.progress()); };
    ASSERT_TRUE(match.run_until([&] { return guest.client.state() == ClientState::playing; }));
    EXPECT_EQ(guest.count(Kind::crate), 1000U);
    EXPECT_EQ(guest.events.count(On::synced), 1U);
    EXPECT_TRUE(std::ranges::is_sorted(progress));
    EXPECT_THAT(progress, ::testing::Contains(::testing::FloatNear(0.5F, 0.2F)));
    EXPECT_EQ(progress.back(), 1);
}

TEST(LateJoin, SyncsThoughTheWorldKeepsChanging) {
    Match match{{.budget = 300}};
    std::vector<entt::entity> crates = match.crates(500);
    const Guest& guest = match.connect(typical_link());
    std::size_t next = 0;
    EXPECT_TRUE(match.run_until([&] {
        match.server.despawn(std::exchange(crates[next++ % crates.size()], match.crate()));
        return guest.client.state() == ClientState::playing;
    }));
}

TEST(LargeValues, ArriveWhileSmallEntitiesKeepFlowing) {
    Match match{{.budget = 1200}};
    const entt::entity small = match.crate();
    const Guest& guest = match.join();
    const entt::entity book = make(match.server, Kind::crate, Label{noise(50'000)});
    int ticks = 0;
    while (!guest.holds<Label>(book) && ++ticks < 300) {
        match.health(small) = ticks;
        ASSERT_LE(match.bytes_over(guest, 1), 1200U);
        ASSERT_EQ(guest.health(small), ticks);
    }
    EXPECT_GT(ticks, 30);
    EXPECT_EQ(guest.get<Label>(book).text, noise(50'000));
}

TEST(LargeValues, AreNeverMixedAndConvergeUnderLoss) {
    Match match;
    Guest& guest = match.join(terrible_link());
    const entt::entity book = match.crate();
    guest.watch = [&] {
        if (guest.holds<Label>(book)) {
            const auto edition = static_cast<std::uint32_t>(guest.health(book));
            ASSERT_TRUE(guest.get<Label>(book).text == noise(5000, edition));
        }
    };
    for (std::uint32_t edition = 1; edition <= 20; ++edition) {
        match.health(book) = static_cast<int>(edition);
        match.registry.emplace_or_replace<Label>(book, noise(5000, edition));
        match.run(edition);
    }
    EXPECT_TRUE(match.catch_up());
}

TEST(LargeValues, ADespawnInMidTransferLeavesNothing) {
    Match match{{.budget = 1200}};
    const Guest& guest = match.join();
    const entt::entity book = make(match.server, Kind::crate, Label{noise(50'000)});
    match.run(5);
    match.server.despawn(book);
    match.run(120);
    EXPECT_EQ(guest.count(Kind::crate), 0U);
    EXPECT_LE(match.bytes_over(guest, 10), 100U);
}

} // namespace
} // namespace entangle::test
