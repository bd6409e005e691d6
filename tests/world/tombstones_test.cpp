#include "support/match.hpp"
#include "world/lifecycle.hpp"

namespace entangle::test {
namespace {

using world::Ending;
using world::SpawnStatus;

struct Tombstones : ::testing::Test {
    static NetRef life(std::uint32_t epoch) { return {NetId{81}, Epoch{epoch}}; }

    [[nodiscard]] SpawnStatus spawn_of(std::uint32_t epoch, std::int64_t tick = 1000) const {
        return directory.status_of(life(epoch), Tick{tick});
    }

    world::Directory directory;
};

TEST_F(Tombstones, ASpawnOfAKnownIdIsJudgedByItsEpoch) {
    EXPECT_EQ(spawn_of(3), SpawnStatus::unknown);
    directory.add(life(3), entt::entity{7});
    EXPECT_EQ(spawn_of(2), SpawnStatus::stale);
    EXPECT_EQ(spawn_of(3), SpawnStatus::duplicate);
    EXPECT_EQ(spawn_of(4), SpawnStatus::supersedes);
}

TEST_F(Tombstones, ADespawnStopsThatAndOlderEpochsWhateverIsBuriedLater) {
    directory.add_tombstone(life(3), Tick{10}, Ending::despawned);
    directory.add_tombstone(life(3), Tick{11}, Ending::left_view);
    directory.add_tombstone(life(1), Tick{12}, Ending::despawned);
    EXPECT_EQ(spawn_of(2), SpawnStatus::stale);
    EXPECT_EQ(spawn_of(3), SpawnStatus::stale);
    EXPECT_EQ(spawn_of(4), SpawnStatus::unknown);
}

TEST_F(Tombstones, AnExitFromViewStopsOnlySpawnsFromBeforeIt) {
    directory.add_tombstone(life(3), Tick{10}, Ending::left_view);
    EXPECT_EQ(spawn_of(3, 10), SpawnStatus::stale);
    EXPECT_EQ(spawn_of(3, 11), SpawnStatus::unknown);
    EXPECT_EQ(spawn_of(2, 11), SpawnStatus::stale);
}

TEST_F(Tombstones, LastUntilTheNewestBurialExpires) {
    directory.add_tombstone(life(3), Tick{10}, Ending::despawned);
    directory.add_tombstone(life(4), Tick{20}, Ending::despawned);
    directory.forget_before(Tick{20});
    EXPECT_EQ(spawn_of(4), SpawnStatus::stale);
    directory.forget_before(Tick{21});
    EXPECT_EQ(directory.tombstones(), 0U);
}

TEST_F(Tombstones, ExpireOnBothSides) {
    Match match;
    const std::vector<entt::entity> crates = match.crates(5);
    const Guest& guest = match.join();
    const auto count_on = [](World& side) {
        return detail::entities_of(side).directory().tombstones();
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
