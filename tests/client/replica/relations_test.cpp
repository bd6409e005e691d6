#include "support/match.hpp"

namespace entangle::test {
namespace {

TEST(References, AreTranslatedToTheClientsOwnEntities) {
    Match match;
    const Guest& guest = match.join();
    make(guest.client, Kind::decal);
    const std::vector<entt::entity> crates = match.crates(3);
    for (const entt::entity target : {crates[1], crates[2], nobody, crates[0]}) {
        match.registry.emplace_or_replace<Target>(crates[0], target);
        ASSERT_TRUE(match.catch_up());
        EXPECT_EQ(guest.get<Target>(crates[0]).entity, guest.copy_of(target));
    }
}

TEST(References, AreTranslatedInsideContainers) {
    struct Squad {
        std::vector<entt::entity> members;
        std::optional<entt::entity> chief;
    };
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.component<Squad>(100, "Squad")
                        .field("members", &Squad::members, max_size(4))
                        .field("chief", &Squad::chief);
                    types.archetype(Kind::extra, "Army").updates<Squad>();
                })};
    const entt::entity seen = match.crate();
    const entt::entity hidden = make(match.server, Kind::crate, OwnerOnly{});
    const entt::entity army = make(match.server, Kind::extra, Squad{{hidden, seen}, hidden});
    const Guest& guest = match.join();
    EXPECT_THAT(guest.get<Squad>(army).members, ElementsAre(nobody, guest.copy_of(seen)));

    match.registry.remove<OwnerOnly>(hidden);
    ASSERT_TRUE(match.catch_up());
    ASSERT_TRUE(guest.has(hidden));
    EXPECT_EQ(guest.get<Squad>(army).members.at(0), guest.copy_of(hidden));
    EXPECT_EQ(guest.get<Squad>(army).chief, guest.copy_of(hidden));
}

TEST(References, ReadNullOrWaitWhileTheirEntityIsAway) {
    Match match;
    const entt::entity shy = make(match.server, Kind::crate, OwnerOnly{});
    const entt::entity holder = make(match.server, Kind::crate, Target{shy}, Leash{shy});
    const Guest& guest = match.join(typical_link());
    for (int round = 0; round < 2; ++round) {
        EXPECT_EQ(guest.get<Target>(holder).entity, nobody);
        EXPECT_FALSE(guest.holds<Leash>(holder));

        match.registry.remove<OwnerOnly>(shy);
        ASSERT_TRUE(match.catch_up());
        ASSERT_TRUE(guest.has(shy));
        EXPECT_EQ(guest.get<Target>(holder).entity, guest.copy_of(shy));
        EXPECT_EQ(guest.get<Leash>(holder).entity, guest.copy_of(shy));

        match.registry.emplace<OwnerOnly>(shy);
        ASSERT_TRUE(match.catch_up());
    }
}

TEST(References, InACycleNeverNameTheWrongEntityWhateverArrivesFirst) {
    constexpr int ring = 100;
    Match match{{.budget = 128}};
    Guest& guest = match.join(terrible_link());
    const std::vector<entt::entity> crates = match.crates(ring);
    for (std::size_t at = 0; at < ring; ++at) {
        match.registry.emplace<Target>(crates[at], crates[(at + 37) % ring]);
        match.registry.emplace<Leash>(crates[at], crates[(at + 37) % ring]);
    }
    int unresolved = 0;
    guest.watch = [&] {
        for (const auto [copy, health, target] : guest.registry.view<Health, Target>().each()) {
            const entt::entity next = crates[static_cast<std::size_t>(health.points + 37) % ring];
            ASSERT_EQ(target.entity, guest.copy_of(next));
            ASSERT_EQ(guest.registry.all_of<Leash>(copy), guest.has(next));
            unresolved += target.entity == nobody;
        }
    };
    ASSERT_TRUE(match.catch_up());
    EXPECT_GT(unresolved, 0);
    EXPECT_EQ(guest.registry.view<Leash>().size(), crates.size());
}

TEST(References, AreTranslatedInInputsAndNameOnlyWhatTheClientSees) {
    struct Pick {
        entt::entity entity = entt::null;
    };
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.input<Pick>(100, "Pick").field("entity", &Pick::entity);
                })};
    const Guest& guest = match.join(LinkFaults::symmetric(200ms));
    make(guest.client, Kind::decal);
    const entt::entity crate = match.crate();
    const entt::entity pawn = match.pawn(guest);
    ASSERT_TRUE(guest.client.set_input(guest.copy_of(pawn), Pick{guest.copy_of(crate)}));
    match.run(30);
    EXPECT_EQ(match.registry.get<Pick>(pawn).entity, crate);
    EXPECT_EQ(guest.get<Pick>(pawn).entity, guest.copy_of(crate));

    guest.downlink().loss = 1;
    match.registry.emplace<OwnerOnly>(crate);
    match.run(30);
    EXPECT_EQ(match.registry.get<Pick>(pawn).entity, nobody);
}

TEST(Hierarchy, ChildrenComeAndGoWithTheirParent) {
    Match match;
    const entt::entity parent = match.place(500);
    const entt::entity child = make(match.server, Kind::mover, Parent{parent});
    const entt::entity grandchild = make(match.server, Kind::crate, Parent{child});
    const Guest& guest = match.join();
    const entt::entity camera = match.camera(guest, 0, 10);
    ASSERT_TRUE(match.catch_up());
    EXPECT_THAT(guest.events.kinds(), IsEmpty());

    match.x(camera) = 500;
    ASSERT_TRUE(match.catch_up());
    ASSERT_TRUE(guest.has(parent));
    EXPECT_EQ(guest.get<Parent>(child).entity, guest.copy_of(parent));
    EXPECT_EQ(guest.get<Parent>(grandchild).entity, guest.copy_of(child));

    match.x(camera) = 0;
    ASSERT_TRUE(match.catch_up());
    EXPECT_EQ(guest.events.count(On::left_view), 3U);
}

TEST(Hierarchy, AChildOrMemberFollowsWhomeverItIsGivenTo) {
    Match match;
    const std::array heads{match.crate(), make(match.server, Kind::crate, OwnerOnly{})};
    const entt::entity child = match.place(500);
    const entt::entity member = match.place(500);
    const Guest& guest = match.join();
    for (const entt::entity head : {heads[0], heads[1], heads[0]}) {
        match.registry.emplace_or_replace<Parent>(child, head);
        match.registry.emplace_or_replace<Group>(member, head);
        ASSERT_TRUE(match.catch_up());
        EXPECT_EQ(guest.has(child), head == heads[0]);
        EXPECT_EQ(guest.has(member), head == heads[0]);
    }
}

TEST(Hierarchy, AnOwnerOnlyChildStaysPrivate) {
    Match match;
    const Guest& owner = match.join();
    const Guest& other = match.join();
    const entt::entity parent = match.crate();
    const entt::entity bag =
        make(match.server, Kind::crate, Parent{parent}, Owner{owner.id()}, OwnerOnly{});
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(owner.has(bag) && other.has(parent));
    EXPECT_FALSE(other.has(bag));
}

TEST(Hierarchy, AnOrphanFollowsItsOwnRules) {
    Match match;
    const entt::entity parent = match.place(500);
    const entt::entity child = make(match.server, Kind::crate, Parent{parent});
    const Guest& guest = match.join();
    EXPECT_FALSE(guest.has(child));
    match.server.despawn(parent);
    ASSERT_TRUE(match.catch_up());
    EXPECT_EQ(guest.get<Parent>(child).entity, nobody);
}

TEST(Hierarchy, ACycleOfParentsHangsNothing) {
    Match match;
    const std::vector<entt::entity> crates = match.crates(3);
    match.registry.emplace<Parent>(crates[0], crates[1]);
    match.registry.emplace<Parent>(crates[1], crates[0]);
    match.registry.emplace<Parent>(crates[2], crates[2]);
    match.join();
    EXPECT_TRUE(match.catch_up());
}

/// Spawns and changes a group over a terrible link, and expects it whole in every frame.
void expect_a_whole_group(int size, std::size_t max_datagram, const LinkFaults& link) {
    Match match{{}, game_schema(), max_datagram};
    Guest& guest = match.join(link);
    const std::vector<entt::entity> group = match.crates(size);
    for (const entt::entity member : std::span{group}.subspan(1)) {
        match.registry.emplace<Group>(member, group[0]);
    }
    guest.watch = [&] {
        for (const entt::entity member : group) {
            ASSERT_EQ(guest.health(member), guest.health(group[0]));
        }
    };
    for (int tick = 0; tick < 200; ++tick) {
        for (const entt::entity member : group) {
            match.health(member) = tick * tick * 7919 % 100'003;
        }
        match.run();
    }
    EXPECT_GE(guest.health(group[0]), 0);
    EXPECT_TRUE(match.catch_up());
}

TEST(Groups, AreAppliedInOneTickOrNotAtAll) {
    expect_a_whole_group(8, 1200, terrible_link());
}

TEST(Groups, StayWholeWhenLargerThanADatagram) {
    expect_a_whole_group(100, 128, typical_link());
}

TEST(Groups, LeaveViewReturnAndDespawnInOneTick) {
    constexpr std::size_t members = 30;
    Match match{{.budget = 128}, game_schema(), 128};
    Guest& guest = match.join(terrible_link());
    guest.watch = [&] { ASSERT_THAT(guest.count(Kind::crate), ::testing::AnyOf(0U, members)); };
    for (int round = 0; round < 5; ++round) {
        const std::vector<entt::entity> group = match.crates(members);
        match.registry.insert<Group>(group.begin() + 1, group.end(), {group[0]});
        ASSERT_TRUE(match.catch_up(3000));
        match.registry.emplace<OwnerOnly>(group[0]);
        ASSERT_TRUE(match.catch_up(3000));
        match.registry.remove<OwnerOnly>(group[0]);
        ASSERT_TRUE(match.catch_up(3000));
        match.registry.destroy(group.begin(), group.end());
        ASSERT_TRUE(match.catch_up(3000));
    }
}

} // namespace
} // namespace entangle::test
