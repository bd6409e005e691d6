#include "base/usage.hpp"
#include "server/history/snapshot_history.hpp"
#include "support/heap.hpp"
#include "support/match.hpp"

namespace entangle::test {
namespace {

wire::BitWriter writer_of(std::size_t bytes) {
    wire::BitWriter writer;
    writer.append(std::vector<std::byte>(bytes, std::byte{0x5A}));
    writer.put(5, 3);
    return writer;
}

TEST(Memory, ACopyOfBitsTakesNoRoomForWhatItsSourceOnceHeld) {
    wire::BitWriter scratch = writer_of(50'000);
    scratch.truncate(19);
    wire::BitWriter copy = scratch;
    EXPECT_LT(copy.padded_bytes().size(), 64U);
    for (wire::BitWriter* writer : {&scratch, &copy}) {
        writer->put(0x1234'5678'9ABC, 50);
    }
    EXPECT_TRUE(std::ranges::equal(copy.bytes(), scratch.bytes()));
}

TEST(Memory, AValueReusesItsBufferUntilThatIsFarTooLarge) {
    const wire::BitWriter large = writer_of(50'000);
    const wire::BitWriter similar = writer_of(30'000);
    const wire::BitWriter small = writer_of(10);
    wire::BitWriter held = large;
    const std::size_t room = held.padded_bytes().size();
    held = similar;
    EXPECT_EQ(held.padded_bytes().size(), room);
    held = small;
    EXPECT_LT(held.padded_bytes().size(), 64U);
    EXPECT_TRUE(std::ranges::equal(held.bytes(), small.bytes()));
}

TEST(Memory, ARowServesANarrowerEntityAndThenAWideOneAgain) {
    const Schema game = game_schema();
    const schema::Catalog& catalog = detail::catalog_of(game);
    server::SnapshotHistory history{catalog, {}, schema::Layouts::Shares::whole};
    history.begin_snapshot();
    const schema::Archetype& pawn =
        *std::ranges::find(catalog.archetypes, "Pawn", &schema::Archetype::name);
    const auto row_for = [&](const schema::Selection& selection) {
        const auto index = history.add(entt::entity{}, {}, history.layout_of(pawn, selection));
        const wire::Lane* row = history.row(index).lanes;
        history.remove(index);
        return row;
    };
    const wire::Lane* wide = row_for({0, 1, 2});
    EXPECT_EQ(row_for({0}), wide);
    EXPECT_EQ(row_for({0, 1, 2}), wide);
}

TEST(Memory, UnusedLayoutsGoOnceNoMoreAreMade) {
    const Schema game = game_schema();
    const schema::Catalog& catalog = detail::catalog_of(game);
    const schema::Archetype& crate =
        *std::ranges::find(catalog.archetypes, "Crate", &schema::Archetype::name);
    schema::Layouts layouts{catalog};
    const schema::Layout* used = nullptr;
    for (std::uint32_t second = 1; second < 8; ++second) {
        for (std::uint32_t first = 0; first < second; ++first) {
            used = &layouts.get(crate, {first, second});
        }
    }
    const auto sweep = [&](int times) {
        for (; times > 0; --times) {
            layouts.sweep([&](auto keep) { keep(used); });
        }
        return layouts.size();
    };
    EXPECT_EQ(sweep(10), 28U);
    EXPECT_EQ(sweep(200), 1U);
    EXPECT_EQ(&layouts.get(crate, {6, 7}), used);
}

TEST(Memory, APoolKeepsWhatSteadyTrafficNeedsAndFreesABurst) {
    base::Usage usage;
    std::vector<int> spares(1000);
    Time now{};
    const auto lend_each_second = [&](std::size_t count, int seconds) {
        for (; seconds > 0; --seconds) {
            for (std::size_t lent = 0; lent < count; ++lent) {
                usage.lend();
            }
            usage.take_back(count);
            usage.trim(spares, now += 1s);
        }
    };
    lend_each_second(600, 30);
    EXPECT_EQ(spares.size(), 1000U);
    lend_each_second(10, 11);
    EXPECT_GE(spares.size(), 20U);
    EXPECT_LT(spares.size(), 40U);
}

/// How much more heap is in use half a minute after a burst than before it.
std::int64_t heap_kept_after(Match& match, const std::function<void()>& burst) {
    match.run(1800);
    const std::int64_t before = heap_in_use();
    burst();
    match.run(1800);
    return heap_in_use() - before;
}

TEST(Memory, ABurstOfMessagesIsGivenBack) {
    Match match;
    match.after_update = {};
    Guest& guest = match.join();
    guest.player.after_update = {};
    const auto burst = [&] {
        for (int count = 0; count < 400; ++count) {
            ASSERT_TRUE(match.server.send(guest.id(), Chat{{.text = noise(1000)}}));
            match.run(count % 200 == 199 ? 31 : 0);
        }
    };
    EXPECT_LT(heap_kept_after(match, burst), 200'000);
}

TEST(Memory, TheHistoriesOfEntitiesThatAreNoLongerPredictedAreGivenBack) {
    Match match;
    Guest& guest = match.join();
    match.pawn(guest);
    guest.player.after_update = {};
    std::vector<entt::entity> pawns(200);
    std::ranges::generate(pawns, [&] { return match.place(0, Kind::pawn); });
    const auto burst = [&] {
        for (const entt::entity pawn : pawns) {
            match.registry.emplace<Owner>(pawn, guest.id());
        }
        match.run(30);
        ASSERT_EQ(guest.registry.view<AutonomousProxy>().size(), 201U);
        match.registry.remove<Owner>(pawns.begin(), pawns.end());
    };
    EXPECT_LT(heap_kept_after(match, burst), 600'000);
}

} // namespace
} // namespace entangle::test
