#include "server/server_host.hpp"
#include "support/match.hpp"

#include <random>

namespace entangle::test {
namespace {

/// Reaches into the scope of a client whose budget holds few of its crates' changes.
struct CrowdedScope : ::testing::Test {
    CrowdedScope() {
        match.run(30);
        EXPECT_TRUE(match.server.set_budget(guest.id(), 128));
    }

    void stir() {
        for (const entt::entity crate : crates) {
            match.health(crate) = static_cast<int>(random() % 1'000'000);
        }
    }
    /// Stirs for 20 ticks, and counts those in which the entity's change arrived at once.
    int count_fresh(entt::entity entity) {
        int fresh = 0;
        for (int tick = 0; tick < 20; ++tick) {
            stir();
            match.run();
            fresh += guest.health(entity) == match.health(entity) ? 1 : 0;
        }
        return fresh;
    }
    void set_predicted(entt::entity entity, bool predicted) {
        host.scopes.set_predicted(viewer, host.history.index_of(entity), predicted);
    }
    [[nodiscard]] protocol::SlotIndex slot_of(entt::entity entity) const {
        return host.scopes.find_watcher(viewer, match.server.ref(entity))->slot;
    }
    [[nodiscard]] bool has_state_of(entt::entity entity, protocol::SnapshotNumber snapshot) const {
        return host.scopes[viewer].has_state_of(slot_of(entity), snapshot, host.history);
    }

    Match match;
    std::vector<entt::entity> crates = match.crates(200);
    Guest& guest = match.join();
    detail::ServerHost& host = detail::host_of(match.server);
    server::ViewerIndex viewer = host.scopes.viewer_of(guest.id());
    std::mt19937 random{1};
};

TEST_F(CrowdedScope, AnEntityPredictedOnRequestIsInEverySnapshotUntilThatIsUnset) {
    set_predicted(crates[150], true);
    EXPECT_EQ(count_fresh(crates[150]), 20);
    match.registry.emplace<Ammo>(crates[150], 5);
    EXPECT_EQ(count_fresh(crates[150]), 20);
    EXPECT_FALSE(guest.holds<Ammo>(crates[150]));
    set_predicted(crates[150], false);
    EXPECT_LT(count_fresh(crates[150]), 10);
}

TEST_F(CrowdedScope, PredictionOnRequestNeedsTheEntityInView) {
    set_predicted(crates[150], true);
    match.registry.emplace<OwnerOnly>(crates[150]);
    match.run(10);
    set_predicted(crates[150], true);
    match.registry.remove<OwnerOnly>(crates[150]);
    match.run(10);
    EXPECT_LT(count_fresh(crates[150]), 10);
}

TEST_F(CrowdedScope, AHurriedSlotOrItsGroupGoesFirstOnce) {
    match.registry.emplace<Group>(crates[161], crates[160]);
    for (const std::size_t meek : {150U, 160U, 161U}) {
        match.registry.emplace<Importance>(crates[meek], 0.0F);
    }
    count_fresh(crates[150]);
    host.scopes[viewer].hurry(slot_of(crates[150]));
    host.scopes[viewer].hurry(slot_of(crates[161]));
    stir();
    match.run();
    EXPECT_EQ(guest.health(crates[150]), match.health(crates[150]));
    EXPECT_EQ(guest.health(crates[160]), match.health(crates[160]));
    EXPECT_LT(count_fresh(crates[150]), 3);
}

TEST_F(CrowdedScope, HasAStateOnceThatOrANewerOneIsAcknowledged) {
    const protocol::SnapshotNumber at_rest = host.history.newest();
    EXPECT_TRUE(has_state_of(crates[0], at_rest));
    guest.set_loss(1);
    match.health(crates[0]) = 77;
    match.run(3);
    EXPECT_TRUE(has_state_of(crates[0], at_rest));
    EXPECT_FALSE(has_state_of(crates[0], at_rest + 1));
    guest.set_loss(0);
    match.run(30);
    EXPECT_TRUE(has_state_of(crates[0], host.history.newest()));
}

TEST_F(CrowdedScope, AChangeThatConcernsOthersDoesNotOutdateAState) {
    match.registry.emplace<Ammo>(crates[0], 1);
    match.run(30);
    match.registry.get<Ammo>(crates[0]).rounds = 2;
    match.run();
    EXPECT_TRUE(has_state_of(crates[0], host.history.newest()));
}

} // namespace
} // namespace entangle::test
