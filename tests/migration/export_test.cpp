#include "support/match.hpp"

namespace entangle::test {
namespace {

struct Export : ::testing::Test {
    std::vector<std::byte> save(entt::entity entity) const {
        return *source.server.export_entities(std::array{entity});
    }

    Match source;
    Match destination{{.first_id = NetId{1000}}};
};

TEST_F(Export, KeepsTheIdAndExactStateUnderAHigherEpoch) {
    const entt::entity mover =
        make(source.server, Kind::mover, Position{{1.23456F, 0, 0}}, Health{9});
    const NetRef before = source.server.ref(mover);
    const Guest& guest = destination.join();
    destination.camera(guest, 0, 10);

    const entt::entity adopted = destination.server.adopt(save(mover))->at(0);
    const NetRef after = destination.server.ref(adopted);
    EXPECT_EQ(after.id, before.id);
    EXPECT_GT(after.epoch, before.epoch);
    EXPECT_EQ(destination.x(adopted), 1.23456F);
    EXPECT_TRUE(destination.server.entities(Kind::mover).contains(adopted));
    ASSERT_TRUE(destination.catch_up());
    EXPECT_EQ(guest.health(adopted), 9);
    EXPECT_EQ(guest.client.resolve(before), nobody);
}

TEST_F(Export, TakesChildrenAndGroupsWithTheirReferences) {
    const entt::entity outsider = source.crate();
    const entt::entity leader = source.crate();
    const entt::entity member = make(source.server, Kind::crate, Group{leader}, Target{outsider});
    const entt::entity child = make(source.server, Kind::crate, Parent{leader}, Target{member});
    source.registry.emplace<Target>(leader, child);
    destination.crates(3);

    const std::vector<entt::entity> adopted = *destination.server.adopt(save(leader));
    ASSERT_EQ(adopted.size(), 3U);
    const entt::registry& there = destination.registry;
    const entt::entity new_child = there.get<Target>(adopted[0]).entity;
    const entt::entity new_member = there.get<Target>(new_child).entity;
    EXPECT_EQ(there.get<Parent>(new_child).entity, adopted[0]);
    EXPECT_EQ(there.get<Group>(new_member).leader, adopted[0]);
    EXPECT_EQ(there.get<Target>(new_member).entity, nobody);
}

TEST_F(Export, AnyMemberTakesItsWholeGroup) {
    const entt::entity leader = source.crate();
    make(source.server, Kind::crate, Group{leader});
    const entt::entity member = make(source.server, Kind::crate, Group{leader});
    EXPECT_EQ(destination.server.adopt(save(member))->size(), 3U);
}

TEST_F(Export, TakesTheFamilyAsPlainWritesHaveLeftItSinceTheLastCall) {
    const entt::entity one = source.crate();
    const entt::entity other = source.crate();
    const entt::entity doomed = make(source.server, Kind::crate, Parent{one});
    const entt::entity child = make(source.server, Kind::crate, Parent{one});
    const entt::entity member = make(source.server, Kind::crate, Group{one});
    const auto family = [&](entt::entity entity) {
        return *source.server.family(std::array{entity});
    };
    EXPECT_THAT(family(one), UnorderedElementsAre(one, doomed, child, member));

    source.registry.destroy(doomed);
    source.registry.get<Group>(member).leader = other;
    EXPECT_THAT(family(one), UnorderedElementsAre(one, child));
    source.registry.get<Parent>(child).entity = other;
    EXPECT_THAT(family(one), ElementsAre(one));
    EXPECT_THAT(family(other), UnorderedElementsAre(other, child, member));
}

TEST_F(Export, AReferenceToAnEntityThatIsAlreadyThereHolds) {
    const entt::entity abroad = destination.server.adopt(save(source.crate()))->at(0);
    const entt::entity aimer = make(destination.server, Kind::crate, Target{abroad});
    const std::vector<std::byte> saved = *destination.server.export_entities(std::array{aimer});
    destination.registry.destroy(aimer);
    EXPECT_EQ(destination.registry.get<Target>(destination.server.adopt(saved)->at(0)).entity,
              abroad);
}

TEST_F(Export, AnAdoptedIdIsNeverHandedOut) {
    source.crate();
    const entt::entity crate = source.crate();
    Match restarted;
    ASSERT_TRUE(restarted.server.adopt(save(crate)));
    EXPECT_GT(restarted.server.spawn(Kind::crate)->id, source.server.ref(crate).id);
}

TEST_F(Export, AFailedRecipeAdoptsNone) {
    const entt::entity parent = source.place(0);
    make(source.server, Kind::crate, Parent{parent});
    Match fussy{{}, game_schema([](SchemaBuilder& types) {
                    types.recipe(Kind::crate, [](entt::handle, Role) -> Result<> {
                        return Error{Cause::recipe_failed, "no room"};
                    });
                })};
    EXPECT_TRUE(fails(fussy.server.adopt(save(parent)), Cause::recipe_failed, "no room"));
    EXPECT_TRUE(fussy.registry.view<Identity>().empty());
}

TEST_F(Export, AnEntityThatComesBackSupersedesItsOldLife) {
    const entt::entity crate = source.crate(1);
    const NetRef old = source.server.ref(crate);
    const Guest& guest = source.join();
    const entt::entity abroad = destination.server.adopt(save(crate))->at(0);
    destination.health(abroad) = 2;

    const entt::entity back =
        source.server.adopt(*destination.server.export_entities(std::array{abroad}))->at(0);
    ASSERT_TRUE(source.catch_up());
    EXPECT_EQ(source.server.resolve(old), nobody);
    EXPECT_EQ(source.server.entities(Kind::crate).size(), 1U);
    EXPECT_EQ(guest.count(Kind::crate), 1U);
    EXPECT_EQ(guest.health(back), 2);
}

TEST_F(Export, ASecondAdoptionMakesNoSecondCopy) {
    const std::vector<std::byte> saved = save(source.crate());
    ASSERT_TRUE(destination.server.adopt(saved));
    EXPECT_TRUE(fails(destination.server.adopt(saved), Cause::stale));
    EXPECT_EQ(destination.server.entities(Kind::crate).size(), 1U);
}

TEST_F(Export, ATombstoneStopsALateAdoption) {
    const std::vector<std::byte> saved = save(source.crate());
    destination.server.despawn(destination.server.adopt(saved)->at(0));
    destination.run(60);
    EXPECT_TRUE(fails(destination.server.adopt(saved), Cause::stale));
    EXPECT_TRUE(destination.server.entities(Kind::crate).empty());
}

TEST_F(Export, DamageIsRefusedAndChangesNothing) {
    const entt::entity parent = make(source.server, Kind::crate, Label{"parent"});
    make(source.server, Kind::crate, Parent{parent});
    const std::vector<std::byte> saved = save(parent);
    for (std::size_t at = 0; at < saved.size(); ++at) {
        std::vector<std::byte> flipped = saved;
        flipped[at] ^= std::byte{0x10};
        EXPECT_FALSE(destination.server.adopt(flipped)) << at;
        EXPECT_TRUE(fails(destination.server.adopt(Bytes{saved}.first(at)), Cause::bad_data)) << at;
    }
    EXPECT_TRUE(destination.registry.view<Identity>().empty());
    EXPECT_TRUE(destination.server.adopt(saved));
}

TEST_F(Export, AnotherPatchAdoptsItUnlessSomethingWouldBeLost) {
    Match patched{{.first_id = NetId{1000}}, game_schema([](SchemaBuilder& types) {
                      types.saved<Trail>(100, "Trail").field("length", &Trail::length);
                      types.archetype(Kind::extra, "New");
                  })};
    const entt::entity crate = patched.server.adopt(save(source.crate(7)))->at(0);
    EXPECT_EQ(patched.health(crate), 7);
    patched.registry.emplace<Trail>(crate);
    EXPECT_TRUE(fails(destination.server.adopt(*patched.server.export_entities(std::array{crate})),
                      Cause::schema_mismatch, "Trail"));
}

TEST_F(Export, AnEntityThatIsNotReplicatedIsRefused) {
    EXPECT_TRUE(fails(source.server.export_entities(std::array{source.registry.create()}),
                      Cause::unknown_entity));
}

TEST_F(Export, ItsRulesReplaceThoseThatARecipeAdds) {
    const entt::entity crate = make(source.server, Kind::crate, Rooms{{RoomId{7}}});
    Match homely{{}, game_schema([](SchemaBuilder& types) {
                     types.recipe(Kind::crate, [](entt::handle entity, Role) {
                         entity.emplace_or_replace<Rooms>(std::vector{RoomId{1}});
                         entity.emplace<AlwaysRelevant>();
                     });
                 })};
    const entt::entity adopted = homely.server.adopt(save(crate))->at(0);
    EXPECT_THAT(homely.registry.get<Rooms>(adopted).ids, ElementsAre(RoomId{7}));
    EXPECT_FALSE(homely.registry.all_of<AlwaysRelevant>(adopted));
}

TEST_F(Export, TheGameCanLearnAllThatItTakes) {
    const entt::entity player = source.crate();
    const entt::entity child = make(source.server, Kind::crate, Parent{player});
    const entt::entity mate = make(source.server, Kind::crate, Group{child});
    source.crate();
    const std::vector<entt::entity> family = *source.server.family(std::array{player});
    EXPECT_THAT(family, ElementsAre(player, child, mate));
    const std::vector<entt::entity> adopted = *destination.server.adopt(save(player));
    ASSERT_EQ(adopted.size(), family.size());
    for (std::size_t index = 0; index < family.size(); ++index) {
        EXPECT_EQ(destination.server.ref(adopted[index]).id, source.server.ref(family[index]).id);
    }
    EXPECT_TRUE(fails(source.server.family(std::array{nobody}), Cause::unknown_entity));
}

} // namespace
} // namespace entangle::test
