#include <entangle/kit.hpp>

#include <gmock/gmock.h>

#include <map>

namespace entangle::kit {
namespace {

/// Bullet alone, with a floor at height 0.
struct Yard {
    explicit Yard(const BulletSettings& settings = {}) : engine{bullet_engine(settings)} {
        engine->add({{registry.create(), Transform{{0, -1, 0}}}, Shape::box({400, 2, 400})});
    }

    entt::entity add(glm::vec3 position, float size, RigidBody body = {}, glm::vec3 speed = {}) {
        const entt::entity entity = registry.create();
        engine->add(
            {{entity, Transform{position}, Motion{speed}}, Shape::box(glm::vec3{size}), body});
        return entity;
    }

    /// Returns how many bodies were awake in the last tick.
    std::size_t run(int seconds, int hertz) {
        std::vector<BodyState> moved;
        for (int tick = 0; tick < seconds * hertz; ++tick) {
            moved.clear();
            engine->step(1.F / static_cast<float>(hertz), moved);
            for (const BodyState& state : moved) {
                states[state.entity] = state;
            }
        }
        return moved.size();
    }

    entt::registry registry;
    std::unique_ptr<Engine> engine;
    std::map<entt::entity, BodyState> states;
};

TEST(Bullet, AStackOfSmallCratesStandsAndFallsAsleepAtAnyTickRate) {
    for (const int hertz : {10, 15, 20, 25, 30, 45, 60, 128}) {
        Yard yard;
        entt::entity top = entt::null;
        for (const float height : {0.125F, 0.375F, 0.625F, 0.875F, 1.125F}) {
            top = yard.add({0, height, 0}, 0.25F);
        }
        EXPECT_EQ(yard.run(10, hertz), 0U) << hertz;
        EXPECT_LT(glm::distance(yard.states[top].transform.position, {0, 1.125F, 0}), 0.03F)
            << hertz;
    }
}

TEST(Bullet, ASlowGlideGoesOn) {
    for (const float speed : {0.7F, 0.2F}) {
        Yard yard;
        const entt::entity puck = yard.add({0, 0.5F, 0}, 1, {.friction = 0}, {speed, 0, 0});
        yard.run(10, 60);
        EXPECT_NEAR(yard.states[puck].transform.position.x, 10 * speed, 0.1F);
    }
}

TEST(Bullet, ABodyThatWasJustStruckIsFoundWhereItIs) {
    Yard yard{{.gravity = {}}};
    const entt::entity ball = yard.add({0, 5, 0}, 0.2F, {.mass = 1});
    yard.add({-2, 5, 0}, 1, {.mass = 500}, {25, 0, 0});
    for (int tick = 0; tick < 12; ++tick) {
        std::vector<BodyState> moved;
        yard.engine->step(1.F / 60, moved);
        for (const BodyState& state : moved) {
            std::vector<entt::entity> found;
            yard.engine->find(state.transform.position, state.transform.position, found);
            EXPECT_THAT(found, ::testing::Contains(state.entity)) << tick;
            yard.states[state.entity] = state;
        }
    }
    EXPECT_GT(yard.states[ball].transform.position.x, 2);
}

TEST(Bullet, TheSleepThresholdsAreSettings) {
    Yard sleepy{{.sleep_speed = 1}};
    sleepy.add({0, 0.5F, 0}, 1, {.friction = 0}, {0.7F, 0, 0});
    EXPECT_EQ(sleepy.run(3, 60), 0U);
    Yard restless{{.sleep_spin = 0}};
    restless.add({0, 0.5F, 0}, 1);
    EXPECT_EQ(restless.run(3, 60), 1U);
}

TEST(Bullet, NamesAReusedEntityWhole) {
    Yard yard;
    yard.registry.destroy(yard.registry.create());
    const entt::entity crate = yard.add({0, 5, 0}, 1);
    std::vector<entt::entity> found;
    yard.engine->find({0, 5, 0}, {0, 5, 0}, found);
    EXPECT_THAT(found, ::testing::ElementsAre(crate));
}

TEST(Bullet, KeepsABodyUprightWhateverOrderGlmIsSetTo) {
    EXPECT_EQ(Transform{}.rotation.w, 1);
    Yard yard;
    const entt::entity crate = yard.add({0, 0.5F, 0}, 1);
    yard.run(1, 60);
    EXPECT_NEAR(yard.states[crate].transform.rotation.w, 1, 0.01F);
}

} // namespace
} // namespace entangle::kit
