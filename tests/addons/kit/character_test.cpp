#include "addons/kit/playground.hpp"

#include <random>

namespace entangle::kit {
namespace {

constexpr Controls run_east{.move = {1, 0}};

/// In every one of these, the client must have predicted the server exactly.
class StaticGround : public Playground {
protected:
    void SetUp() override {
        Playground::SetUp();
        rollbacks_at_start_ = rollbacks();
    }
    void TearDown() override {
        drive({}, 30);
        EXPECT_EQ(rollbacks(), rollbacks_at_start_);
    }

private:
    std::uint64_t rollbacks_at_start_ = 0;
};

TEST_F(StaticGround, RunsAtItsSpeedAndNoFasterDiagonally) {
    drive({.move = {1, 1}}, 60);
    const glm::vec3 before = feet();
    drive({.move = {1, 1}}, 60);
    EXPECT_NEAR(distance(before, feet()), Gait{}.speed, 0.1);
    EXPECT_NEAR(feet().y, 0, 0.003);
}

TEST_F(StaticGround, JumpsAndLands) {
    drive({.jump = true}, 2);
    const Gait gait;
    EXPECT_NEAR(drive({}, 90), gait.jump_speed * gait.jump_speed / (2 * gait.gravity), 0.1);
    EXPECT_NEAR(feet().y, 0, 0.003);
    EXPECT_TRUE(on_server<Character>().grounded);
}

TEST_F(StaticGround, ClimbsARampStandsStillOnItAndKeepsItsFeetGoingDown) {
    add_slope(1, 30, 20);
    drive(run_east, 90);
    drive({}, 30);
    const glm::vec3 stopped = feet();
    EXPECT_GT(stopped.y, 5);
    EXPECT_NEAR(stopped.y, (stopped.x - 1) * std::tan(glm::radians(30.0F)), 0.01);
    drive({}, 60);
    EXPECT_EQ(feet(), stopped);
    for (int i = 0; i < 120; ++i) {
        drive({.move = {-1, 0}}, 1);
        ASSERT_TRUE(on_server<Character>().grounded);
    }
    EXPECT_NEAR(feet().y, 0, 0.003);
}

TEST_F(StaticGround, CannotClimbASteepSlope) {
    add_slope(2, 55, 20);
    EXPECT_LT(drive(run_east, 180), 0.4);
    EXPECT_LT(drive({.move = {1, 0}, .jump = true}, 300), 3);
}

TEST_F(StaticGround, WalksUpStairs) {
    for (float step = 1; step <= 8; ++step) {
        add_block({1 + step / 2 + 10, 0.15F * step, 0}, {20, 0.3F * step, 4});
    }
    drive(run_east, 90);
    EXPECT_NEAR(feet().y, 2.4, 0.003);
}

TEST_F(StaticGround, ALedgeAboveTheStepHeightNeedsAJump) {
    add_block({12, 0.25F, 0}, {20, 0.5F, 4});
    EXPECT_LT(drive(run_east, 90), 0.003);
    drive({.move = {1, 0}, .jump = true}, 2);
    drive(run_east, 70);
    EXPECT_NEAR(feet().y, 0.5, 0.003);
}

TEST_F(StaticGround, SlidesAlongAWall) {
    add_block({2.5F, 2, 0}, {1, 4, 60});
    drive({.move = {1, 1}}, 120);
    EXPECT_NEAR(feet().x, 1.6, 0.003);
    EXPECT_GT(feet().z, 7);
}

TEST_F(StaticGround, ACeilingEndsAJump) {
    add_block({0, 2.8F, 0}, {4, 1, 4});
    EXPECT_NEAR(drive({.jump = true}, 60), 0.5, 0.01);
}

TEST_F(StaticGround, AMinuteOfRandomPlayAmongTiltedBlocks) {
    std::mt19937 random{5};
    const auto any = [&] { return static_cast<float>(random() % 2001) / 1000 - 1; };
    for (int i = 0; i < 120; ++i) {
        const glm::vec3 centre{any() * 14, 0, any() * 14};
        const glm::vec3 size{3, 1.2F + any(), 2};
        const glm::quat turn{glm::vec3{any() / 2, any() * 3, any() / 2}};
        if (length(centre) > 3) {
            add_block(centre, size, turn);
        }
    }
    float highest = 0;
    for (int i = 0; i < 240; ++i) {
        const glm::vec2 homeward = -glm::vec2{feet().x, feet().z} / 20.0F;
        const glm::vec2 move = clamp(glm::vec2{any(), any()} + homeward, -1.0F, 1.0F);
        highest = std::max(highest, drive({move, any() * 3, any() > 0.4F}, 15));
        ASSERT_GT(feet().y, -0.3);
    }
    EXPECT_GT(highest, 2) << "it never got on top of a block";
}

TEST_F(Playground, NoWallIsTooThinForAFastCharacter) {
    add_block({5, 5, 0}, {0.02F, 10, 10});
    on_server<Motion>().linear = {200, 3, 0};
    drive({}, 30);
    EXPECT_NEAR(feet().x, 4.59, 0.01);
}

TEST_F(Playground, ACharacterWithNoHealthIgnoresItsControls) {
    on_server<Health>().points = 0;
    drive({.move = {1, 0}, .jump = true}, 60);
    EXPECT_NEAR(length(feet()), 0, 0.003);
}

TEST_F(Playground, StandsOnACrate) {
    const entt::entity crate = add_crate({5, 0.5F, 0});
    on_server<Transform>().position = {5, 4, 0};
    drive({}, 240);
    EXPECT_NEAR(feet().y, 1, 0.02);
    EXPECT_NEAR(position_of(crate).x, 5, 0.05);
}

TEST_F(Playground, ACrateSleepsUnderACharacterThatOnlyLooksAround) {
    // Its top is between two of the heights that a position is rounded to.
    const NetRef crate =
        *harness.server.spawn(prop, Transform{{5, 0.6F, 0}}, Collider{Shape::box({2, 1.001F, 2})});
    on_server<Transform>().position = {5, 4, 0};
    drive({}, 60);
    for (int i = 0; i < 30; ++i) {
        drive({.yaw = static_cast<float>(i) / 10}, 10);
    }
    ASSERT_NEAR(feet().y, 1, 0.02);
    EXPECT_EQ(harness.registry.get<Motion>(harness.server.resolve(crate)), Motion{});
}

TEST_F(Playground, CratesSleepUnderCharactersThatNoClientOwns) {
    for (int i = 0; i < 10; ++i) {
        const glm::vec3 place{5 + 3 * i, 0.6F, 0};
        add_crate(place);
        ASSERT_TRUE(harness.server.spawn(
            player, Transform{place + glm::vec3{0.03F * static_cast<float>(i), 2, 0}}));
    }
    drive({}, 400);
    for (const auto [entity, body, motion] : harness.registry.view<RigidBody, Motion>().each()) {
        EXPECT_EQ(motion, Motion{});
    }
}

TEST_F(Playground, PushingACrateCorrectsSmoothly) {
    const entt::entity crate = add_crate({3, 0.5F, 0});
    drive({}, 30);
    const std::uint64_t before = rollbacks();
    const entt::entity self = remote.client.resolve(ref);
    const auto shown = [&] {
        return remote.registry.get<Presented<Transform>>(self).value.position;
    };
    float longest = 0;
    float furthest_back = 0;
    for (int i = 0; i < 180; ++i) {
        const glm::vec3 from = shown();
        drive(i < 120 ? run_east : Controls{}, 1);
        longest = std::max(longest, distance(from, shown()));
        furthest_back = std::max(furthest_back, from.x - shown().x);
    }
    RecordProperty("longest_frame_mm", static_cast<int>(longest * 1000));
    RecordProperty("furthest_back_mm", static_cast<int>(furthest_back * 1000));
    EXPECT_GT(position_of(crate).x, 7);
    EXPECT_GT(rollbacks(), before);
    EXPECT_LT(longest, 1.1F * Gait{}.speed / 60) << "a frame moved further than running does";
    EXPECT_LT(furthest_back, 0.01F);
    EXPECT_LT(distance(shown(), on_server<Transform>().position), 0.005F);
}

} // namespace
} // namespace entangle::kit
