// Mistakes that compile, and would otherwise fail in silence.

#include "support/match.hpp"

namespace entangle::test {
namespace {

struct Mistake : ::testing::Test {
    explicit Mistake(const Schema& schema = game_schema()) : match{{.on_warning = note}, schema} {}

    std::vector<std::string> warnings;
    OnWarning note = [this](std::string_view text) { warnings.emplace_back(text); };
    Match match;
    Guest& guest = match.join(typical_link(), {.on_warning = note});
};

TEST_F(Mistake, NoneIsReportedOfARightGame) {
    const entt::entity pawn = match.pawn(guest);
    const entt::entity mover = match.place(5);
    guest.drive(pawn, {.run = 1, .fire = 1});
    match.run(20);
    match.server.despawn(mover);
    match.run(300);
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Mistake, NoneIsReportedWhenAPredictedSpawnExpires) {
    const entt::entity pawn = match.pawn(guest);
    const Tick due = match.server.tick() + 30;
    match.systems = guest.player.systems = [&](Step& step) {
        if (step.tick() == due) {
            const entt::entity source = step.server() != nullptr ? pawn : guest.copy_of(pawn);
            step.spawn_for(source, Kind::rocket, Expiry{due + 20}).value();
        }
    };
    match.run(120);
    EXPECT_EQ(guest.events.count(On::spawn_confirmed), 1U);
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Mistake, AComponentThatTheArchetypeDoesNotList) {
    make(match.server, Kind::crate, Velocity{});
    match.registry.emplace<Velocity>(match.crate());
    const entt::entity later = match.crate();
    match.run();
    match.registry.emplace<Position>(later);
    match.run();
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("Crate does not list Velocity"),
                                      HasSubstr("Crate does not list Position")));
}

struct LocalHealth : Mistake {
    LocalHealth()
        : Mistake{schema_of([](SchemaBuilder& types) {
              types.component<Health>(1, "Health").field("points", &Health::points);
              types.archetype(Kind::crate, "Crate").keeps_local<Health>();
          })} {}
};

TEST_F(LocalHealth, IsNeitherSentNorReported) {
    const entt::entity crate = match.crate(5);
    match.run(30);
    EXPECT_TRUE(guest.has(crate));
    EXPECT_FALSE(guest.holds<Health>(crate));
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(LocalHealth, AViewpointWithNoPositionInTheSchemaIsReported) {
    match.camera(guest, 0, 10);
    match.run();
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("hides nothing")));
}

TEST_F(Mistake, PositionsWithNoViewpoint) {
    match.place(0);
    match.run(120);
    EXPECT_THAT(warnings, IsEmpty());
    match.run(120);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("no client has a Viewpoint")));
}

TEST_F(Mistake, AClientsStepChangingWhatIsNotPredictedIsUndone) {
    const entt::entity pawn = match.pawn(guest);
    match.health(pawn) = 100;
    match.run(30);
    guest.player.systems = [](Step& step) {
        step.view<Health>().each([](Health& health) { health.points -= 10; });
    };
    match.run(10);
    EXPECT_EQ(guest.health(pawn), 100);

    guest.player.systems = [](Step& step) { step.registry().clear<Health>(); };
    match.run(10);
    EXPECT_EQ(guest.health(pawn), 100);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("step changed Health")));
}

TEST_F(Mistake, AClientsStepLoopingOverTheWholeRegistry) {
    match.camera(guest, 0, 10);
    match.place(0);
    guest.player.systems = [](Step& step) {
        step.registry().view<Position>().each([](Position& place) { place.value.x += 1; });
    };
    match.run(60);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("loop over Step::view")));
}

TEST_F(Mistake, AChildWithNoPositionOutlivingItsParent) {
    const entt::entity tank = match.place(0);
    make(match.server, Kind::crate, Parent{tank});
    match.run(5);
    match.server.despawn(tank);
    match.run(5);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("Crate has outlived its Parent")));
}

TEST_F(Mistake, DrivingAPredictedEntityWithNoSystems) {
    const entt::entity pawn = match.pawn(guest);
    guest.player.systems = {};
    guest.drive(pawn, {.run = 1});
    match.run(5);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("no systems")));
}

TEST_F(Mistake, MarkingOnAClient) {
    guest.registry.emplace<Replicated>(guest.registry.create());
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("spawn_for")));
}

TEST_F(Mistake, EndingACopyOnAClient) {
    const entt::entity crate = match.crate();
    match.run(30);
    guest.client.despawn(guest.copy_of(crate));
    match.run(10);
    EXPECT_TRUE(guest.has(crate));
    guest.registry.destroy(guest.copy_of(crate));
    match.run(10);
    EXPECT_THAT(warnings,
                ElementsAre(HasSubstr("cannot despawn"), HasSubstr("has destroyed a copy")));
}

TEST_F(Mistake, OneRegistryForBothSides) {
    MemoryNetwork network;
    const auto end = network.client();
    const Client host{match.registry, game_schema(), *end, {.on_warning = note}};
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("needs its own")));
}

} // namespace
} // namespace entangle::test
