// What EnTT's registry runs out of, reuses, and lets a game replace.

#include "support/match.hpp"

namespace entangle::test {
namespace {

using Traits = entt::entt_traits<entt::entity>;

/// For limits that only 32-bit entities bring within reach.
class NarrowIds : public ::testing::Test, public Match {
protected:
    void SetUp() override {
        if (sizeof(entt::entity) > 4) {
            GTEST_SKIP() << "64-bit entities do not run out";
        }
    }

    static void fill(entt::registry& filled, std::size_t room) {
        std::vector<entt::entity> made(std::size_t{Traits::entity_mask} - room -
                                       filled.storage<entt::entity>().free_list());
        filled.create(made.begin(), made.end());
    }

    /// Reuses the slot of an entity that was just destroyed until it has that handle again.
    void bring_back(entt::entity dead, std::size_t reuses_per_tick) {
        std::size_t reuses = 0;
        for (entt::entity made = registry.create(); made != dead; made = registry.create()) {
            ASSERT_EQ(entt::to_entity(made), entt::to_entity(dead));
            registry.destroy(made);
            run(++reuses % reuses_per_tick == 0 ? 1 : 0);
        }
        registry.emplace<Replicated>(dead);
    }
};

TEST_F(NarrowIds, ASpawnBeyondTheLastEntityIsRefusedAndChangesNothing) {
    Match source{{.first_id = NetId{1000}}};
    const std::vector<std::byte> saved = *source.server.export_entities(source.crates(2));
    const entt::entity first = crate(7);
    fill(registry, 1);
    EXPECT_TRUE(fails(server.adopt(saved), Cause::limit_exceeded, "1,048,575"));
    server.spawn_prefab([](Prefab& prefab) {
        prefab.add(Kind::crate);
        prefab.add(Kind::crate);
    });
    run();
    EXPECT_EQ(events.only(On::spawn_failed).error.cause, Cause::limit_exceeded);

    const NetRef last = *server.spawn(Kind::crate);
    EXPECT_TRUE(fails(server.spawn(Kind::crate), Cause::limit_exceeded, "ENTT_ID_TYPE"));
    run();
    EXPECT_NE(server.resolve(last), nobody);
    EXPECT_TRUE(fails(server.spawn_now(Kind::crate), Cause::limit_exceeded, "ENTT_ID_TYPE"));
    EXPECT_EQ(server.entities(Kind::crate).size(), 2U);
    EXPECT_EQ(health(first), 7);

    // The game takes the room of a spawn that is queued.
    registry.destroy(first);
    const NetRef squeezed = *server.spawn(Kind::crate);
    static_cast<void>(registry.create());
    events.clear();
    run();
    EXPECT_EQ(server.resolve(squeezed), nobody);
    EXPECT_EQ(events.only(On::spawn_failed).error.cause, Cause::limit_exceeded);
}

TEST_F(NarrowIds, AClientWithNoRoomForACopyDisconnects) {
    const Guest& guest = join();
    fill(guest.registry, 1);
    crates(2);
    run(10);
    EXPECT_TRUE(guest.events.ended(Cause::limit_exceeded, "ENTT_ID_TYPE"));
    EXPECT_EQ(guest.count(Kind::crate), 1U);
}

TEST_F(NarrowIds, ADeadReferenceNeverNamesAStranger) {
    const Guest& guest = join();
    for (const std::size_t reuses_per_tick : {100U, 100'000U}) {
        const entt::entity dead = crate();
        const entt::entity holder =
            make(server, Kind::crate, Target{dead}, Parent{dead}, Group{dead});
        run(5);
        registry.destroy(dead);
        server.despawn(dead);
        bring_back(dead, reuses_per_tick);
        ASSERT_TRUE(catch_up());
        EXPECT_TRUE(guest.has(dead));
        EXPECT_EQ(guest.get<Target>(holder).entity, nobody);
        EXPECT_EQ(guest.get<Parent>(holder).entity, nobody);
        EXPECT_EQ(registry.get<Group>(holder).leader, nobody);
    }
}

TEST(HeldInput, NeverNamesAStranger) {
    struct Aim {
        entt::entity at = entt::null;
    };
    if (sizeof(entt::entity) > 4) {
        GTEST_SKIP() << "64-bit entities do not run out";
    }
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.input<Aim>(100, "Aim").field("at", &Aim::at);
                })};
    const Guest& guest = match.join();
    const entt::entity pawn = match.pawn(guest);
    const entt::entity target = match.crate();
    ASSERT_TRUE(match.catch_up());
    const entt::entity copy = guest.copy_of(target);
    ASSERT_TRUE(guest.client.set_input(guest.copy_of(pawn), Aim{copy}));
    match.registry.destroy(target);
    ASSERT_TRUE(match.catch_up());
    for (std::size_t reuse = 1; reuse < Traits::version_mask; ++reuse) {
        guest.registry.destroy(guest.registry.create());
    }
    const entt::entity stranger = match.crate();
    ASSERT_TRUE(match.catch_up());
    ASSERT_EQ(guest.copy_of(stranger), copy);
    EXPECT_EQ(match.registry.get<Aim>(pawn).at, nobody);
}

TEST(ReusedEntity, KeepsItsInputsAndViewpointsApart) {
    struct Look {
        int up = 0;
    };
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.input<Look>(100, "Look").field("up", &Look::up);
                })};
    const Guest& guest = match.join();
    match.registry.destroy(match.registry.create());
    const entt::entity pawn = match.pawn(guest);
    ASSERT_EQ(entt::to_version(pawn), 1U);
    guest.drive(pawn, {.run = 1});
    ASSERT_TRUE(guest.client.set_input(guest.copy_of(pawn), Look{5}));

    const Guest& first = match.join();
    const Guest& second = match.join();
    ASSERT_TRUE(match.server.join_room(first.id(), RoomId{1}));
    match.registry.get<Viewpoint>(pawn).client = second.id();
    match.registry.emplace<RoomViewpoint>(pawn, RoomId{1}, 10'000.F);
    match.run(30);
    ASSERT_TRUE((match.registry.all_of<Controls, Look>(pawn)));
    EXPECT_EQ(match.registry.get<Controls>(pawn).run, 1);
    EXPECT_EQ(match.registry.get<Look>(pawn).up, 5);
    EXPECT_TRUE(first.has(pawn) && second.has(pawn));
}

TEST(RegistryDeathTest, ReplacingItOrAStorageInUseNamesTheRule) {
    const auto after = [](const std::function<void(Match&, const Guest&)>& mistake) {
        Match match;
        const Guest& guest = match.join();
        match.pawn(guest);
        mistake(match, guest);
        match.run(2);
    };
    const char* rule = "must keep the registry and the storages";
    EXPECT_DEATH(after([](Match& match, const Guest&) { match.registry = {}; }), rule);
    EXPECT_DEATH(after([](Match&, const Guest& guest) { guest.registry = {}; }), rule);
    EXPECT_DEATH(after([](Match& match, const Guest&) {
                     match.systems = [](Step& step) { step.registry() = {}; };
                 }),
                 rule);
    EXPECT_DEATH(
        after([](Match& match, const Guest&) { match.registry.on_destroy<Health>().disconnect(); }),
        rule);
    EXPECT_DEATH(after([](Match& match, const Guest&) {
                     match.registry = {};
                     match.crate();
                     std::_Exit(0);
                 }),
                 rule);
    EXPECT_DEATH(after([](Match& match, const Guest&) {
                     match.registry = {};
                     static_cast<void>(match.server.set_input(match.registry.create(), Controls{}));
                     std::_Exit(0);
                 }),
                 rule);
#if ENTT_VERSION_MAJOR * 100 + ENTT_VERSION_MINOR >= 314
    EXPECT_DEATH(after([](Match& match, const Guest&) {
                     match.registry.reset(entt::type_hash<Health>::value());
                     // The new storage may well have the old one's address.
                     static_cast<void>(match.registry.storage<Health>());
                 }),
                 rule);
    EXPECT_DEATH(after([](Match& match, const Guest&) {
                     match.registry.reset(entt::type_hash<Rooms>::value());
                 }),
                 rule);
    EXPECT_DEATH(after([](Match&, const Guest& guest) {
                     guest.registry.reset(entt::type_hash<Presented<Position>>::value());
                 }),
                 rule);
    after([](Match& match, const Guest&) {
        match.registry.emplace<Trail>(match.registry.create());
        match.registry.reset(entt::type_hash<Trail>::value());
    });
#endif
    after([](Match& match, const Guest&) { match.registry.clear(); });
}

} // namespace
} // namespace entangle::test
