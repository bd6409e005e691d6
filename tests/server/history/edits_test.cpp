#include "support/match.hpp"
#include "support/stash.hpp"

namespace entangle::test {
namespace {

class EditCost : public ::testing::TestWithParam<std::size_t> {
protected:
    EditCost() {
        for (std::uint32_t index = 0; index < GetParam(); ++index) {
            stash().wares.push_back(random_ware(random));
            stash().quests.push_back({noise(index % 9, index), {1, 2, 3}, crates[index % 10]});
            stash().by_serial[index * 3] = random_ware(random);
        }
        EXPECT_TRUE(match.catch_up());
    }

    Stash& stash() { return match.registry.get<Stash>(holder); }
    template <typename Element>
    auto any_of(std::vector<Element>& elements) {
        return elements.begin() + static_cast<std::ptrdiff_t>(random() % elements.size());
    }

    /// The mean bytes that a change adds to what a resting world takes.
    double bytes_of(const std::function<void()>& change) {
        constexpr std::size_t changes = 20;
        constexpr std::size_t pause = 15;
        const std::uint64_t at_rest = match.bytes_over(guest, changes * pause);
        std::uint64_t bytes = 0;
        for (std::size_t count = 0; count < changes; ++count) {
            change();
            bytes += match.bytes_over(guest, pause);
        }
        EXPECT_TRUE(match.catch_up());
        return static_cast<double>(bytes - at_rest) / changes;
    }

    std::mt19937 random{1};
    Match match{{}, stash_schema()};
    Guest& guest = match.join(LinkFaults::symmetric(100ms, 0.01));
    std::vector<entt::entity> crates = match.crates(10);
    entt::entity holder = *match.server.spawn_now(depot);
};

INSTANTIATE_TEST_SUITE_P(Elements, EditCost, ::testing::Values(200U, 1000U));

TEST_P(EditCost, IsAboutTheElementInAVector) {
    EXPECT_LE(bytes_of([&] { *any_of(stash().wares) = random_ware(random); }), 16);
    EXPECT_LE(bytes_of([&] {
                  stash().wares.erase(any_of(stash().wares));
                  stash().wares.push_back(random_ware(random));
              }),
              32);
}

TEST_P(EditCost, IsAboutTheReferenceWhoseTargetComesIntoView) {
    std::vector<entt::entity> hidden;
    for (std::size_t index = 0; index < 21; ++index) {
        stash().quests[index * 7].giver =
            hidden.emplace_back(make(match.server, Kind::crate, OwnerOnly{}));
    }
    EXPECT_TRUE(match.catch_up());
    EXPECT_LE(bytes_of([&] {
                  match.registry.remove<OwnerOnly>(hidden.back());
                  hidden.pop_back();
                  any_of(stash().quests)->steps.push_back(9);
              }),
              200);
}

TEST_P(EditCost, LeavesNoReferenceHiddenWhoseFirstRevealWasLost) {
    const entt::entity shy = stash().quests[7].giver = make(match.server, Kind::crate, OwnerOnly{});
    guest.set_loss(0);
    ASSERT_TRUE(match.catch_up());
    guest.downlink().loss = 1;
    match.registry.remove<OwnerOnly>(shy);
    match.run();
    match.registry.emplace<OwnerOnly>(shy);
    match.run();
    guest.downlink().loss = 0;
    match.run(60);
    match.registry.remove<OwnerOnly>(shy);
    match.run(60);
    EXPECT_EQ(guest.get<Stash>(holder).quests[7].giver, guest.copy_of(shy));
}

TEST_P(EditCost, IsAboutTheElementAmongStringsVectorsAndReferences) {
    EXPECT_LE(bytes_of([&] { any_of(stash().quests)->steps.push_back(9); }), 20);
    EXPECT_LE(bytes_of([&] { any_of(stash().quests)->giver = holder; }), 20);
    EXPECT_LE(bytes_of([&] { stash().quests.insert(any_of(stash().quests), {"new", {}, holder}); }),
              32);
}

TEST_P(EditCost, IsAboutTheEntryInAMap) {
    std::uint32_t serial = 0;
    EXPECT_LE(bytes_of([&] { stash().by_serial[serial += 3] = random_ware(random); }), 16);
    EXPECT_LE(bytes_of([&] { stash().by_serial[(serial += 3) + 1] = random_ware(random); }), 28);
    EXPECT_LE(bytes_of([&] { stash().by_serial.erase(serial += 3); }), 20);
}

TEST(HiddenReferences, AreAllRevealedAsTheirTargetsComeAndGoOnATerribleLink) {
    Match match;
    Guest& guest = match.join(terrible_link());
    const std::vector<entt::entity> targets = match.crates(40);
    const std::vector<entt::entity> holders = match.crates(100);
    std::mt19937 random{1};
    for (int tick = 0; tick < 400; ++tick) {
        const entt::entity target = targets[random() % targets.size()];
        if (match.registry.remove<OwnerOnly>(target) == 0) {
            match.registry.emplace<OwnerOnly>(target);
        }
        for (int count = 0; count < 3; ++count) {
            match.registry.emplace_or_replace<Target>(holders[random() % holders.size()],
                                                      targets[random() % targets.size()]);
        }
        match.run();
    }
    guest.set_loss(0);
    match.run(60);
    match.registry.clear<OwnerOnly>();
    match.run(120);
    for (const auto [holder, target] : match.registry.view<Target>().each()) {
        ASSERT_EQ(guest.get<Target>(holder).entity, guest.copy_of(target.entity));
    }
}

TEST(Terrain, SpawnsSmallAndChangesByTheCell) {
    Match match{{}, stash_schema()};
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    const std::uint64_t at_rest = match.bytes_over(guest, 30);
    const entt::entity chunk = *match.server.spawn_now(depot);
    auto& cells = match.registry.emplace<Terrain>(chunk).cells;
    std::mt19937 random{1};
    std::generate_n(cells.begin(), cells.size() / 2,
                    [&] { return random() % 50 == 0 ? 2 + random() % 8 : 1; });
    EXPECT_LE(match.bytes_over(guest, 30) - at_rest, 3000U);
    cells.at(20'000) = 7;
    EXPECT_LE(match.bytes_over(guest, 30) - at_rest, 16U);
    EXPECT_EQ(guest.get<Terrain>(chunk).cells, cells);
}

TEST(Edits, AlwaysGiveTheValueOfOneTickOnATerribleLink) {
    for (const std::uint32_t seed : {1U, 2U, 3U}) {
        Match match{{}, stash_schema()};
        Guest& guest = match.join(terrible_link());
        const entt::entity holder = *match.server.spawn_now(depot);
        Stash& stash = match.registry.get<Stash>(holder);
        std::mt19937 random{seed};
        std::generate_n(std::back_inserter(stash.wares), 100, [&] { return random_ware(random); });
        std::vector<std::vector<Ware>> past;
        guest.watch = [&] {
            if (guest.has(holder)) {
                const auto found = std::ranges::find(past, guest.get<Stash>(holder).wares);
                ASSERT_NE(found, past.end());
                past.erase(past.begin(), found);
            }
        };
        for (int tick = 0; tick < 400; ++tick) {
            for (auto count = random() % 12; count > 0; --count) {
                rummage(stash, std::array{holder}, random);
            }
            past.push_back(stash.wares);
            match.run();
        }
        EXPECT_TRUE(match.catch_up(2000)) << seed;
        EXPECT_EQ(guest.client.statistics().connection.datagrams_malformed, 0U);
    }
}

} // namespace
} // namespace entangle::test
