#include "schema/specimen.hpp"
#include "support/saves.hpp"

namespace entangle::test {
namespace {

/// An export in format version 1, which every later release must adopt whole. Never write it again.
constexpr std::string_view export_1 =
    "454e545801006df3e8e2ec8fe1a26408205fa032c40700000000286bee3f5f8cf903f6ffd5ce865967df471e0200"
    "0000000044ff010000000000e0fb050000000000ee000200000000009200060000000000e0ff01000000000060ff"
    "010000000000e000060000000000e000020000000000c4ff0100000000004000060000000000e0ff010000000000"
    "000006000000000080ff01000000000000010200000000006000020000000000e00002000000000000ff05000000"
    "000000ff05000000000000ff01000000000000ff09003800f8ff6f00e8caf0e8406e020000000000b0ff04ea0f30"
    "70000c00000000000000000000000000000000000000000000000000000000000000000000000000000000000000"
    "000000000000000000000000000080e2ff6028205fa07228205fa092a1807c81ca0e0e13140c07e40b54a421807c"
    "814a0d00000264a000000000c2c0f33f00000000000000c00000000000000840010000c09bc4a07e000000000000"
    "000000000000000000000c05e40b5412023824902f50090e07e40b54049e77a7d81a4a81c9";

/// Two exports in format version 2, as lasting: a hero, and a sword that it names, which came from
/// another server.
constexpr std::string_view hero_2 =
    "454e54580200fe00000000000000ede6a397cefde3f0a2010200a4013c020601000000000101010001054c656173"
    "6806000001000000010c4c656173682e656e7469747901000001000000000100000a010000000000010100010648"
    "65616c746806000001000000010d4865616c74682e706f696e74730000000100010401000080808080f8ffffffff"
    "01ffffffff0f80808080808080f83f80808080808080f83f00010000000001ffffffff0f066d61726b6564010002"
    "00000101000100000196c8afa02501038088fdff9c8db0cbec01011503f5a8c8b4aaf7deb201000100064300f902"
    "150101010002450004010004010080183342b8efe71a3ddc";
constexpr std::string_view sword_2 =
    "454e54580200aa00000000000000ede6a397cefde3f0a2010200703c010a01000000000001010001064865616c74"
    "6806000001000000010d4865616c74682e706f696e74730000000100010401000080808080f8ffffffff01ffffff"
    "ff0f80808080808080f83f80808080808080f83f00010000000001ffffffff0f066d61726b656401000100000100"
    "000180c8afa0250203f5a8c8b4aaf7deb201000001000143be57dbfc3ebee55c";

std::vector<std::byte> from_hex(std::string_view text) {
    std::vector<std::byte> bytes;
    for (std::size_t at = 0; at < text.size(); at += 2) {
        const std::string digits{text.substr(at, 2)};
        bytes.push_back(static_cast<std::byte>(std::stoi(digits, nullptr, 16)));
    }
    return bytes;
}

struct KeptExport : ::testing::Test {
    std::vector<std::byte> bytes = from_hex(export_1);
    Match match{{}, specimen::schema()};
};

TEST_F(KeptExport, IsAdoptedWhole) {
    const Result<std::vector<entt::entity>> adopted = match.server.adopt(bytes);
    ASSERT_TRUE(adopted) << adopted.error().message;
    ASSERT_EQ(adopted->size(), 3U);
    const entt::handle hoard{match.registry, adopted->at(0)};
    const entt::handle runner{match.registry, adopted->at(1)};
    const entt::handle child{match.registry, adopted->at(2)};

    EXPECT_EQ(match.server.ref(hoard), (NetRef{NetId{5'000'000'000}, Epoch{2}}));
    EXPECT_EQ(hoard.get<Identity>().archetype, ArchetypeId{Kind::crate});
    EXPECT_TRUE(hoard.get<specimen::Numbers>() == specimen::numbers(7));
    EXPECT_TRUE(hoard.get<specimen::Parcels>() == specimen::parcels(7, child));
    EXPECT_THAT((std::array{hoard.get<Health>().points, hoard.get<Ammo>().rounds,
                            hoard.get<Bounty>().gold, hoard.get<Skin>().number}),
                ElementsAre(1, 2, 3, 4));
    EXPECT_TRUE(hoard.all_of<Shield>() && !hoard.all_of<Leash>());

    EXPECT_EQ(match.server.ref(runner), (NetRef{NetId{5'000'000'003}, Epoch{3}}));
    EXPECT_EQ(runner.get<Position>().value, glm::vec3(1.23456F, -2, 3));
    EXPECT_EQ(runner.get<Velocity>().value, glm::vec3(0.001F, 0, 0));
    EXPECT_EQ(runner.get<Group>().leader, hoard.entity());

    EXPECT_TRUE(runner.all_of<AlwaysRelevant>());
    EXPECT_EQ(runner.get<Importance>().weight, 2.5F);
    EXPECT_EQ(runner.get<Expiry>().tick, match.server.tick() + 40);
    EXPECT_THAT(hoard.get<Rooms>().ids, ElementsAre(RoomId{7}, RoomId{4'000'000'000}));
    EXPECT_FALSE((hoard.any_of<OwnerOnly, AlwaysRelevant, Importance, Expiry>()));

    EXPECT_TRUE(child.all_of<OwnerOnly>() && !child.all_of<Rooms>());
    EXPECT_EQ(child.get<Identity>().archetype, no_archetype);
    EXPECT_EQ(child.get<Parent>().entity, runner.entity());
    EXPECT_EQ(child.get<Leash>().entity, nobody);
}

TEST_F(KeptExport, InVersion2IsAdoptedWithItsOrigins) {
    const entt::handle hero{match.registry, must(match.server.adopt(from_hex(hero_2))).at(0)};
    const entt::handle sword{match.registry, must(match.server.adopt(from_hex(sword_2))).at(0)};
    EXPECT_EQ(match.server.ref(hero), (NetRef{NetId{5'000'000'011}, Epoch{2}}));
    EXPECT_EQ(match.server.ref(sword), (NetRef{NetId{5'000'000'000}, Epoch{3}}));
    EXPECT_EQ(hero.get<Health>().points, 9);
    EXPECT_EQ(sword.get<Health>().points, 3);
    EXPECT_THAT(hero.get<Rooms>().ids, ElementsAre(RoomId{7}));
    EXPECT_EQ(hero.get<Leash>().entity, sword.entity());
    // The older sample has an entity with the sword's id.
    EXPECT_TRUE(fails(match.server.adopt(bytes), Cause::not_permitted, "5000000000"));
}

TEST(ExportOfVersion1, CountsAsOneRunWithAllOthers) {
    Match yesterday;
    const std::vector<std::byte> later_life =
        *yesterday.server.export_entities(*yesterday.server.adopt(crate_in_version_1(1, 0, 5)));
    Match today;
    const entt::entity earlier_life = today.server.adopt(crate_in_version_1(1, 0, 6))->at(0);
    EXPECT_TRUE(fails(today.server.adopt(crate_in_version_1(1, 0, 7)), Cause::stale));
    EXPECT_EQ(today.health(today.server.adopt(later_life)->at(0)), 5);
    EXPECT_FALSE(today.registry.valid(earlier_life));
}

TEST(ExportOfVersion1, NamesAnEntityOfAnotherInEitherOrder) {
    for (const bool target_is_first : {false, true}) {
        Match match;
        std::array exports{crate_in_version_1(2, 1, 5), crate_in_version_1(1, 0, 6)};
        std::ranges::rotate(exports, exports.begin() + (target_is_first ? 1 : 0));
        ASSERT_TRUE(match.server.adopt(exports[0]) && match.server.adopt(exports[1]));
        const entt::entity holder = match.server.resolve({NetId{2}, Epoch{2}});
        EXPECT_EQ(match.server.ref(match.registry.get<Target>(holder).entity).id, NetId{1});
    }
}

TEST_F(KeptExport, InVersion1NamesWhatAPatchedGameNeeds) {
    Match patched;
    EXPECT_TRUE(fails(patched.server.load(bytes), Cause::schema_mismatch, "upgrade_export"));
}

TEST_F(KeptExport, InALaterVersionIsRefusedByName) {
    bytes.at(4) = std::byte{200};
    EXPECT_TRUE(fails(match.server.adopt(resealed(bytes)), Cause::version_mismatch, "200"));
}

} // namespace
} // namespace entangle::test
