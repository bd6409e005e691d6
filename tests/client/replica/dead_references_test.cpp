#include "support/match.hpp"

namespace entangle::test {
namespace {

/// A client on which no replicated field may name an entity that is destroyed. That includes the
/// entities that the server's word does not keep up to date: those that linger, or are predicted.
struct DeadReferences : ::testing::Test {
    struct Lock {
        entt::entity first = entt::null;
        std::vector<Target> others;
        std::optional<entt::entity> last;
    };
    struct Grip {
        entt::entity entity = entt::null;
    };

    static void describe(SchemaBuilder& types) {
        types.component<Lock>(100, "Lock")
            .field("first", &Lock::first)
            .field("others", &Lock::others, max_size(4))
            .field("last", &Lock::last)
            .predicted();
        types.component<Grip>(101, "Grip")
            .field("entity", &Grip::entity)
            .predicted()
            .waits_for_references();
        types.archetype(Kind::extra, "Missile").updates<Position, Lock>().may_have<Grip>();
    }

    static Lock lock_on(entt::entity entity) { return {entity, {{nobody}, {entity}}, entity}; }

    DeadReferences() {
        guest.player.systems = [this](Step& step) {
            guest.watch();
            play(step);
        };
        guest.watch = [this] {
            for (const auto [entity, lock] : guest.registry.view<Lock>().each()) {
                for (const entt::entity named :
                     {lock.first, lock.others.at(1).entity, *lock.last}) {
                    ASSERT_TRUE(named == nobody || guest.registry.valid(named));
                }
            }
        };
    }

    Match match{{}, game_schema(describe)};
    Guest& guest = match.join(LinkFaults::symmetric(200ms));
    entt::entity victim = match.crate();
    entt::entity pawn = match.pawn(guest);
};

TEST_F(DeadReferences, ReadNullOnAnEntityThatLingersOnTheTimeline) {
    const entt::entity missile = make(match.server, Kind::extra, lock_on(victim), Parent{victim});
    ASSERT_TRUE(match.catch_up());
    const entt::entity copy = guest.copy_of(missile);
    match.server.despawn(missile);
    match.server.despawn(victim);
    ASSERT_TRUE(match.run_until([&] { return guest.registry.all_of<Despawning>(copy); }));
    EXPECT_EQ(guest.registry.get<Lock>(copy).first, nobody);
    EXPECT_EQ(guest.registry.get<Parent>(copy).entity, nobody);
}

TEST_F(DeadReferences, HoldBetweenEntitiesThatLingerTogether) {
    const entt::entity carrier = match.place(0);
    const entt::entity missile = make(match.server, Kind::extra, lock_on(carrier));
    ASSERT_TRUE(match.catch_up());
    const entt::entity copy = guest.copy_of(missile);
    const entt::entity carrier_copy = guest.copy_of(carrier);
    match.server.despawn(missile);
    match.server.despawn(carrier);
    ASSERT_TRUE(match.run_until([&] { return guest.registry.all_of<Despawning>(copy); }));
    EXPECT_EQ(guest.registry.get<Lock>(copy).first, carrier_copy);
}

TEST_F(DeadReferences, ReadNullInAPredictedComponentUntilTheirEntityReturns) {
    const entt::entity missile =
        make(match.server, Kind::extra, lock_on(victim), Owner{guest.id()});
    for (const bool hidden : {false, true, false}) {
        hidden ? match.registry.emplace<OwnerOnly>(victim)
               : static_cast<void>(match.registry.remove<OwnerOnly>(victim));
        ASSERT_TRUE(match.catch_up());
        EXPECT_EQ(guest.get<Lock>(missile).first, guest.copy_of(victim));
    }
    match.server.despawn(victim);
    ASSERT_TRUE(match.catch_up());
    EXPECT_EQ(guest.get<Lock>(missile).first, nobody);
}

TEST_F(DeadReferences, ReadNullOnAPredictedSpawnThatIsReplayed) {
    const entt::entity aim = guest.copy_of(victim);
    guest.player.systems = [&, due = guest.client.tick() + 2](Step& step) {
        guest.watch();
        if (step.tick() == due) {
            EXPECT_TRUE(step.spawn_for(guest.copy_of(pawn), Kind::extra, lock_on(aim)));
        }
    };
    match.server.despawn(victim);
    match.x(pawn) = 1;
    ASSERT_TRUE(match.run_until([&] { return !guest.registry.valid(aim); }));
    ASSERT_EQ(guest.count(Kind::extra), 1U);
    EXPECT_EQ(guest.registry.get<Lock>(*guest.client.entities(Kind::extra).begin()).first, nobody);
}

TEST_F(DeadReferences, ReadNullOnceAPredictedSpawnIsRefused) {
    const entt::entity missile =
        make(match.server, Kind::extra, lock_on(nobody), Owner{guest.id()});
    ASSERT_TRUE(match.catch_up());
    guest.player.systems = [&, due = guest.client.tick() + 1](Step& step) {
        guest.watch();
        if (step.tick() == due) {
            EXPECT_TRUE(step.spawn_for(guest.copy_of(pawn), Kind::rocket));
        }
        for (const entt::entity rocket : guest.client.entities(Kind::rocket)) {
            guest.get<Lock>(missile) = lock_on(rocket);
        }
    };
    match.run(60);
    EXPECT_EQ(guest.events.count(On::spawn_refused), 1U);
    EXPECT_EQ(guest.get<Lock>(missile).first, nobody);
}

TEST_F(DeadReferences, APredictedComponentWaitsForItsEntityWithoutRollingBackForEver) {
    const entt::entity missile =
        make(match.server, Kind::extra, lock_on(nobody), Grip{victim}, Owner{guest.id()});
    for (const bool hidden : {false, true, false}) {
        const std::uint64_t rollbacks = guest.rollbacks();
        hidden ? match.registry.emplace<OwnerOnly>(victim)
               : static_cast<void>(match.registry.remove<OwnerOnly>(victim));
        ASSERT_TRUE(match.catch_up());
        EXPECT_EQ(guest.holds<Grip>(missile), !hidden);
        EXPECT_LE(guest.rollbacks(), rollbacks + 1);
    }
    EXPECT_EQ(guest.get<Grip>(missile).entity, guest.copy_of(victim));
}

} // namespace
} // namespace entangle::test
