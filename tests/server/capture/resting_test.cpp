// What rests is not read again, so each of these is a change that could be overlooked.

#include "diagnostics/validate.hpp"
#include "support/match.hpp"
#include "support/stash.hpp"

namespace entangle::test {
namespace {

struct Resting : ::testing::Test {
    /// Lets all come to rest, makes the change, and compares the worlds.
    AssertionResult notices(const std::function<void()>& change) {
        match.run(5);
        guest.events.clear();
        change();
        match.run(3);
        const testing::Comparison comparison = match.converge(1);
        if (guest.events.kinds().empty()) {
            return ::testing::AssertionFailure() << "the client heard nothing";
        }
        return AssertionResult{static_cast<bool>(comparison)} << comparison.first_mismatch;
    }

    Match match{{}, stash_schema()};
    Guest& guest = match.join();
    std::vector<entt::entity> crates = match.crates(3);
    entt::entity holder = *match.server.spawn_now(depot, stash_sample(2, crates[0]));
    Stash& stash = match.registry.get<Stash>(holder);
};

TEST_F(Resting, AWriteThatChangesOnlyTheHeapIsNoticed) {
    std::string& text = match.registry.emplace<Label>(crates[1], noise(100)).text;
    EXPECT_TRUE(notices([&] { ++text[50]; }));
    EXPECT_TRUE(notices([&] { ++stash.wares[0].wear; }));
    EXPECT_TRUE(notices([&] { ++stash.quests[0].steps[1]; }));
    EXPECT_TRUE(notices([&] { ++stash.scores["a"]; }));
    EXPECT_TRUE(notices([&] { ++stash.by_serial[70'000].count; }));
    EXPECT_TRUE(notices([&] { ++std::get<Quest>(stash.order).steps[0]; }));
    EXPECT_TRUE(notices([&] {
        auto entry = stash.explored.extract(stash.explored.begin());
        --entry.value().x;
        stash.explored.insert(std::move(entry));
    }));
}

TEST_F(Resting, ComponentsThatTradePlacesInTheirStorageKeepTheirValues) {
    for (std::uint32_t seed = 0; const entt::entity crate : crates) {
        match.registry.emplace<Label>(crate, noise(40, ++seed));
    }
    EXPECT_TRUE(notices([&] {
        match.registry.remove<Label>(crates[0]);
        match.registry.emplace<Label>(crates[0], match.registry.get<Label>(crates[2]));
    }));
    EXPECT_TRUE(notices([&] {
        match.registry.sort<Label>(std::less<entt::entity>{});
        std::swap(match.registry.get<Label>(crates[1]), match.registry.get<Label>(crates[2]));
    }));
}

TEST_F(Resting, AReferenceFollowsWhatBecomesOfItsTarget) {
    const entt::entity plain = match.registry.create();
    match.registry.emplace<Target>(crates[1], plain);
    stash.friends = {plain};
    EXPECT_TRUE(notices([&] { match.registry.emplace<Replicated>(plain); }));
    EXPECT_EQ(guest.get<Target>(crates[1]).entity, guest.copy_of(plain));
    EXPECT_THAT(guest.get<Stash>(holder).friends, ElementsAre(guest.copy_of(plain)));

    EXPECT_TRUE(notices([&] { match.registry.remove<Replicated>(plain); }));
    EXPECT_EQ(guest.get<Target>(crates[1]).entity, nobody);
    EXPECT_TRUE(notices([&] { match.registry.emplace<Replicated>(plain); }));
    EXPECT_EQ(guest.get<Target>(crates[1]).entity, guest.copy_of(plain));
}

TEST_F(Resting, APlainWriteToARuleIsNoticed) {
    ASSERT_TRUE(match.server.join_room(guest.id(), RoomId{1}));
    RoomId& room = match.registry.emplace<Rooms>(crates[1], std::vector{RoomId{1}}).ids[0];
    entt::entity& leader = match.registry.emplace<Group>(crates[2], crates[0]).leader;
    EXPECT_TRUE(notices([&] { room = RoomId{2}; }));
    EXPECT_FALSE(guest.has(crates[1]));
    EXPECT_TRUE(notices([&] { leader = crates[1]; }));
    EXPECT_FALSE(guest.has(crates[2]));
}

TEST_F(Resting, WhatChangedUnseenArrivesCurrentAndMayChangeBack) {
    const entt::entity chunk = *match.server.spawn_now(depot, OwnerOnly{});
    std::uint8_t& cell = match.registry.emplace<Terrain>(chunk).cells[9];
    const entt::entity book = make(match.server, Kind::crate, Label{noise(1000)}, OwnerOnly{});
    char& letter = match.registry.get<Label>(book).text[9];
    for (int turn = 0; turn < 2; ++turn) {
        match.run(5);
        ++cell;
        ++letter;
        match.run(5);
        match.registry.clear<OwnerOnly>();
        match.run();
        diagnostics::validate(match.server);
        EXPECT_EQ(guest.get<Terrain>(chunk).cells[9], cell);
        EXPECT_EQ(guest.get<Label>(book).text[9], letter);
        --cell;
        --letter;
        EXPECT_TRUE(match.catch_up());
        match.registry.emplace<OwnerOnly>(chunk);
        match.registry.emplace<OwnerOnly>(book);
    }
}

} // namespace
} // namespace entangle::test
