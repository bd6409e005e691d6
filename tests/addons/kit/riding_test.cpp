#include "addons/kit/park.hpp"

namespace entangle::kit {
namespace {

struct Riding : Park {
    Riding() { build_floor(); }

    entt::entity add_deck(const Motion& motion) {
        rules = [this, motion](Step& step) {
            for (auto [deck, each] : step.view<Platform, Motion>().each()) {
                each = step.tick() >= starts ? motion : Motion{};
            }
        };
        return add(platform, Transform{{0, 2, 0}}, Collider{Shape::box({10, 0.5F, 10})});
    }

    void start() {
        starts = harness.server.tick() + 20;
        harness.run(20);
    }

    glm::vec3 offset_on(const Side& side, entt::entity parent, entt::entity child) const {
        const Transform& on = drawn(side, parent);
        return conjugate(on.rotation) * (drawn(side, child).position - on.position);
    }

    Tick starts{1'000'000};
};

TEST_F(Riding, APlatformCarriesCharactersAndBodiesOnEveryScreen) {
    const entt::entity deck = add_deck({{2, 1, 0}, {0, 0.3F, 0}});
    const entt::entity crate = add(body, Transform{{0, 2.75F, 3}});
    const Side& first = join(character, {3, 3.2F, 0});
    const Side& second = join(character, {-3, 3.2F, 0});
    const Side& old = join(player, {0, 3.2F, -3});
    start();
    for (int tick = 0; tick < 120; ++tick) {
        harness.run();
        for (const Side* side : {&first, &second, &old}) {
            ASSERT_LT(distance(offset_on(*side, deck, first.own), {3, 1.15F, 0}), 0.08);
        }
    }
    EXPECT_GT(place(deck).x, 3.9);
    EXPECT_LT(distance(offset_on(old, deck, old.own), {0, 1.15F, -3}), 0.08);
    EXPECT_LT(distance(offset_on(first, deck, crate), {0, 0.75F, 3}), 0.8);
    EXPECT_EQ(first.rollbacks() + second.rollbacks() + old.rollbacks(), 0U);
}

TEST_F(Riding, ACharacterKeepsItsPlaceOnAPlatformThatTurnsByLessThanAStep) {
    const entt::entity deck = add_deck({{}, {0, 0.02F, 0}});
    const entt::entity rider = add(character, Transform{{4, 3.2F, 0}});
    start();
    harness.run(600);
    const glm::vec3 offset =
        conjugate(get<Transform>(deck).rotation) * (place(rider) - place(deck));
    EXPECT_LT(distance(offset, {4, 1.15F, 0}), 0.03);
}

TEST_F(Riding, TheGameCanNudgeACharacterAlongAPlatform) {
    const entt::entity deck = add_deck({});
    const entt::entity rider = add(character, Transform{{0, 3.2F, 0}});
    harness.run(30);
    ASSERT_TRUE(get<Attachment>(rider).parent == deck);
    for (int tick = 0; tick < 100; ++tick) {
        place(rider).x += 0.002F;
        harness.run();
    }
    EXPECT_NEAR(place(rider).x, 0.2, 0.01);
}

TEST_F(Riding, AJumpKeepsThePlatformsVelocity) {
    const entt::entity deck = add_deck({{4, 0, 0}});
    const Side& side = join(character, {0, 3.2F, 0});
    get<Gait>(side.own).air_acceleration = 0;
    start();
    give(side, Controls{.jump = true}, 1);
    give(side, Controls{}, 20);
    EXPECT_FALSE(harness.registry.all_of<Attachment>(side.own));
    harness.run(70);
    EXPECT_NEAR(place(side.own).x, place(deck).x, 0.15);
    EXPECT_TRUE(get<Attachment>(side.own).parent == deck);
    EXPECT_EQ(side.rollbacks(), 0U);
}

TEST_F(Riding, ACarSleepsOnALiftAndRisesWithIt) {
    const entt::entity deck = add_deck({{0, 1, 0}});
    const entt::entity car = add(vehicle, Transform{{0, 3, 0}});
    ASSERT_TRUE(harness.run_until([&] { return get<Rest>(car).is_asleep(); }));
    const float height = place(car).y - place(deck).y;
    start();
    harness.run(120);
    EXPECT_NEAR(place(car).y - place(deck).y, height, 0.03);
}

TEST_F(Riding, APassengerIsInItsSeatOnEveryScreenFromTheFirstFrame) {
    const Side& driver = join(vehicle, {0, 0.7F, 0});
    const Side& passenger = join(character, {3, 0.9F, 0});
    const Side& beside = join(character, {-10, 0.9F, -10});
    const Side& distant = join(character, {60, 0.9F, 0});
    give(driver, Driving{.throttle = 1, .steer = 0.2F}, 30);
    harness.registry.emplace<Seated>(passenger.own, driver.own, std::uint8_t{1});
    int checked = 0;
    for (int tick = 0; tick < 200; ++tick) {
        give(driver, Driving{1, tick / 20 % 2 == 0 ? 1.0F : -0.5F}, 1);
        for (const Side* side : {&driver, &passenger, &beside, &distant}) {
            if (side->player.client.shown<Attachment>(copy_of(*side, passenger.own)) != nullptr) {
                ASSERT_LT(distance(offset_on(*side, driver.own, passenger.own), Vehicle{}.seats[1]),
                          1e-3)
                    << tick;
                ++checked;
            }
        }
    }
    EXPECT_GT(checked, 4 * 190);

    harness.registry.remove<Seated>(passenger.own);
    harness.run(180);
    EXPECT_FALSE(harness.registry.all_of<Attachment>(passenger.own));
    EXPECT_LT(distance(drawn(distant, passenger.own).position, place(passenger.own)), 0.01);
}

TEST_F(Riding, ASeatThatIsNotThereLeavesTheCharacterOnFoot) {
    const entt::entity car = add(vehicle, Transform{{9, 0.7F, 0}});
    const entt::entity walker = add(character, Transform{{0, 3, 0}}, Seated{car, 2});
    harness.run(60);
    EXPECT_LT(distance(place(walker), {0, 0.9F, 0}), 0.01);
    get<Seated>(walker).seat = 0;
    harness.run();
    harness.registry.destroy(car);
    harness.run(60);
    EXPECT_LT(distance(place(walker), {8.55F, 0.9F, 0.3F}), 0.02);
}

TEST_F(Riding, CharactersCollideAndPredictEachOtherButPlayersPass) {
    for (const ArchetypeId kind : {character, player}) {
        const float z = kind == player ? 50 : 0;
        const Side& left = join(kind, {-1.2F, 0.9F, z});
        const Side& right = join(kind, {1.2F, 0.9F, z});
        get<Gait>(right.own).speed = 3;
        give(right, Controls{.move = {-0.25F, 0}}, 30);
        give(left, Controls{.move = {0.125F, 0}}, 20);
        const std::uint64_t before = left.rollbacks();
        harness.run(120);
        EXPECT_EQ(place(right.own).x - place(left.own).x > 0.75F, kind == character);
        EXPECT_EQ(left.rollbacks(), before);
    }
}

TEST_F(Riding, ACarShovesACharacterAsideAndKeepsItsSpeed) {
    const entt::entity walker = add(character, Transform{{0.7F, 0.9F, -12}});
    const Side& driver = join(vehicle, {0, 0.7F, 0});
    give(driver, Driving{.throttle = 1}, 150);
    EXPECT_LT(get<Motion>(driver.own).linear.z, -14);
    EXPECT_GT(distance(place(walker), {0.7F, 0.9F, -12}), 0.3);
}

} // namespace
} // namespace entangle::kit
