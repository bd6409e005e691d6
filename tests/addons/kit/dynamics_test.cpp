#include "addons/kit/park.hpp"

#include <random>

namespace entangle::kit {
namespace {

struct Dynamics : Park {
    using Park::Park;
    void SetUp() override { build_floor(); }

    std::vector<entt::entity> add_pyramid(glm::vec3 base, int width, float size = 1) {
        std::vector<entt::entity> crates;
        for (int layer = 0; layer < width; ++layer) {
            const int side = width - layer;
            for (int index = 0; index < side * side; ++index) {
                const glm::ivec2 cell{index % side, index / side};
                const glm::vec2 at = (glm::vec2{cell} - static_cast<float>(side - 1) / 2) * 1.06F;
                crates.push_back(add(body,
                                     Transform{base + glm::vec3{at.x, layer + 0.5, at.y} * size},
                                     Collider{Shape::box(glm::vec3{size})}));
            }
        }
        return crates;
    }

    bool all_sleep(std::span<const entt::entity> bodies) {
        return std::ranges::all_of(bodies,
                                   [&](entt::entity each) { return get<Rest>(each).is_asleep(); });
    }

    std::uint64_t bytes_over(const Side& side, std::size_t ticks) {
        const auto sent = [&] {
            return harness.server.statistics(side.player.client.id())->connection.bytes_sent;
        };
        const std::uint64_t before = sent();
        harness.run(ticks);
        return sent() - before;
    }
};

TEST_F(Park, AVehicleOnEightyThousandTrianglesNeverRollsBack) {
    build({}, swelling_mesh(200));
    const Side& side = join(vehicle, {0, 2, 0});
    std::mt19937 random{1};
    float fastest = 0;
    for (int leg = 0; leg < 40; ++leg) {
        give(side, Driving{1, std::uniform_real_distribution{-0.2F, 1.0F}(random), leg % 9 == 8},
             30);
        fastest = std::max(fastest, length(get<Motion>(side.own).linear));
    }
    EXPECT_GT(fastest, 12);
    EXPECT_EQ(side.rollbacks(), 0U);
}

TEST_F(Dynamics, AVehicleAnswersInOneTickSteersBrakesAndSleeps) {
    const Side& side = join(vehicle, {0, 0.7F, 0});
    harness.run(60);
    ASSERT_TRUE(get<Rest>(side.own).is_asleep());
    give(side, Driving{.throttle = 1}, 2);
    EXPECT_LT(drawn(side, side.own).position.z, 0);
    harness.run(120);
    EXPECT_NEAR(place(side.own).x, 0, 0.05);
    EXPECT_NEAR(get<Motion>(side.own).linear.z, -13, 1);
    give(side, Driving{.throttle = 1, .steer = 1}, 60);
    EXPECT_LT(place(side.own).x, -2);
    give(side, Driving{.brake = true}, 180);
    EXPECT_TRUE(get<Rest>(side.own).is_asleep());
}

TEST_F(Dynamics, TheThrottleRightsAVehicleOnItsRoof) {
    const entt::entity car = add(vehicle, Transform{{0, 0.3F, 0}, {0, {0, 0, 1}}});
    for (int tick = 0; tick < 180; ++tick) {
        ASSERT_TRUE(harness.server.set_input(car, Driving{.throttle = 0.3F}));
        harness.run();
    }
    EXPECT_GT((get<Transform>(car).rotation * glm::vec3{0, 1, 0}).y, 0.99);
}

TEST_F(Dynamics, APileAtRestSleepsAndSendsNothingThoughItIsPredicted) {
    const Side& side = join(character, {-4, 0.9F, 0});
    side.player.link.faults() = LinkFaults::symmetric(std::chrono::milliseconds{100});
    give(side, Controls{}, 300);
    const std::uint64_t without = bytes_over(side, 300);
    const std::vector<entt::entity> crates = add_pyramid({}, 4);
    harness.run(240);
    EXPECT_TRUE(all_sleep(crates));
    EXPECT_LT(distance(place(crates.back()), {0, 3.5F, 0}), 0.06);
    EXPECT_EQ(side.player.registry.view<Active>().size(), crates.size() + 1);
    EXPECT_LE(bytes_over(side, 300), without + 10);
}

TEST_F(Dynamics, StacksOfAnySizeStandAndSleep) {
    for (const float size : {0.3F, 0.9F, 1.37F}) {
        const std::vector<entt::entity> crates = add_pyramid({30 * size, 0, 12}, 5, size);
        const glm::vec3 top = place(crates.back());
        EXPECT_TRUE(harness.run_until([&] { return all_sleep(crates); }, 60)) << size;
        EXPECT_LT(distance(place(crates.back()), top), 0.005) << size;
    }
}

TEST_F(Dynamics, ACarThatPloughsThroughAPileIsPredictedExactly) {
    const std::vector<entt::entity> crates = add_pyramid({0, 0, -5.5F}, 3);
    add(body, Transform{{0.5F, 0.5F, -3}}, Collider{Shape::sphere(0.5F)}, Material{0.6F});
    const Side& side = join(vehicle, {0, 0.7F, 0});
    const glm::vec3 top = place(crates.back());
    give(side, Driving{.throttle = 1}, 100);
    EXPECT_GT(distance(place(crates.back()), top), 0.3);
    EXPECT_EQ(side.rollbacks(), 0U);
}

TEST_F(Dynamics, ACharacterPushesACrateAtOnceWithNoRollback) {
    const entt::entity crate = add(body, Transform{{1, 0.5F, 0}});
    const Side& side = join(character, {0, 0.9F, 0});
    give(side, Controls{.move = {1, 0}}, 6);
    EXPECT_GT(drawn(side, crate).position.x, 1.05);
    harness.run(90);
    EXPECT_GT(place(crate).x, 4);
    EXPECT_EQ(side.rollbacks(), 0U);
}

TEST_F(Dynamics, ASleeperWakesForAPushAPropAMoveAndTheLossOfItsSupport) {
    const std::array stack{add(body, Transform{{0, 0.5F, 0}}), add(body, Transform{{0, 1.5F, 0}})};
    const auto wakes = [&](const std::function<void()>& cause) {
        const bool has_slept = harness.run_until([&] { return get<Rest>(stack[1]).is_asleep(); });
        cause();
        return has_slept && harness.run_until([&] { return !get<Rest>(stack[1]).is_asleep(); }, 60);
    };
    EXPECT_TRUE(wakes([&] { physics.push(stack[0], {0.3F, 0, 0}, place(stack[0])); }));
    EXPECT_TRUE(
        wakes([&] { add(prop, Transform{{0, 3, 0}}, Collider{Shape::box({0.3F, 0.3F, 0.3F})}); }));
    EXPECT_TRUE(wakes([&] { place(stack[0]).z += 0.1F; }));
    EXPECT_TRUE(wakes([&] { harness.server.despawn(stack[0]); }));
    harness.run(120);
    EXPECT_NEAR(place(stack[1]).y, 0.5, 0.02);
}

TEST_F(Dynamics, ABallBouncesByItsMaterialAndRollsToAStop) {
    const entt::entity ball = add(body, Transform{{0, 5.5F, 0}}, Motion{{2, 0, 0}, {0, 2, 0}},
                                  Collider{Shape::sphere(0.5F)}, Material{.bounce = 0.5F});
    ASSERT_TRUE(harness.run_until([&] { return get<Motion>(ball).linear.y > 0; }));
    EXPECT_NEAR(get<Motion>(ball).linear.y, 5, 0.8);
    EXPECT_TRUE(harness.run_until([&] { return get<Rest>(ball).is_asleep(); }));
}

TEST_F(Dynamics, ALongBeamThatTurnsSlowlyStaysAwake) {
    const entt::entity beam =
        add(body, Transform{{0, 0.25F, 0}}, Motion{{}, {0, 0.48F, 0}},
            Collider{Shape::box({8, 0.5F, 0.5F})}, RigidBody{50, 0}, Material{0, 0});
    harness.run(60);
    EXPECT_GT(get<Motion>(beam).angular.y, 0.3);
}

TEST_F(Dynamics, AFastSmallBallReboundsWhereverTheTickFindsIt) {
    build({{0, 50, 0}}, Collider{Shape::box({2, 40, 40})});
    std::vector<entt::entity> balls;
    balls.reserve(6);
    for (int index = 0; index < 6; ++index) {
        balls.push_back(add(body, Transform{{-4 - index * 0.11, 50, index}}, Motion{{40, 0, 0}},
                            Collider{Shape::sphere(0.11F)}, Material{0.8F, 0}));
    }
    harness.run(20);
    for (const entt::entity ball : balls) {
        EXPECT_NEAR(get<Motion>(ball).linear.x, -32, 1);
    }
}

TEST_F(Dynamics, ACrateFallsWhenTheCharacterUnderItWalksAway) {
    const entt::entity walker = add(character, Transform{{0, 0.9F, 0}});
    const entt::entity crate = add(body, Transform{{0, 2.35F, 0}});
    ASSERT_TRUE(harness.run_until([&] { return get<Rest>(crate).is_asleep(); }));
    ASSERT_GT(place(crate).y, 2);
    ASSERT_TRUE(harness.server.set_input(walker, Controls{.move = {1, 0}}));
    EXPECT_TRUE(harness.run_until([&] { return place(crate).y < 0.6F; }, 120));
}

TEST_F(Dynamics, ACarIsNotStoppedByABallThatTheClientDoesNotPredict) {
    const entt::entity car = add(vehicle, Transform{{0, 0.7F, 0}});
    const entt::entity ball = add(body, Transform{{0, 0.9F, -8}}, Collider{Shape::sphere(0.9F)});
    const Side& side = join(character, {11, 0.9F, -8});
    const entt::registry& registry = side.player.registry;
    for (int tick = 0; tick < 130; ++tick) {
        ASSERT_TRUE(harness.server.set_input(car, Driving{.throttle = 1}));
        harness.run();
        ASSERT_TRUE(registry.all_of<Active>(copy_of(side, car)));
        ASSERT_FALSE(registry.all_of<Active>(copy_of(side, ball)));
        if (tick > 20) {
            ASSERT_LT(registry.get<Motion>(copy_of(side, car)).linear.z, get<Motion>(car).linear.z)
                << tick;
        }
    }
    EXPECT_LT(place(ball).z, -12);
}

TEST_F(Dynamics, ACarIsNotStoppedByWhereAFastLoadWasARoundTripAgo) {
    const Side& side = join(vehicle, {0, 0.7F, 0});
    give(side, Driving{.throttle = 1}, 180);
    // Its centre is too far ahead to be predicted, but its end is within a metre.
    add(body, Transform{place(side.own) + glm::vec3{0, 0, -14}}, Motion{{0, 0, -20}},
        Collider{Shape::box({2, 1.3F, 22})}, RigidBody{5000, 0}, Material{0, 0});
    harness.run(60);
    EXPECT_EQ(side.player.registry.view<Active>().size(), 1U);
    EXPECT_EQ(side.rollbacks(), 0U);
}

TEST_F(Dynamics, AVehicleWithABadNumberGetsAWarningAndHarmsNothing) {
    const entt::entity car = add(vehicle, Transform{{0, 1, 0}}, Vehicle{.stiffness = 1e7F});
    const entt::entity crate = add(body, Transform{{0, 3, 0}});
    add(body, Transform{{0, 5, 0}}, RigidBody{.friction = -5});
    harness.run(120);
    EXPECT_THAT(warnings, ::testing::UnorderedElementsAre(::testing::HasSubstr("has no wheels"),
                                                          ::testing::HasSubstr("has no body")));
    EXPECT_TRUE(all_sleep(std::array{car, crate}));
    EXPECT_LT(place(crate).y, 2);
}

TEST_F(Dynamics, AReplayLeavesAClientsDebrisAlone) {
    const Side& side = join(vehicle, {0, 0.7F, 0});
    entt::registry& registry = side.player.registry;
    const entt::entity debris = registry.create();
    registry.emplace<Transform>(debris, glm::vec3{30, 100, 0});
    registry.emplace<Collider>(debris);
    registry.emplace<RigidBody>(debris);
    registry.emplace<Authority>(debris);
    give(side, Driving{.throttle = 1}, 20);
    place(side.own).x += 1;
    harness.run(40);
    EXPECT_EQ(side.rollbacks(), 1U);
    EXPECT_NEAR(registry.get<Motion>(debris).linear.y, -9.81, 0.2);
}

TEST_F(Dynamics, AReplayFollowsAnObstacleThatTheStepMoves) {
    build({{0, 1, 0}}, Collider{Shape::box({1, 2, 8})});
    rules = [](Step& step) {
        for (auto [entity, pose, collider] : step.registry().view<Transform, Collider>().each()) {
            if (collider.shape.half_extents.z == 4) {
                pose.position.x = static_cast<float>(step.tick()) * 0.5F - 100;
            }
        }
    };
    const Side& side = join(character, {0, 0.9F, 0});
    ASSERT_TRUE(harness.run_until([&] { return place(side.own).x > 1; }));
    place(side.own).z += 0.5F;
    harness.run(40);
    EXPECT_EQ(side.rollbacks(), 1U);
}

TEST_F(Dynamics, AReplayFindsAGateOnlyInTheTicksThatHaveIt) {
    const Side& side = join(character, {0, 0.9F, 0});
    add(body, Transform{{3, 0.5F, 0}});
    const entt::entity gate = side.player.registry.create();
    side.player.registry.emplace<Transform>(gate, glm::vec3{0, 2, 20});
    int replayed = 0;
    side.player.systems = [&, &own = sides.back().physics](Step& step) {
        const bool is_shut = step.tick() % 4 < 2;
        step.registry().remove<Collider>(gate);
        if (is_shut) {
            step.registry().emplace<Collider>(gate);
        }
        own.step(step);
        EXPECT_EQ(own.within({0, 2, 20}, 0.1F).size(), is_shut ? 1U : 0U);
        replayed += step.replaying() ? 1 : 0;
    };
    harness.run(30);
    place(side.own).x -= 1;
    harness.run(30);
    EXPECT_GT(replayed, 4);
}

TEST_F(Dynamics, APauseAndSlowMotionStopAndSlowACarWithNoRollback) {
    const Side& side = join(vehicle, {0, 0.7F, 0});
    give(side, Driving{.throttle = 1, .steer = 0.3F}, 60);
    ASSERT_TRUE(harness.server.set_time_scale(0));
    harness.run(30);
    const Transform paused = get<Transform>(side.own);
    harness.run(30);
    EXPECT_LT(distance(drawn(side, side.own).position, paused.position), 1e-5);
    ASSERT_TRUE(harness.server.set_time_scale(0.25F));
    harness.run(60);
    EXPECT_NEAR(distance(place(side.own), paused.position), 2, 0.5);
    EXPECT_EQ(side.rollbacks(), 0U);
}

struct Pace {
    std::uint32_t tick_rate;
    float time_scale;
};

struct AtAnyPace : Dynamics, ::testing::WithParamInterface<Pace> {
    AtAnyPace() : Dynamics{{}, GetParam().tick_rate} {}
};

TEST_P(AtAnyPace, ACarABallAndAStackComeToRest) {
    const auto [tick_rate, time_scale] = GetParam();
    ASSERT_TRUE(harness.server.set_time_scale(time_scale));
    std::vector<entt::entity> bodies = add_pyramid({-20, 0, 0}, 2);
    bodies.push_back(add(vehicle, Transform{{0, 0.8F, 0}}));
    bodies.push_back(add(body, Transform{{20, 0.5F, 0}}, Collider{Shape::sphere(0.5F)},
                         Motion{{2, 0, 0}, {0, 0, -4}}));
    const auto ticks = static_cast<std::size_t>(10 * static_cast<float>(tick_rate) / time_scale);
    EXPECT_TRUE(harness.run_until([&] { return all_sleep(bodies); }, ticks));
    EXPECT_NEAR(place(bodies.back()).x, 24, 1.5);
}

TEST_P(AtAnyPace, ACarThatTheClientDoesNotPredictCausesNoRollback) {
    const entt::entity car = add(vehicle, Transform{{140, 0.7F, 0}});
    const std::vector<entt::entity> crates = add_pyramid({4, 0, 0}, 2);
    const Side& side = join(character, {0, 0.9F, 0});
    rules = [from = harness.server.tick() + 30](Step& step) {
        for (auto [crate, motion, material] : step.view<Motion, Material>().each()) {
            if (step.tick() > from && step.tick() % 30 == 0) {
                motion = {{0, 3, 0}, {2, 1, 3}};
            }
        }
    };
    const std::uint64_t before = side.rollbacks();
    for (int tick = 0; tick < 200; ++tick) {
        ASSERT_TRUE(harness.server.set_input(car, Driving{1, 1}));
        harness.run();
    }
    EXPECT_TRUE(side.player.registry.all_of<Active>(copy_of(side, crates[0])));
    EXPECT_EQ(side.rollbacks(), before);
}

INSTANTIATE_TEST_SUITE_P(Dynamics, AtAnyPace,
                         ::testing::Values(Pace{20, 1}, Pace{30, 1}, Pace{128, 1},
                                           Pace{60, 0.25F}));

struct Tolerant : Dynamics {
    Tolerant() : Dynamics{Precision{.tolerance = {.position = 0.05F}}} {}
};

TEST_F(Tolerant, ASmallErrorCausesNoRollback) {
    const Side& side = join(vehicle, {0, 0.7F, 0});
    give(side, Driving{.throttle = 1}, 60);
    for (const std::uint64_t rollbacks : {0U, 1U}) {
        place(side.own).x += 0.04F;
        harness.run(30);
        EXPECT_EQ(side.rollbacks(), rollbacks);
    }
}

} // namespace
} // namespace entangle::kit
