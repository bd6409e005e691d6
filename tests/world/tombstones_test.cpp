#include "support/match.hpp"
#include "world/lifecycle.hpp"

namespace entangle::test {
namespace {

using world::Ending;
using world::Novelty;

struct Tombstones : ::testing::Test {
    static NetRef life(std::uint32_t epoch) { return {NetId{81}, Epoch{epoch}}; }

    [[nodiscard]] Novelty spawn_of(std::uint32_t epoch, std::int64_t tick = 1000) const {
        return directory.judge(life(epoch), Tick{tick});
    }

    world::Directory directory;
};

TEST_F(Tombstones, ASpawnOfAKnownIdIsJudgedByItsEpoch) {
    EXPECT_EQ(spawn_of(3), Novelty::fresh);
    directory.add(life(3), entt::entity{7});
    EXPECT_EQ(spawn_of(2), Novelty::stale);
    EXPECT_EQ(spawn_of(3), Novelty::duplicate);
    EXPECT_EQ(spawn_of(4), Novelty::supersedes);
}

TEST_F(Tombstones, ADespawnStopsThatAndOlderEpochsWhateverIsBuriedLater) {
    directory.bury(life(3), Tick{10}, Ending::despawned);
    directory.bury(life(3), Tick{11}, Ending::left_view);
    directory.bury(life(1), Tick{12}, Ending::despawned);
    EXPECT_EQ(spawn_of(2), Novelty::stale);
    EXPECT_EQ(spawn_of(3), Novelty::stale);
    EXPECT_EQ(spawn_of(4), Novelty::fresh);
}

TEST_F(Tombstones, AnExitFromViewStopsOnlySpawnsFromBeforeIt) {
    directory.bury(life(3), Tick{10}, Ending::left_view);
    EXPECT_EQ(spawn_of(3, 10), Novelty::stale);
    EXPECT_EQ(spawn_of(3, 11), Novelty::fresh);
    EXPECT_EQ(spawn_of(2, 11), Novelty::stale);
}

TEST_F(Tombstones, LastUntilTheNewestBurialExpires) {
    directory.bury(life(3), Tick{10}, Ending::despawned);
    directory.bury(life(4), Tick{20}, Ending::despawned);
    directory.forget_before(Tick{20});
    EXPECT_EQ(spawn_of(4), Novelty::stale);
    directory.forget_before(Tick{21});
    EXPECT_EQ(directory.tombstones(), 0U);
}

TEST_F(Tombstones, ExpireOnBothSides) {
    Match match;
    const std::vector<entt::entity> crates = match.crates(5);
    const Guest& guest = match.join();
    const auto count_on = [](World& side) {
        return detail::lifecycle_of(side).population().directory().tombstones();
    };
    match.registry.destroy(crates.begin(), crates.end());
    match.run(2);
    EXPECT_EQ(count_on(guest.client), 5U);
    match.run(3500);
    EXPECT_EQ(count_on(guest.client), 0U);
    EXPECT_EQ(count_on(match.server), 5U);
    match.run(200);
    EXPECT_EQ(count_on(match.server), 0U);
}

} // namespace
} // namespace entangle::test
