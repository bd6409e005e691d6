#include "support/shooter.hpp"

#include <glm/gtc/quaternion.hpp>

namespace entangle::test {
namespace {

struct Attitude {
    glm::quat turn{1, {0, 0, 0}};
};

ClientSettings noting(std::vector<std::string>& warnings) {
    return {.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }};
}

TEST(Undisturbed, ARestingRotationNeitherRollsBackNorChanges) {
    Match match{
        {}, game_schema([](SchemaBuilder& types) {
            types.component<Attitude>(100, "Attitude").field("turn", &Attitude::turn).predicted();
            types.archetype(Kind::extra, "Top").updates<Attitude>();
        })};
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    for (int pitch = 0; pitch < 360; pitch += 15) {
        make(match.server, Kind::extra, Owner{guest.id()},
             Attitude{glm::angleAxis(glm::radians(90.0F), glm::vec3{0, 1, 0}) *
                      glm::angleAxis(glm::radians(static_cast<float>(pitch)), glm::vec3{1, 0, 0})});
    }
    match.run(60);
    EXPECT_EQ(guest.count(Kind::extra), 24U);
    EXPECT_EQ(guest.rollbacks(), 0U);
    EXPECT_EQ(match.server.statistics().changed_entities, 0U);
}

TEST(Undisturbed, ABallIsPredictedWithoutRollbacksUnderATightBudget) {
    Match match{{.budget = 200}};
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    match.pawn(guest);
    const entt::entity ball = match.place(0, Kind::ball);
    match.set_speed(ball, 3.3F);
    for (int count = 0; count < 600; ++count) {
        match.set_speed(match.place(0), static_cast<float>(count % 7 + 1));
    }
    match.run(120);
    ASSERT_TRUE(guest.client.predict(guest.copy_of(ball)));
    match.run(120);
    EXPECT_GT(match.statistics(guest).waiting_entities, 0U);
    EXPECT_EQ(guest.rollbacks(), 0U);
    const auto lead = static_cast<float>(guest.client.tick() - match.server.tick());
    EXPECT_NEAR(guest.get<Position>(ball).value.x, match.x(ball) + lead * 0.055F, 0.06F);
}

TEST(Undisturbed, ABallIsNotTakenToRestWhileItsLargeValueIsOnItsWay) {
    Match match{{.budget = 200}, game_schema([](SchemaBuilder& types) {
                    types.archetype(Kind::extra, "Globe", {.predictable = true})
                        .updates<Position, Velocity, Label>();
                })};
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    match.camera(guest, 0, 100);
    const entt::entity ball = match.place(0, Kind::extra);
    match.set_speed(ball, 3);
    match.run(30);
    ASSERT_TRUE(guest.client.predict(guest.copy_of(ball)));
    match.run(30);
    match.registry.get<Label>(ball).text = noise(30'000);
    match.run(120);
    ASSERT_EQ(match.server.explain(guest.id(), ball)->reason, Reason::in_transfer);
    EXPECT_GT(guest.get<Position>(ball).value.x, match.x(ball));
    match.run(400);
    EXPECT_EQ(guest.get<Label>(ball).text.size(), 30'000U);
    EXPECT_EQ(guest.rollbacks(), 0U);
}

TEST(Undisturbed, AKickThatTheServerNeverSawIsTakenBackEvenPastItsLimit) {
    for (const std::size_t limit : {1U, 0U}) {
        Match match{{.limits = {.max_predicted_entities = limit}}};
        const Guest& guest = match.join(LinkFaults::symmetric(100ms));
        match.camera(guest, 0, 100);
        const entt::entity ball = match.place(0, Kind::ball);
        match.run(300);
        ASSERT_TRUE(guest.client.predict(guest.copy_of(ball)));
        match.run(30);
        guest.get<Velocity>(ball).value.x = 5;
        match.run(30);
        EXPECT_EQ(guest.get<Position>(ball).value.x, 0);
        EXPECT_EQ(match.statistics(guest).inputs.excess, 1 - limit);
    }
}

TEST(Undisturbed, PredictingAnArchetypeThatIsNotPredictableIsWarnedOf) {
    std::vector<std::string> warnings;
    Match match;
    const Guest& guest = match.join({}, noting(warnings));
    match.camera(guest, 0, 100);
    const entt::entity ball = match.place(0, Kind::ball);
    const entt::entity mover = match.place(0);
    match.run(10);
    EXPECT_TRUE(guest.client.predict(guest.copy_of(ball)));
    EXPECT_THAT(warnings, IsEmpty());
    EXPECT_TRUE(guest.client.predict(guest.copy_of(mover)));
    EXPECT_THAT(warnings, ElementsAre(::testing::AllOf(
                              HasSubstr("Mover"), HasSubstr("ArchetypeSettings::predictable"))));
}

TEST(Undisturbed, TheOwnerHearsOfAPredictedComponentAsBystandersDo) {
    Match match;
    Guest& owner = match.join(LinkFaults::symmetric(100ms));
    Guest& bystander = match.join();
    match.camera(bystander, 0, 100);
    const entt::entity pawn = match.pawn(owner);
    owner.events.clear();
    bystander.events.clear();
    match.registry.remove<Velocity>(pawn);
    match.run(30);
    match.set_speed(pawn, 0);
    match.run(30);
    for (const Guest* guest : {&owner, &bystander}) {
        EXPECT_THAT(guest->events.kinds(), ElementsAre(On::component_removed, On::component_added));
        EXPECT_EQ(guest->events.only(On::component_added).type, entt::type_hash<Velocity>::value());
        EXPECT_EQ(guest->events.only(On::component_added).entity, guest->copy_of(pawn));
    }
}

TEST(Undisturbed, StateOfALocalEntityRollsBackThoughItIsYoungerThanTheCorrection) {
    for (const std::size_t age : {30U, 0U}) {
        Match match{{}, game_schema([](SchemaBuilder& types) { types.rolls_back<Trail>(); })};
        const Guest& guest = match.join(LinkFaults::symmetric(150ms));
        const entt::entity pawn = match.pawn(guest);
        const entt::entity dice = guest.registry.create();
        guest.registry.emplace<Trail>(dice);
        const Tick start = guest.client.tick();
        guest.player.systems = [&](Step&) { ++guest.registry.get<Trail>(dice).length; };
        match.run(age);
        match.x(pawn) = 1;
        match.run(30);
        EXPECT_EQ(guest.rollbacks(), 1U);
        EXPECT_EQ(guest.registry.get<Trail>(dice).length, guest.client.tick() - start);
    }
}

TEST(Undisturbed, PredictionCoversATripOfTwoSecondsAndWarnsPastItsLimit) {
    std::vector<std::string> warnings;
    ClientSettings settings = noting(warnings);
    settings.timeout = 20s;
    Shooter game{128, LinkFaults::symmetric(2s), settings, {.timeout = 20s}};
    game.match.run(400);
    const PredictionStatistics before = game.guest.client.statistics().prediction;
    game.give({.run = 1});
    game.match.run(400);
    EXPECT_EQ(game.guest.client.statistics().prediction.resynchronisations,
              before.resynchronisations);
    EXPECT_EQ(game.guest.rollbacks(), before.rollbacks);
    EXPECT_THAT(warnings, IsEmpty());
    game.guest.downlink().delay = 3s;
    game.match.run(600);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("3 seconds")));
}

} // namespace
} // namespace entangle::test
