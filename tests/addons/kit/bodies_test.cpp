#include "addons/kit/playground.hpp"

#include <random>

namespace entangle::kit {
namespace {

std::size_t bodies_in(Engine& engine) {
    std::vector<entt::entity> found;
    engine.find(glm::vec3{-1e9F}, glm::vec3{1e9F}, found);
    return found.size();
}

std::size_t solid_entities(const entt::registry& registry) {
    const auto solids = registry.view<Collider, Transform>(entt::exclude<Despawning>);
    return static_cast<std::size_t>(std::distance(solids.begin(), solids.end()));
}

TEST_F(Playground, AfterTenThousandSpawnsAndDespawnsEachLiveEntityHasOneBody) {
    std::mt19937 random{1};
    std::vector<entt::entity> live;
    for (int spawned = 0; spawned < 10'100; ++spawned) {
        const glm::vec3 place{5 + spawned % 20 * 2, 3, spawned / 20 % 20 * 2};
        const NetRef made =
            *harness.server.spawn(spawned % 10 == 0 ? player : prop, Transform{place});
        harness.server.commit_spawns();
        live.push_back(harness.server.resolve(made));
        if (spawned % 25 != 24) {
            continue;
        }
        harness.run();
        ASSERT_EQ(bodies_in(*engine), solid_entities(harness.registry));
        while (live.size() > 100) {
            std::swap(live[random() % live.size()], live.back());
            if (random() % 2 == 0) {
                harness.server.despawn(live.back());
            } else {
                harness.registry.destroy(live.back());
            }
            live.pop_back();
        }
    }
    harness.run(120);
    // The floor and the client's player are the other two.
    EXPECT_EQ(bodies_in(*engine), 102U);
    EXPECT_EQ(bodies_in(*remote_engine), 102U);
}

TEST_F(Playground, SleepingPropsCostNoBytes) {
    const auto bytes_in_a_second = [&] {
        const std::uint64_t before = harness.server.statistics().bytes_sent;
        harness.run(60);
        return harness.server.statistics().bytes_sent - before;
    };
    const std::uint64_t empty = bytes_in_a_second();
    for (int i = 0; i < 50; ++i) {
        add_crate({5 + i % 5 * 2, 2 + i / 25 * 2, i / 5 % 5 * 2});
    }
    EXPECT_GT(bytes_in_a_second(), 2 * empty);
    harness.run(400);
    EXPECT_LE(bytes_in_a_second(), empty);
    EXPECT_TRUE(harness.converge());
    for (const auto [entity, body, motion] : harness.registry.view<RigidBody, Motion>().each()) {
        EXPECT_EQ(motion, Motion{});
    }
}

TEST_F(Playground, ASleepingPropFallsWhenItsSupportGoes) {
    const entt::entity lower = add_crate({5, 0.5F, 0});
    const entt::entity upper = add_crate({5, 1.5F, 0});
    harness.run(300);
    harness.server.despawn(lower);
    harness.run(60);
    EXPECT_NEAR(position_of(upper).y, 0.5, 0.02);
}

TEST_F(Playground, ASleepingPropObeysPushesAndWrites) {
    const entt::entity crate = add_crate({5, 0.5F, 0});
    harness.run(300);
    physics.push(crate, {0, 50, 0}, position_of(crate));
    harness.run(15);
    EXPECT_GT(position_of(crate).y, 1.2);

    harness.run(300);
    harness.registry.get<Motion>(crate).linear.y = 5;
    harness.run(15);
    EXPECT_GT(position_of(crate).y, 1.2);

    harness.run(300);
    harness.registry.get<Transform>(crate).position = {-9, 3, 0};
    harness.run(120);
    EXPECT_LT(distance(position_of(crate), {-9, 0.5F, 0}), 0.05);
}

TEST_F(Playground, APropCanBePushedBeforeItsFirstStep) {
    const entt::entity crate = add_crate({5, 0.5F, 0});
    physics.push(crate, {0, 50, 0}, position_of(crate));
    harness.run(15);
    EXPECT_GT(position_of(crate).y, 1.2);
}

TEST_F(Playground, APushAddsToAMotionThatWasJustWritten) {
    const entt::entity crate = add_crate({5, 50, 0});
    harness.run();
    harness.registry.get<Motion>(crate).linear.x = 1;
    physics.push(crate, {20, 0, 0}, position_of(crate));
    harness.run();
    EXPECT_NEAR(harness.registry.get<Motion>(crate).linear.x, 3, 0.01);
}

TEST_F(Playground, ABodyFollowsChangesToItsShapeAndMass) {
    const entt::entity crate = add_crate({5, 3, 0});
    harness.registry.remove<RigidBody>(crate);
    harness.run(30);
    EXPECT_EQ(position_of(crate).y, 3);
    harness.registry.emplace<RigidBody>(crate);
    harness.run(120);
    EXPECT_NEAR(position_of(crate).y, 0.5, 0.02);
    harness.registry.get<Collider>(crate).shape = Shape::box({1, 0.4F, 1});
    harness.run(120);
    EXPECT_NEAR(position_of(crate).y, 0.2, 0.02);
}

TEST_F(Playground, ANumberThatIsNotFiniteSpoilsNoOtherBody) {
    constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    entt::registry& registry = harness.registry;
    const std::array<std::function<void(entt::entity)>, 5> slips{
        [&](entt::entity crate) { physics.push(crate, {nan, 0, 0}, position_of(crate)); },
        [&](entt::entity crate) { registry.get<Motion>(crate).linear.x = nan; },
        [&](entt::entity crate) { registry.get<Transform>(crate).position.x = nan; },
        [&](entt::entity crate) { registry.get<Transform>(crate).rotation = {0, 0, 0, 0}; },
        [&](entt::entity crate) { registry.get<Collider>(crate).shape.radius = nan; }};
    for (float z = 0; const auto& slip : slips) {
        const entt::entity lower = add_crate({5, 0.5F, z += 3});
        const entt::entity upper = add_crate({5, 1.5F, z});
        harness.run(10);
        slip(upper);
        harness.run(60);
        EXPECT_LT(distance(position_of(lower), {5, 0.5F, z}), 0.05) << z;
        EXPECT_TRUE(physics.cast({{2, 0.5F, z}, {1, 0, 0}, 20})) << z;
        EXPECT_NEAR(feet().y, 0, 0.01) << z;
    }
}

TEST_F(Playground, APropKeepsItsFrictionOnAnotherServer) {
    const entt::entity crate = add_crate({5, 0.5F, 0});
    harness.registry.get<RigidBody>(crate).friction = 0.125F;
    testing::Harness other{kit_schema()};
    const auto adopted = other.server.adopt(*harness.server.export_entities({&crate, 1}));
    EXPECT_EQ(other.registry.get<RigidBody>(adopted->front()).friction, 0.125F);
}

TEST_F(Playground, RemovingTheColliderReleasesTheBody) {
    const entt::entity crate = add_crate({5, 0.5F, 0});
    harness.run();
    ASSERT_EQ(bodies_in(*engine), 3U);
    harness.registry.remove<Collider>(crate);
    EXPECT_EQ(bodies_in(*engine), 2U);
}

TEST_F(Playground, CastsFindTheFirstAcceptedBody) {
    const entt::entity first = add_crate({5, 0.5F, 0});
    const entt::entity second = add_crate({8, 0.5F, 0});
    harness.run();
    const Ray ray{{2, 0.5F, 0}, {1, 0, 0}, 20};
    const auto hit = physics.cast(ray);
    ASSERT_TRUE(hit);
    EXPECT_EQ(hit->entity, first);
    EXPECT_NEAR(hit->distance, 2.5, 0.01);
    EXPECT_NEAR(hit->normal.x, -1, 0.001);
    EXPECT_EQ(physics.cast(ray, [&](entt::entity entity) { return entity != first; })->entity,
              second);
    const auto is_alone = [&](entt::entity entity) {
        return physics.within(position_of(entity), 0.1F).size() == 1;
    };
    EXPECT_EQ(physics.cast(ray, is_alone)->entity, first) << "a filter may ask too";
    EXPECT_EQ(physics.cast({{11, 0.5F, 0}, {-1, 0, 0}, 20}, is_alone)->entity, second);
    EXPECT_FALSE(physics.cast({ray.origin, ray.direction, 2}));
    EXPECT_EQ(physics.within({6.5F, 1.2F, 0}, 1.1F).size(), 2U);
    EXPECT_TRUE(physics.within({6.5F, 1.2F, 0}, 0.9F).empty());
}

TEST(Shapes, RaysAndBallsTouchWhereGeometrySays) {
    const Transform ahead{{0, 0, -10}};
    const auto reach = [&](const Shape& shape, glm::vec3 origin, float radius = 0) {
        return cast(shape, ahead, {origin, {0, 0, -1}, 50, radius}).value_or(Touch{-1}).distance;
    };
    EXPECT_NEAR(reach(Shape::sphere(1), {0.6F, 0, 0}), 9.2, 0.001);
    EXPECT_NEAR(reach(Shape::capsule(1, 6), {0, 2.6F, 0}), 9.2, 0.001);
    EXPECT_NEAR(reach(Shape::box({2, 2, 2}), {0.99F, 0.99F, 0}), 9, 0.001);
    EXPECT_NEAR(reach(Shape::box({2, 2, 2}), {1.6F, 0, 0}, 1), 8.2, 0.001);
    EXPECT_EQ(reach(Shape::box({2, 2, 2}), {1.01F, 0, 0}), -1);
    EXPECT_EQ(reach(Shape::sphere(1), {0, 0, -12}), -1);
    EXPECT_EQ(reach(Shape::sphere(1), {0, 0, -10}), 0);
}

/// The least that an engine can be. It simulates nothing, and finds everything.
class ListEngine final : public Engine {
public:
    void add(const BodyDefinition& definition) override {
        bodies_.push_back(definition.state.entity);
    }
    void remove(entt::entity entity) override { std::erase(bodies_, entity); }
    void place(const BodyState& /*state*/) override {}
    void push(entt::entity /*entity*/, glm::vec3 /*impulse*/, glm::vec3 /*point*/) override {
        ++pushes;
    }
    void step(float /*dt*/, std::vector<BodyState>& /*moved*/) override {}
    void find(glm::vec3 /*low*/, glm::vec3 /*high*/, std::vector<entt::entity>& found) override {
        found.insert(found.end(), bodies_.begin(), bodies_.end());
    }

    int pushes = 0;

private:
    std::vector<entt::entity> bodies_;
};

TEST_F(Playground, AClientOnAnotherEnginePredictsExactly) {
    remote_physics.emplace(remote.registry, std::make_unique<ListEngine>());
    add_slope(1, 20, 8);
    const std::uint64_t before = rollbacks();
    EXPECT_GT(drive({.move = {1, 0.2F}}, 180), 2.5);
    EXPECT_EQ(rollbacks(), before);
}

TEST_F(Playground, AReplayDoesNotShoveAClientsOwnDebrisAgain) {
    auto made = std::make_unique<ListEngine>();
    const int& pushes = made->pushes;
    remote_physics.emplace(remote.registry, std::move(made));
    const entt::handle debris{remote.registry, remote.registry.create()};
    debris.emplace<Transform>(glm::vec3{3, 0.5F, 0});
    debris.emplace<Collider>(Shape::box({4, 1, 4}));
    debris.emplace<RigidBody>();
    debris.emplace<Authority>();
    int replayed = 0;
    remote.systems = [&](Step& step) {
        const int before = pushes;
        remote_physics->step(step);
        replayed += step.replaying() ? pushes - before : 0;
    };
    const std::uint64_t before = rollbacks();
    drive({.move = {1, 0}}, 40);
    ASSERT_GT(rollbacks(), before) << "the server has no such obstacle";
    EXPECT_GT(pushes, 0);
    EXPECT_EQ(replayed, 0);
}

TEST_F(Playground, AListenerMayDestroyBodiesWhileTheyMove) {
    struct Wrecker {
        void hear(entt::registry& registry, entt::entity cause) {
            if (std::ranges::count(victims, cause) == 0) {
                return;
            }
            for (const entt::entity other : std::exchange(victims, {})) {
                if (other != cause) {
                    registry.destroy(other);
                }
            }
        }
        std::vector<entt::entity> victims;
    } wrecker;
    const entt::scoped_connection moved =
        harness.registry.on_update<Transform>().connect<&Wrecker::hear>(wrecker);
    const entt::scoped_connection started =
        harness.registry.on_construct<Motion>().connect<&Wrecker::hear>(wrecker);
    for (const std::size_t ticks_before : {0U, 2U}) {
        std::vector<entt::entity> crates;
        for (const float x : {5.F, 8.F, 11.F, 14.F}) {
            crates.push_back(add_crate({x, 9, 0}));
            harness.registry.remove<Motion>(crates.back());
        }
        harness.run(ticks_before);
        wrecker.victims = crates;
        harness.run(2);
        EXPECT_EQ(std::ranges::count_if(
                      crates, [&](entt::entity crate) { return harness.registry.valid(crate); }),
                  1);
    }
}

} // namespace
} // namespace entangle::kit
