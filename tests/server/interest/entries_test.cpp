#include "support/match.hpp"

namespace entangle::test {
namespace {

constexpr RoomId dungeon{1};

/// A client outside a level of 1,000 entities in a row, of which 100 may enter in a send.
struct Inrush : ::testing::Test {
    Inrush() {
        match.camera(guest, 0, 2000);
        for (int index = 0; index < 1000; ++index) {
            // Not in the order of distance.
            const auto x = static_cast<float>(index * 7 % 1000);
            row.at(static_cast<std::size_t>(x)) =
                make(match.server, Kind::mover, Position{{x, 0, 0}}, Rooms{{dungeon}});
        }
        match.run(5);
        EXPECT_TRUE(match.server.join_room(guest.id(), dungeon));
    }

    [[nodiscard]] auto is_in_view() const {
        return [this](entt::entity entity) { return match.server.sees(guest.id(), entity); };
    }

    Match match{{.interest = {.max_entries = 100}}};
    Guest& guest = match.join(LinkFaults::symmetric(100ms));
    std::vector<entt::entity> row = std::vector<entt::entity>(1000);
};

TEST_F(Inrush, EntersOverSeveralSendsNearestFirst) {
    for (std::ptrdiff_t sends = 1; sends <= 10; ++sends) {
        match.run();
        ASSERT_TRUE(std::ranges::is_partitioned(row, is_in_view()));
        ASSERT_EQ(std::ranges::count_if(row, is_in_view()), sends * 100);
    }
    EXPECT_TRUE(match.catch_up());
}

TEST(Throng, EntersNearestFirstForEachClientThatJumpsIntoIt) {
    Match match{{.interest = {.max_entries = 3000}}};
    std::vector<entt::entity> row(1200);
    for (float x = 5000; entt::entity & entity : row) {
        entity = make(match.server, Kind::mover, Position{{x += 0.05F, 0, 0}});
    }
    const entt::entity left_behind = make(match.server, Kind::mover);
    std::array<Guest*, 30> guests{};
    for (Guest*& guest : guests) {
        match.camera(*(guest = &match.join()), 0, 100);
    }
    ASSERT_TRUE(match.catch_up());
    for (auto [eye, position, viewpoint] : match.registry.view<Position, Viewpoint>().each()) {
        position.value.x = 5000;
    }
    for (int sends = 1; sends < 20; ++sends) {
        match.run();
        std::ptrdiff_t seen = 0;
        for (const Guest* guest : guests) {
            const auto is_seen = [&](entt::entity each) {
                return match.server.sees(guest->id(), each);
            };
            ASSERT_FALSE(is_seen(left_behind));
            ASSERT_TRUE(std::ranges::is_partitioned(row, is_seen));
            seen += std::ranges::count_if(row, is_seen);
        }
        ASSERT_LE(seen, (3000 + 256) * sends);
    }
    EXPECT_TRUE(match.catch_up());
    EXPECT_EQ(guests.back()->count(Kind::mover), row.size());
}

TEST_F(Inrush, WhatWaitsIsExplainedAndNeverSentOnceItIsHidden) {
    match.run(2);
    EXPECT_EQ(match.server.explain(guest.id(), row[900])->reason, Reason::waiting_to_enter);
    match.registry.emplace<OwnerOnly>(row[900]);
    match.registry.emplace<OwnerOnly>(row[0]);
    match.run();
    EXPECT_FALSE(is_in_view()(row[0]));
    guest.watch = [&] { ASSERT_FALSE(guest.has(row[900])); };
    EXPECT_TRUE(match.catch_up());
    EXPECT_EQ(guest.count(Kind::mover), 998U);
}

TEST_F(Inrush, WhatIsInViewStaysThereWhenItGetsAParentThatWaits) {
    match.run();
    match.registry.emplace<Parent>(row[0], row[999]);
    match.run();
    EXPECT_TRUE(is_in_view()(row[0]));
}

TEST(LargeFamily, EntersOverSeveralSendsButAGroupEntersWhole) {
    Match match{{.interest = {.max_entries = 100}}};
    Guest& guest = match.join();
    const entt::entity root = match.crate();
    std::vector<entt::entity> children(1000);
    std::ranges::generate(children, [&] { return make(match.server, Kind::crate, Parent{root}); });
    const auto is_seen = [&](entt::entity each) { return match.server.sees(guest.id(), each); };
    match.run();
    EXPECT_LE(std::ranges::count_if(children, is_seen), 200);
    EXPECT_TRUE(match.catch_up());
    EXPECT_EQ(guest.count(Kind::crate), 1001U);

    std::ranges::generate(children, [&] { return make(match.server, Kind::crate, Group{root}); });
    match.run();
    EXPECT_TRUE(std::ranges::all_of(children, is_seen));
}

TEST_F(Inrush, AMessageStillFindsTheEntityThatItNames) {
    match.run();
    ASSERT_TRUE(match.server.send(guest.id(), Chat{{1, "", row[999]}}));
    ASSERT_TRUE(match.run_until([&] { return guest.events.count(On::message) > 0; }));
    EXPECT_NE(guest.events.only(On::message).words.about, nobody);
}

TEST_F(Inrush, ALevelHasProgressAndEndsWhenTheClientHasAll) {
    guest.set_loss(0.1);
    ASSERT_TRUE(match.server.set_budget(guest.id(), 400));
    ASSERT_TRUE(match.server.start_level(guest.id()));
    ASSERT_TRUE(match.run_until([&] { return guest.events.count(On::level_started) > 0; }));
    EXPECT_EQ(guest.client.state(), ClientState::syncing);
    std::vector<float> progress;
    while (guest.events.count(On::synced) == 0 && progress.size() < 1000) {
        progress.push_back(guest.client.progress());
        match.run();
    }
    EXPECT_EQ(guest.count(Kind::mover), 1000U);
    EXPECT_EQ(guest.client.state(), ClientState::playing);
    EXPECT_EQ(guest.client.progress(), 1);
    EXPECT_TRUE(std::ranges::is_sorted(progress));
    EXPECT_LT(progress.front(), 0.2F);
    EXPECT_NEAR(progress[progress.size() / 2], 0.5F, 0.25F);

    match.run(100);
    EXPECT_EQ(guest.events.count(On::level_started), 1U);
    EXPECT_EQ(guest.events.count(On::synced), 1U);
}

TEST_F(Inrush, AJoinIsNotCompleteWhileEntitiesWait) {
    Guest& late = match.connect();
    match.after_update = [&] {
        for (const Event& event : match.server.events()) {
            if (event.kind == On::joined) {
                match.registry.emplace<Viewpoint>(row[0], event.client, 2000.0F);
                EXPECT_TRUE(match.server.join_room(event.client, dungeon));
            }
        }
    };
    ASSERT_TRUE(match.run_until([&] { return late.events.count(On::synced) > 0; }));
    EXPECT_EQ(late.count(Kind::mover), 1000U);
}

TEST(Level, ThatIsEmptyEndsAtOnceAndAnUnknownClientIsAnError) {
    Match match;
    const Guest& guest = match.join(terrible_link());
    ASSERT_TRUE(match.server.start_level(guest.id()));
    match.run(200);
    EXPECT_THAT(guest.events.kinds(), ElementsAre(On::level_started, On::synced));
    EXPECT_TRUE(fails(match.server.start_level(ClientId{99}), Cause::unknown_client));
}

} // namespace
} // namespace entangle::test
