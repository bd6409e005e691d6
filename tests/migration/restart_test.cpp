// Exports whose ids and references meet those of other entities.

#include "support/heap.hpp"
#include "support/match.hpp"
#include "support/stash.hpp"

namespace entangle::test {
namespace {

std::vector<std::byte> save(const Match& match, entt::entity entity) {
    return *match.server.export_entities(std::array{entity});
}

void destroy(entt::registry& registry, entt::entity entity) {
    registry.destroy(entity);
}

/// Two runs of a server, which hand out the same ids.
struct Restart : ::testing::Test {
    Match yesterday;
    Match today;
};

TEST_F(Restart, AnIdThatAnotherEntityHasIsRefused) {
    const std::vector<std::byte> saved = save(yesterday, yesterday.crate(1));
    const entt::entity house = today.crate(2);
    // That the house was saved too makes it no more the player.
    static_cast<void>(save(today, house));
    EXPECT_TRUE(fails(today.server.adopt(saved), Cause::not_permitted, "first_id"));
    ASSERT_TRUE(today.registry.valid(house));
    EXPECT_EQ(today.health(house), 2);
    EXPECT_EQ(today.server.entities(Kind::crate).size(), 1U);
}

TEST_F(Restart, SoIsAnIdThatAQueuedSpawnHas) {
    const std::vector<std::byte> saved = save(yesterday, yesterday.crate());
    const NetRef house = *today.server.spawn(Kind::crate);
    EXPECT_TRUE(fails(today.server.adopt(saved), Cause::not_permitted, "first_id"));
    today.run();
    EXPECT_NE(today.server.resolve(house), nobody);
}

TEST_F(Restart, SoIsOneThatAnEntityOfAThirdRunHas) {
    Match last_week;
    Match abroad{{.first_id = NetId{1000}}};
    const entt::entity travelled = abroad.server.adopt(save(last_week, last_week.crate()))->at(0);
    const entt::entity player = today.server.adopt(save(yesterday, yesterday.crate()))->at(0);
    EXPECT_TRUE(fails(today.server.adopt(save(abroad, travelled)), Cause::not_permitted));
    EXPECT_TRUE(today.registry.valid(player));
}

TEST_F(Restart, ARecipeThatSpawnsGetsNoIdThatIsBeingAdopted) {
    Server* server = nullptr;
    NetRef pet;
    Match spawning{{}, game_schema([&](SchemaBuilder& types) {
                       types.recipe(Kind::crate, [&](entt::handle, Role) -> Result<> {
                           pet = *server->spawn(Kind::mover);
                           return {};
                       });
                   })};
    server = &spawning.server;
    const entt::entity player = server->adopt(save(yesterday, yesterday.crate()))->at(0);
    EXPECT_NE(pet.id, server->ref(player).id);
}

TEST_F(Restart, AReferenceDoesNotNameAStrangerWithItsTargetsId) {
    const entt::entity sword = yesterday.crate();
    const entt::entity player = make(yesterday.server, Kind::crate, Target{sword});
    today.place(0);
    const entt::entity adopted = today.server.adopt(save(yesterday, player))->at(0);
    EXPECT_EQ(today.registry.get<Target>(adopted).entity, nobody);
}

TEST_F(Restart, AReferenceIntoALevelThatIsSpawnedAsBeforeHoldsWithAWarning) {
    std::vector<std::string> warnings;
    Match again{{.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }}};
    const entt::entity player = make(yesterday.server, Kind::crate, Parent{yesterday.place(0)});
    const entt::entity ferry = again.place(0);
    const entt::entity adopted = again.server.adopt(save(yesterday, player))->at(0);
    EXPECT_EQ(again.registry.get<Parent>(adopted).entity, ferry);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("first_id")));
}

TEST_F(Restart, AReferenceThatIsStillOpenOutlastsAnotherExport) {
    const entt::entity sword = yesterday.crate();
    const entt::entity player = make(yesterday.server, Kind::crate, Target{sword});
    const entt::entity halfway = today.server.adopt(save(yesterday, player))->at(0);
    Match tomorrow;
    const entt::entity new_sword = tomorrow.server.adopt(save(yesterday, sword))->at(0);
    const entt::entity new_player = tomorrow.server.adopt(save(today, halfway))->at(0);
    EXPECT_EQ(tomorrow.registry.get<Target>(new_player).entity, new_sword);
}

TEST_F(Restart, AnArrivalThatAListenerDestroysReplacesNothingAndUsesUpNoIds) {
    const entt::entity player = today.crate();
    const std::vector<std::byte> checkpoint = save(today, player);
    yesterday.crates(50);
    const std::vector<std::byte> stranger = save(yesterday, yesterday.crate());
    today.registry.on_construct<Health>().connect<&destroy>();
    EXPECT_TRUE(fails(today.server.adopt(checkpoint), Cause::recipe_failed, "listener"));
    EXPECT_FALSE(today.server.adopt(stranger));
    EXPECT_EQ(today.server.resolve(today.server.ref(player)), player);
    EXPECT_EQ(today.server.spawn(Kind::crate)->id, NetId{2});
}

TEST_F(Restart, AnArrivalThatAListenerDestroysOnceItIsActiveHasArrived) {
    const entt::entity player = today.crate();
    const entt::entity fan = make(today.server, Kind::crate, Target{player});
    const std::vector<std::byte> checkpoint = save(today, player);
    today.registry.on_construct<Active>().connect<&destroy>();
    EXPECT_FALSE(today.registry.valid(today.server.adopt(checkpoint)->at(0)));
    today.run();
    EXPECT_TRUE(std::ranges::equal(today.server.entities(Kind::crate), std::array{fan}));
    EXPECT_EQ(today.server.ref(today.registry.get<Target>(fan).entity), NetRef{});
}

TEST_F(Restart, AListenerMayAdoptTheNextLifeOfAnEntityThatIsDespawning) {
    struct Respawn {
        void adopt() { reborn = server->adopt(checkpoint).value().at(0); }

        Server* server;
        std::vector<std::byte> checkpoint;
        entt::entity reborn = nobody;
    };
    const Guest& guest = today.join();
    // `destroy` goes through the storages newest first, so this one comes after any of adoption's.
    static_cast<void>(today.registry.storage<Trail>());
    const entt::entity player = today.server.adopt(save(yesterday, yesterday.crate(7)))->at(0);
    today.registry.emplace<Trail>(player);
    ASSERT_TRUE(today.catch_up());
    Respawn respawn{&today.server, save(today, player)};
    const entt::scoped_connection connection =
        today.registry.on_destroy<Trail>().connect<&Respawn::adopt>(respawn);
    today.server.despawn(player);
    ASSERT_TRUE(today.catch_up());
    EXPECT_TRUE(std::ranges::equal(today.server.entities(Kind::crate), std::array{respawn.reborn}));
    EXPECT_EQ(guest.registry.get<Health>(guest.copy_of(respawn.reborn)).points, 7);
}

/// A listener calls the server about a singleton, while the library is destroying its entity.
struct EndingSingleton : ::testing::Test {
    EndingSingleton() { match.run(); }

    void hear() {
        if (const auto act = std::exchange(on_destroy, nullptr)) {
            act();
        }
    }
    std::vector<std::byte> save_length(int length) {
        match.server.singleton<Trail>()->length = length;
        return save(match, match.registry.view<Trail>().front());
    }
    void expect_one_of_length(int length) {
        match.run();
        EXPECT_EQ(match.registry.storage<Trail>().size(), 1U);
        EXPECT_EQ(match.server.singleton<Trail>()->length, length);
        for (const auto [id, storage] : match.registry.storage()) {
            EXPECT_TRUE(std::ranges::all_of(
                storage, [&](entt::entity entity) { return match.registry.valid(entity); }));
        }
    }

    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.singleton<Trail>(100, "Trail").field("length", &Trail::length);
                })};
    std::function<void()> on_destroy;
    entt::scoped_connection connection =
        match.registry.on_destroy<Trail>().connect<&EndingSingleton::hear>(*this);
};

TEST_F(EndingSingleton, IsMadeAnewByACommit) {
    match.server.singleton<Trail>()->length = 5;
    on_destroy = [&] { match.server.commit_spawns(); };
    match.server.despawn(match.registry.view<Trail>().front());
    expect_one_of_length(Trail{}.length);
}

TEST_F(EndingSingleton, IsReplacedByAnAdoptionAsItDespawns) {
    on_destroy = [&, saved = save_length(5)] { EXPECT_TRUE(match.server.adopt(saved)); };
    match.server.despawn(match.registry.view<Trail>().front());
    expect_one_of_length(5);
}

TEST_F(EndingSingleton, IsNotRevivedByACommitAsAnAdoptionReplacesIt) {
    const std::vector<std::byte> saved = save_length(5);
    on_destroy = [&] { match.server.commit_spawns(); };
    ASSERT_TRUE(match.server.adopt(saved));
    expect_one_of_length(5);
}

TEST_F(Restart, EntitiesThatWereExportedApartNameEachOtherInAnyOrder) {
    const entt::entity a = yesterday.crate();
    const entt::entity b = make(yesterday.server, Kind::crate, Target{a});
    yesterday.registry.emplace<Target>(a, b);
    const entt::entity new_b = today.server.adopt(save(yesterday, b))->at(0);
    today.run(5);
    const entt::entity new_a = today.server.adopt(save(yesterday, a))->at(0);
    EXPECT_EQ(today.registry.get<Target>(new_a).entity, new_b);
    EXPECT_EQ(today.registry.get<Target>(new_b).entity, new_a);
}

TEST_F(Restart, AReferenceThatTheGameHasSetSinceIsLeftAlone) {
    const entt::entity a = yesterday.crate();
    const entt::entity b = make(yesterday.server, Kind::crate, Target{a});
    const entt::entity new_b = today.server.adopt(save(yesterday, b))->at(0);
    const entt::entity other = today.registry.get<Target>(new_b).entity = today.crate();
    ASSERT_TRUE(today.server.adopt(save(yesterday, a)));
    EXPECT_EQ(today.registry.get<Target>(new_b).entity, other);
}

TEST_F(Restart, WhatNamedAnEarlierLifeNamesTheOneThatReplacesIt) {
    const entt::entity player = today.crate();
    const std::vector<std::byte> checkpoint = save(today, player);
    const entt::entity dog = make(today.server, Kind::crate, Target{player}, Group{player});
    const entt::entity restored = today.server.adopt(checkpoint)->at(0);
    EXPECT_EQ(today.registry.get<Target>(dog).entity, restored);
    EXPECT_EQ(today.registry.get<Group>(dog).leader, restored);
}

TEST(Replacement, IsNamedByAnElementThatWasWrittenSinceTheLastAdoption) {
    Match match{{}, stash_schema()};
    const entt::entity first = match.crate();
    const entt::entity second = match.crate();
    const entt::entity holder = *match.server.spawn_now(depot);
    Stash& stash = match.registry.get<Stash>(holder);
    stash.quests = {{.giver = first}, {}};
    const entt::entity new_first = match.server.adopt(save(match, first))->at(0);
    stash.quests[1].giver = second;
    const entt::entity new_second = match.server.adopt(save(match, second))->at(0);
    EXPECT_EQ(stash.quests[0].giver, new_first);
    EXPECT_EQ(stash.quests[1].giver, new_second);
}

struct Escort {
    std::vector<entt::entity> guards;
    std::vector<std::uint8_t> cargo;
};

struct Escorts : ::testing::Test {
    entt::entity replace(entt::entity entity) {
        return match.server.adopt(save(match, entity))->at(0);
    }

    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.component<Escort>(100, "Escort")
                        .field("guards", &Escort::guards, max_size(2))
                        .field("cargo", &Escort::cargo, max_size(1'000'000));
                    types.archetype(Kind::extra, "Convoy").updates<Escort>();
                })};
    Escort& escort = match.registry.get<Escort>(make(match.server, Kind::extra));
};

TEST_F(Escorts, NameAReplacementEvenBeyondTheBoundOfWhatIsSent) {
    escort.guards.assign(3, nobody);
    for (const entt::entity guard : match.crates(2)) {
        escort.guards[2] = guard;
        const entt::entity replacement = replace(guard);
        EXPECT_EQ(escort.guards[2], replacement);
    }
}

TEST_F(Escorts, HaveNoCopyKeptOfWhatNamesNoEntity) {
    escort.cargo.resize(1'000'000);
    const entt::entity guard = match.crate();
    const std::int64_t before = heap_in_use();
    replace(guard);
    EXPECT_LT(heap_in_use() - before, 500'000);
}

TEST_F(Restart, HundredsOfReferencesWaitForTheirTargetsAtOnce) {
    const std::vector<entt::entity> targets = yesterday.crates(300);
    std::vector<entt::entity> holders;
    for (const entt::entity target : targets) {
        const entt::entity holder = make(yesterday.server, Kind::crate, Target{target});
        holders.push_back(today.server.adopt(save(yesterday, holder))->at(0));
    }
    today.registry.destroy(holders[0]);
    for (std::size_t index = 0; index < targets.size(); ++index) {
        const entt::entity target = today.server.adopt(save(yesterday, targets[index]))->at(0);
        ASSERT_TRUE(index == 0 || today.registry.get<Target>(holders[index]).entity == target);
    }
}

TEST(ExportedValue, ThatDoesNotFitIsRefusedWithItsEntity) {
    struct Level {
        int number = 0;
    };
    Match match{
        {}, game_schema([](SchemaBuilder& types) {
            types.component<Level>(100, "Level").field("number", &Level::number, range(0, 9));
            types.archetype(Kind::extra, "Hero").updates<Level, Position>();
        })};
    const std::array heroes{make(match.server, Kind::extra), make(match.server, Kind::extra)};
    for (const float bad :
         {std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity()}) {
        match.x(heroes[1]) = bad;
        EXPECT_TRUE(fails(match.server.export_entities(heroes), Cause::limit_exceeded,
                          "entity 2 (Hero) cannot be exported: Position.value.x"));
    }
    match.x(heroes[1]) = 0;
    match.registry.get<Level>(heroes[0]).number = 10;
    EXPECT_TRUE(fails(match.server.export_entities(heroes), Cause::limit_exceeded,
                      "entity 1 (Hero) cannot be exported: Level.number"));
}

} // namespace
} // namespace entangle::test
