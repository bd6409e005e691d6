#include "support/match.hpp"

namespace entangle::test {
namespace {

TEST(Identity, IdsRiseThroughTheConfiguredRangeAndThenRunOut) {
    Match match{{.first_id = NetId{500}, .last_id = NetId{502}}};
    for (const std::uint64_t id : {500U, 501U, 502U}) {
        EXPECT_EQ(*match.server.spawn(Kind::crate), (NetRef{NetId{id}, Epoch::first}));
    }
    EXPECT_TRUE(fails(match.server.spawn(Kind::crate), Cause::limit_exceeded, "last_id"));
    EXPECT_EQ(match.join().count(Kind::crate), 3U);
}

TEST(Identity, TheLargestIdsReachClients) {
    const NetId id{(std::uint64_t{1} << 63U) - 2};
    Match match{{.first_id = id}};
    match.crate();
    EXPECT_TRUE(match.join().has(NetRef{id, Epoch::first}));
}

TEST(Identity, EachWorldResolvesBothWaysToItsOwnEntities) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity local = guest.registry.create();
    const entt::entity crate = match.crate();
    ASSERT_TRUE(match.catch_up());

    const NetRef ref = match.server.ref(crate);
    const entt::entity copy = guest.client.resolve(ref);
    EXPECT_EQ(match.server.resolve(ref), crate);
    EXPECT_NE(copy, local);
    EXPECT_EQ(guest.client.ref(copy), ref);
    EXPECT_EQ(guest.registry.get<Identity>(copy).archetype, ArchetypeId{Kind::crate});
    EXPECT_FALSE(guest.client.ref(local));
    EXPECT_FALSE(guest.client.ref(nobody));
}

TEST(Identity, AWrongEpochOrAnInvalidIdResolvesToNull) {
    Match match;
    const NetRef ref = match.server.ref(match.crate());
    const Guest& guest = match.join();
    for (const NetRef wrong : {NetRef{ref.id, Epoch{2}}, NetRef{ref.id, Epoch{0}}, NetRef{}}) {
        EXPECT_EQ(match.server.resolve(wrong), nobody);
        EXPECT_EQ(guest.client.resolve(wrong), nobody);
    }
}

TEST(Identity, LocalEntitiesNeedNoRoundTripAndNeverClash) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(200ms));
    const entt::entity decal = make(guest.client, Kind::decal, Health{1});
    ASSERT_NE(decal, nobody);
    EXPECT_TRUE(guest.registry.all_of<Authority>(decal));

    const entt::entity brain = make(match.server, Kind::decal, Health{2});
    match.crates(10);
    ASSERT_TRUE(match.catch_up());
    EXPECT_EQ(guest.count(Kind::decal), 1U);
    EXPECT_EQ(guest.count(Kind::crate), 10U);
    EXPECT_EQ(guest.registry.get<Health>(decal).points, 1);
    EXPECT_FALSE(match.server.sees(guest.id(), brain));

    guest.client.despawn(decal);
    match.run(3);
    EXPECT_FALSE(guest.registry.valid(decal));
}

TEST(Identity, AClientCannotSpawnOrDespawnReplicatedEntities) {
    Match match;
    const entt::entity crate = match.crate();
    const Guest& guest = match.join();
    EXPECT_TRUE(fails(guest.client.spawn(Kind::crate), Cause::not_permitted, "Crate"));
    guest.client.despawn(guest.copy_of(crate));
    match.run(5);
    EXPECT_TRUE(guest.has(crate));
}

TEST(Identity, AnExistingEntityIsReplicatedByMarkingIt) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity entity = match.registry.create();
    match.registry.emplace<Health>(entity, 5);
    match.registry.emplace<Trail>(entity);
    match.registry.emplace<Replicated>(entity);
    ASSERT_TRUE(match.catch_up());
    EXPECT_EQ(guest.health(entity), 5);
    EXPECT_EQ(guest.get<Identity>(entity).archetype, no_archetype);
    EXPECT_FALSE(guest.holds<Trail>(entity));

    match.registry.emplace<Shield>(entity);
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(guest.holds<Shield>(entity));
}

TEST(Identity, RemovingTheMarkDespawnsOnlyTheCopies) {
    Match match;
    const entt::entity crate = match.crate();
    const Guest& guest = match.join();
    match.registry.remove<Replicated>(crate);
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(match.registry.valid(crate));
    EXPECT_THAT(guest.events.kinds(), ElementsAre(On::despawned));
}

TEST(Identity, MarkingAgainLeavesOneCopyThatStillUpdates) {
    for (const std::size_t gap : {0U, 1U, 30U}) {
        Match match;
        const entt::entity crate = match.crate(1);
        const NetRef first = match.server.ref(crate);
        const Guest& guest = match.join(typical_link());
        match.registry.remove<Replicated>(crate);
        match.run(gap);
        match.registry.emplace<Replicated>(crate);
        match.run(30);
        match.health(crate) = 2;
        ASSERT_TRUE(match.catch_up());
        EXPECT_EQ(guest.registry.view<Health>().size(), 1U);
        EXPECT_EQ(guest.health(crate), 2);
        EXPECT_EQ(match.server.ref(crate).id, first.id);
        EXPECT_GT(match.server.ref(crate).epoch, first.epoch);
        EXPECT_EQ(match.server.resolve(first), nobody);
        EXPECT_EQ(guest.client.resolve(first), nobody);
        EXPECT_THAT(guest.events.kinds(),
                    ElementsAre(On::despawned, On::spawned, On::component_changed));
    }
}

TEST(Identity, AnEntityDestroyedAndReusedInOneTickIsANewEntity) {
    Match match;
    const entt::entity old = match.crate(1);
    const NetRef old_ref = match.server.ref(old);
    const entt::entity aimer = make(match.server, Kind::crate, Target{old});
    const Guest& guest = match.join();

    match.registry.destroy(old);
    const entt::entity reused = match.registry.create();
    ASSERT_EQ(entt::to_entity(reused), entt::to_entity(old));
    match.registry.emplace<Health>(reused, 2);
    match.registry.emplace<Replicated>(reused);
    ASSERT_TRUE(match.catch_up());

    EXPECT_EQ(match.server.resolve(old_ref), nobody);
    EXPECT_EQ(guest.client.resolve(old_ref), nobody);
    EXPECT_EQ(guest.health(reused), 2);
    EXPECT_EQ(guest.get<Target>(aimer).entity, nobody);
    std::vector<On> kinds = guest.events.kinds();
    std::erase(kinds, On::component_changed);
    EXPECT_THAT(kinds, ElementsAre(On::despawned, On::spawned));
}

} // namespace
} // namespace entangle::test
