#include "support/match.hpp"

#include <glm/gtc/quaternion.hpp>

namespace entangle::test {
namespace {

struct Spot {
    glm::vec3 value{};
    float yaw = 0;
};
struct Joystick {
    float push = 0;
};
struct Springs {
    std::vector<float> lengths;
};

Schema walker_schema(const FieldOption& position, const FieldOption& yaw) {
    return schema_of([&](SchemaBuilder& types) {
        types.component<Spot>(1, "Spot")
            .field("value", &Spot::value, precision(0.01F), position)
            .field("yaw", &Spot::yaw, angle(8), yaw)
            .predicted()
            .interpolated();
        types.input<Joystick>(1, "Joystick")
            .field("push", &Joystick::push, precision(0.01F), range(-1, 1));
        types.archetype(Kind::extra, "Walker").updates<Spot>();
    });
}

/// A player and a bot that walk at 5 m/s times the stick, and a bystander.
struct Walkers {
    explicit Walkers(const Schema& schema)
        : match{{.on_warning = [this](std::string_view text) { warnings.emplace_back(text); }},
                schema} {
        match.systems = guest.player.systems = [](Step& step) {
            step.view<Spot, Joystick>().each([&](Spot& spot, Joystick stick) {
                spot.value.x += stick.push * 5 * step.dt();
                spot.yaw += stick.push * 2 * step.dt();
            });
        };
        match.run(30);
        walk(0, 90);
    }

    void walk(float push, int ticks) {
        for (; ticks > 0; --ticks) {
            guest.client.set_input(guest.copy_of(player), Joystick{push}).value();
            match.server.set_input(bot, Joystick{push}).value();
            match.run();
        }
    }

    [[nodiscard]] const Spot& spot(entt::entity entity) const {
        return match.registry.get<Spot>(entity);
    }

    std::vector<std::string> warnings;
    Match match;
    Guest& guest = match.join(LinkFaults::symmetric(100ms));
    Guest& bystander = match.join();
    entt::entity player = make(match.server, Kind::extra, Owner{guest.id()});
    entt::entity bot = make(match.server, Kind::extra);
};

Schema fine_walkers() {
    return walker_schema(predicted_at(precision(0.0001F)), predicted_at(angle(20)));
}

TEST(Rounding, WithPredictedAtASlowPlayerKeepsPaceWithABot) {
    for (const float push : {0.05F, 0.07F}) {
        Walkers game{fine_walkers()};
        game.walk(push, 600);
        game.walk(0, 30);
        EXPECT_NEAR(game.spot(game.player).value.x / game.spot(game.bot).value.x, 1, 0.02);
        EXPECT_NEAR(game.spot(game.player).yaw / game.spot(game.bot).yaw, 1, 0.02);
        EXPECT_EQ(game.guest.rollbacks(), 0U);
        EXPECT_THAT(game.warnings, IsEmpty());
        EXPECT_TRUE(game.match.catch_up());
    }
}

TEST(Rounding, OnlyTheOwnerIsSentTheFineValue) {
    Walkers game{fine_walkers()};
    const auto expect_values = [&](const Guest& owner, const Guest& other) {
        game.match.run(30);
        EXPECT_FLOAT_EQ(owner.get<Spot>(game.player).value.x, 1.2345F);
        EXPECT_FLOAT_EQ(owner.client.confirmed<Spot>(owner.copy_of(game.player))->value.x, 1.2345F);
        EXPECT_FLOAT_EQ(other.get<Spot>(game.player).value.x, 1.23F);
    };
    game.match.registry.get<Spot>(game.player).value.x = 1.2345F;
    expect_values(game.guest, game.bystander);
    game.match.registry.get<Owner>(game.player).client = game.bystander.id();
    expect_values(game.bystander, game.guest);
    EXPECT_EQ(game.guest.events.count(On::component_removed), 0U);
    EXPECT_EQ(game.bystander.events.count(On::component_added), 0U);

    game.bystander.client.set_smoothing({.prediction = false});
    game.bystander.events.clear();
    game.match.registry.get<Spot>(game.player).value.x = 2.3456F;
    game.match.run(30);
    EXPECT_FLOAT_EQ(game.bystander.get<Spot>(game.player).value.x, 2.3456F);
    EXPECT_THAT(game.bystander.events.kinds(), ElementsAre(On::component_changed));
}

TEST(Rounding, ThatChangesASpeedIsWarnedOf) {
    for (const float push : {0.05F, 0.07F, 1.0F}) {
        Walkers game{walker_schema(precision(0.01F), angle(16))};
        game.walk(push, 200);
        if (push < 1) {
            EXPECT_THAT(game.warnings, ElementsAre(::testing::AllOf(HasSubstr("Spot.value.x"),
                                                                    HasSubstr("predicted_at"))));
        } else {
            EXPECT_THAT(game.warnings, IsEmpty());
        }
    }
}

TEST(Rounding, PredictedAtIsRefusedWhereItCannotWork) {
    const auto build = [](const auto& describe) {
        SchemaBuilder types;
        describe(types);
        return types.build();
    };
    const auto with = [&](const FieldOption& option) {
        return build([&](SchemaBuilder& types) {
            types.component<Spot>(1, "Spot")
                .field("value", &Spot::value, precision(0.01F), option)
                .predicted();
        });
    };
    EXPECT_TRUE(fails(with(predicted_at(precision(0.1F))), Cause::invalid_schema, "must be finer"));
    EXPECT_TRUE(fails(with(predicted_at(angle(16))), Cause::invalid_schema, "of the kind"));
    EXPECT_NE(with(predicted_at(precision(0.001F)))->hash(),
              with(predicted_at(precision(0.0001F)))->hash());
    EXPECT_TRUE(fails(build([](SchemaBuilder& types) {
                          types.component<Spot>(1, "Spot").field("yaw", &Spot::yaw, angle(8),
                                                                 predicted_at(angle(16)));
                      }),
                      Cause::invalid_schema, "predicted()"));
    EXPECT_TRUE(fails(build([](SchemaBuilder& types) {
                          types.component<Springs>(1, "Springs")
                              .field("lengths", &Springs::lengths, max_size(4), precision(0.1F),
                                     predicted_at(precision(0.01F)))
                              .predicted();
                      }),
                      Cause::invalid_schema, "inside a vector"));
}

/// The warnings of a server whose step does `change` to an owned, predicted component for three
/// seconds.
template <typename Component>
std::vector<std::string> rounding_warnings(std::uint32_t hertz, const Component& start,
                                           const auto& describe, const auto& change) {
    std::vector<std::string> warnings;
    Match match{{.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }},
                schema_of([&](SchemaBuilder& types) {
                    types.tick_rate(hertz);
                    describe(types.component<Component>(1, "Slow").predicted());
                    types.archetype(Kind::extra, "Snail").updates<Component>();
                })};
    make(match.server, Kind::extra, Owner{ClientId{7}}, start);
    match.systems = [&](Step& step) {
        step.view<Component>().each([&](Component& slow) { change(slow, step.dt()); });
    };
    match.run(std::size_t{3} * hertz);
    return warnings;
}

TEST(Rounding, IsWarnedOfInAVectorInARotationAndAtAHighTickRate) {
    struct Turn {
        glm::quat value{1, {0, 0, 0}};
    };
    EXPECT_THAT(rounding_warnings(
                    60, Springs{{0}},
                    [](auto type) {
                        type.field("lengths", &Springs::lengths, max_size(4), precision(0.01F));
                    },
                    [](Springs& springs, float dt) { springs.lengths[0] += 0.25F * dt; }),
                ElementsAre(HasSubstr("Slow.lengths")));
    EXPECT_THAT(rounding_warnings(
                    60, Turn{}, [](auto type) { type.field("value", &Turn::value, rotation(10)); },
                    [](Turn& turn, float dt) {
                        turn.value *= glm::angleAxis(0.06F * dt, glm::vec3{0, 1, 0});
                    }),
                ElementsAre(HasSubstr("Slow.value")));
    EXPECT_THAT(rounding_warnings(
                    1000, Joystick{},
                    [](auto type) { type.field("push", &Joystick::push, precision(0.01F)); },
                    [](Joystick& stick, float dt) { stick.push += 0.35F * dt; }),
                ElementsAre(HasSubstr("Slow.push")));
}

TEST(Rounding, ClampsAPredictedInteger) {
    Match match{{.on_warning = {}}, schema_of([](SchemaBuilder& types) {
                    types.component<Ammo>(1, "Ammo")
                        .field("rounds", &Ammo::rounds, range(0, 10))
                        .predicted();
                    types.archetype(Kind::extra, "Gun").updates<Ammo>();
                })};
    const entt::entity gun = make(match.server, Kind::extra, Owner{ClientId{7}}, Ammo{99});
    match.run();
    EXPECT_EQ(match.registry.get<Ammo>(gun).rounds, 10);
}

TEST(Rounding, TheFinerDigitsGoWithOwnershipThoughPredictionGoesOn) {
    Match match{{.on_warning = {}}, walker_schema(predicted_at(precision(0.0001F)), angle(8))};
    const Guest& guest = match.join(LinkFaults::symmetric(100ms), {.on_warning = {}});
    const entt::entity walker =
        make(match.server, Kind::extra, Owner{guest.id()}, Spot{{1.2345F, 0, 0}});
    match.run(60);
    EXPECT_FLOAT_EQ(guest.get<Spot>(walker).value.x, 1.2345F);
    ASSERT_TRUE(guest.client.predict(guest.copy_of(walker)));
    match.registry.replace<Owner>(walker, ClientId{99});
    match.run(60);
    EXPECT_FLOAT_EQ(guest.get<Spot>(walker).value.x, 1.23F);
}

TEST(Rounding, AnExportKeepsTheFieldsThatAreNotRefined) {
    const Schema schema = walker_schema(predicted_at(precision(0.0001F)), angle(8));
    Match from{{}, schema};
    Match to{{.first_id = NetId{1000}}, schema};
    const std::array exported{make(from.server, Kind::extra, Spot{{1.2345F, 0, 0}, 1})};
    const entt::entity adopted =
        to.server.adopt(from.server.export_entities(exported).value()).value().at(0);
    EXPECT_EQ(to.registry.get<Spot>(adopted).value.x, 1.2345F);
    EXPECT_EQ(to.registry.get<Spot>(adopted).yaw, 1);
}

TEST(Rounding, CoversTheNumbersInsideAVector) {
    Match match{{}, schema_of([](SchemaBuilder& types) {
                    types.component<Springs>(1, "Springs")
                        .field("lengths", &Springs::lengths, max_size(4), precision(0.1F))
                        .predicted();
                    types.archetype(Kind::extra, "Cart").updates<Springs>();
                })};
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    match.systems = guest.player.systems = [](Step& step) {
        step.view<Springs>().each([](Springs& springs) { springs.lengths[0] += 0.137F; });
    };
    make(match.server, Kind::extra, Owner{guest.id()}, Springs{{0}});
    match.run(120);
    EXPECT_EQ(guest.count(Kind::extra), 1U);
    EXPECT_EQ(guest.rollbacks(), 0U);
}

} // namespace
} // namespace entangle::test
