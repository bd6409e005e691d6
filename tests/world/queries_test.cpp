// What a game asks of a world: owners, singletons, what to draw, and what has just ended.

#include "support/match.hpp"

#include <unordered_set>

namespace entangle::test {
namespace {

struct Round {
    int number = 0;
};

Schema schema_with_round() {
    return game_schema([](SchemaBuilder& types) {
        types.singleton<Round>(100, "Round").field("number", &Round::number);
    });
}

TEST(Owners, AreFoundFromEitherEnd) {
    Match match;
    const Guest& guest = match.join();
    const Guest& other = match.join();
    EXPECT_EQ(guest.client.find_own<Velocity>(), nobody);
    const entt::entity theirs = match.pawn(other);
    const entt::entity pawn = match.pawn(guest);
    const entt::entity crate = make(match.server, Kind::crate, Owner{guest.id()});
    ASSERT_TRUE(match.catch_up());

    EXPECT_THAT(match.server.owned_by(guest.id()), UnorderedElementsAre(pawn, crate));
    EXPECT_EQ(guest.client.find_own<Velocity>(), guest.copy_of(pawn));
    EXPECT_EQ(other.client.find_own<Velocity>(), other.copy_of(theirs));
    EXPECT_EQ(guest.client.owner_of(guest.copy_of(theirs)), other.id());
    EXPECT_EQ(match.server.owner_of(nobody), ClientId::none);
    EXPECT_TRUE(std::unordered_set{match.server.ref(pawn)}.contains(match.server.ref(pawn)));
}

TEST(Singletons, AreMadeAgainAfterTheRegistryIsCleared) {
    Match match{{}, schema_with_round()};
    const Guest& guest = match.join();
    match.server.singleton<Round>()->number = 3;
    match.run(5);
    match.registry.clear();
    match.systems = [](Step& step) { step.singleton<Round>()->number += 100; };
    match.run();
    match.systems = {};
    match.run(5);
    ASSERT_NE(guest.client.singleton<Round>(), nullptr);
    EXPECT_EQ(guest.client.singleton<Round>()->number, 100);
}

TEST(Singletons, AreThereInTheStepAfterTheyAreDespawned) {
    Match match{{}, schema_with_round()};
    match.run();
    match.server.despawn(match.registry.view<Round>().front());
    const Round* seen = nullptr;
    match.systems = [&](Step& step) { seen = step.singleton<Round>(); };
    match.run();
    EXPECT_NE(seen, nullptr);
}

TEST(Singletons, AnAdoptedOneReplacesTheServersOwn) {
    Match source{{}, schema_with_round()};
    Match destination{{.first_id = NetId{1000}}, schema_with_round()};
    const Guest& guest = destination.join();
    source.run();
    source.server.singleton<Round>()->number = 3;
    const std::array holder{source.registry.view<Round>().front()};
    destination.server.adopt(*source.server.export_entities(holder)).value();
    ASSERT_TRUE(destination.catch_up());
    EXPECT_EQ(destination.server.singleton<Round>()->number, 3);
    EXPECT_EQ(guest.registry.view<Round>().size(), 1U);
}

TEST(Singletons, AreNotConfusedWithOtherHoldersOrTypes) {
    Match match{{.on_warning = {}}, schema_with_round()};
    make(match.server, Kind::crate, Round{3});
    EXPECT_EQ(match.server.singleton<Round>()->number, 0);
    EXPECT_EQ(match.server.singleton<Health>(), nullptr);
}

TEST(Singletons, AreNotHiddenByThePredicate) {
    const auto hide_all = [](ClientId, entt::const_handle) { return false; };
    Match match{{.interest = {.predicate = hide_all}}, schema_with_round()};
    EXPECT_NE(match.join().client.singleton<Round>(), nullptr);
}

TEST(Shown, IsThePresentedValueOfACopyAndTheComponentOfAnythingElse) {
    Match match;
    const Guest& guest = match.join(typical_link());
    match.camera(guest, 0, 1000);
    match.run(120);
    const entt::entity mover = match.place(1);
    match.set_speed(mover, 10);
    ASSERT_TRUE(match.run_until([&] { return guest.has(mover); }));
    const entt::entity copy = guest.copy_of(mover);
    EXPECT_EQ(guest.client.shown<Position>(copy), nullptr) << "the view has not reached its spawn";
    match.run(30);
    EXPECT_EQ(guest.client.shown<Position>(copy)->value.x, guest.shown_x(mover));
    EXPECT_EQ(guest.client.shown<Health>(copy), &guest.get<Health>(mover));
    EXPECT_EQ(match.server.shown<Position>(mover)->value.x, match.x(mover));
    const entt::entity decal = make(guest.client, Kind::decal, Position{{4, 0, 0}});
    EXPECT_EQ(guest.client.shown<Position>(decal)->value.x, 4);
}

TEST(AnEndedEntity, CanBeReadDuringItsEventAndIsGoneAfterTheNextUpdate) {
    Match match;
    Guest& guest = match.join(typical_link());
    match.camera(guest, 0, 10);
    const entt::entity mover = match.place(1);
    match.health(mover) = 8;
    const entt::entity crate = match.crate(9);
    ASSERT_TRUE(match.catch_up());
    const std::array refs{match.server.ref(mover), match.server.ref(crate)};

    std::vector<entt::entity> ended;
    std::vector<std::pair<NetRef, int>> read;
    guest.watch = [&] {
        for (const entt::entity entity : std::exchange(ended, {})) {
            EXPECT_FALSE(guest.registry.valid(entity));
        }
        for (const Event& event : guest.client.events()) {
            if (event.kind == On::despawned || event.kind == On::left_view) {
                const entt::handle copy{guest.registry, ended.emplace_back(event.entity)};
                ASSERT_TRUE(copy.valid() && copy.all_of<Despawning>());
                EXPECT_FALSE(copy.all_of<Presented<Position>>());
                read.emplace_back(copy.get<Identity>().ref, copy.get<Health>().points);
            }
        }
    };
    match.x(mover) = 100;
    match.server.despawn(crate);
    match.run(60);
    EXPECT_THAT(read, UnorderedElementsAre(std::pair{refs[0], 8}, std::pair{refs[1], 9}));
}

TEST(ASecondClient, StartsFromARegistryWithoutTheFirstOnesCopies) {
    MemoryNetwork network;
    entt::registry world;
    entt::registry copies;
    Server server{world, game_schema(), network.server()};
    make(server, Kind::crate);
    copies.emplace<Health>(copies.create());
    Time now{};
    for (int visit = 0; visit < 2; ++visit) {
        const auto end = network.client();
        Client client{copies, game_schema(), *end};
        for (int tick = 0; tick < 20; ++tick) {
            server.update(now += tick_length);
            client.update(now);
        }
        EXPECT_EQ(copies.view<Health>().size(), 2U) << "one copy, and the game's own entity";
    }
}

TEST(Queries, FindWhatAClientOwnsAmongThousandsAfterAPlainWrite) {
    Match match;
    const ClientId client = match.join().id();
    const std::vector<entt::entity> crates = match.crates(2100);
    for (const entt::entity crate : crates) {
        match.registry.emplace<Owner>(crate);
    }
    EXPECT_THAT(match.server.owned_by(client), IsEmpty());
    for (const std::size_t index : {0U, 63U, 1024U, 2099U}) {
        match.registry.get<Owner>(crates[index]).client = client;
    }
    EXPECT_THAT(match.server.owned_by(client),
                ElementsAre(crates[2099], crates[1024], crates[63], crates[0]));
}

} // namespace
} // namespace entangle::test
