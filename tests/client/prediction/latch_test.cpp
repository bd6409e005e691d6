#include "support/match.hpp"

#include <random>

namespace entangle::test {
namespace {

struct Aiming {
    std::uint32_t aim = 0;
    std::uint32_t unlatched = 0;
    bool fire = false;
    bool mark = false;
};

struct Latch : ::testing::Test {
    Latch() {
        match.systems = [this](Step& step) {
            for (const auto [shooter, input] : step.view<Aiming>().each()) {
                applied.push_back(input);
                if (input.fire) {
                    seen.push_back(step.as_seen_by<Position>(shooter, mover)->value.x);
                }
            }
            play(step);
        };
        guest.player.frame_length = [] { return Duration{1s} / 240; };
        match.set_speed(mover, 30);
        match.run(180);
    }

    void give(const Aiming& input) const {
        guest.client.set_input(guest.copy_of(pawn), input).value();
    }
    [[nodiscard]] std::vector<std::uint32_t> aims_of(bool Aiming::* key) const {
        std::vector<std::uint32_t> aims;
        for (const Aiming& input : applied) {
            if (input.*key) {
                aims.push_back(input.aim);
            }
        }
        return aims;
    }

    std::vector<Aiming> applied;
    std::vector<float> seen;
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.input<Aiming>(100, "Aiming")
                        .field("aim", &Aiming::aim)
                        .field("unlatched", &Aiming::unlatched)
                        .press("fire", &Aiming::fire)
                        .latching(&Aiming::aim)
                        .press("mark", &Aiming::mark)
                        .latching(&Aiming::aim);
                })};
    Guest& guest = match.join(LinkFaults::symmetric(100ms, 0.01));
    entt::entity pawn = match.pawn(guest);
    entt::entity mover = match.place(0);
};

TEST_F(Latch, AThousandPressesAt240FramesKeepTheirAimAndTheirView) {
    std::vector<std::uint32_t> aims;
    std::vector<float> drawn;
    std::mt19937 random{3};
    guest.watch = [&, frame = 0U, next = 1U]() mutable {
        const bool fires = ++frame == next && aims.size() < 1000;
        give({.aim = frame, .fire = fires});
        if (fires) {
            next += 2 + static_cast<unsigned>(random() % 14);
            aims.push_back(frame);
            drawn.push_back(*guest.shown_x(mover));
        }
    };
    match.run(2400);
    ASSERT_EQ(aims.size(), 1000U);
    EXPECT_EQ(aims_of(&Aiming::fire), aims);
    // The mover goes 12 cm in a frame.
    EXPECT_THAT(seen, ::testing::Pointwise(::testing::FloatNear(0.02F), drawn));
}

TEST_F(Latch, HoldsOnlyItsOwnFieldsAndForOneTick) {
    give({.aim = 1, .unlatched = 1, .fire = true});
    give({.aim = 2, .unlatched = 2, .mark = true});
    give({.aim = 3, .unlatched = 3});
    match.run(30);
    EXPECT_THAT(aims_of(&Aiming::fire), ElementsAre(1));
    EXPECT_THAT(aims_of(&Aiming::mark), ElementsAre(2));
    EXPECT_EQ(applied.front().unlatched, 3U);
    EXPECT_EQ(applied.back().aim, 3U);
}

TEST_F(Latch, ServesTheServersOwnInputToo) {
    ASSERT_TRUE(match.server.set_input(mover, Aiming{.aim = 1, .mark = true}));
    ASSERT_TRUE(match.server.set_input(mover, Aiming{.aim = 2}));
    match.run(2);
    EXPECT_THAT(aims_of(&Aiming::mark), ElementsAre(1));
}

TEST(LatchSchema, TakesAFieldAfterAPress) {
    SchemaBuilder early;
    early.input<Aiming>(1, "Aiming").field("aim", &Aiming::aim).latching(&Aiming::aim);
    EXPECT_TRUE(fails(early.build(), Cause::invalid_schema, "must follow a press"));
    SchemaBuilder unsent;
    unsent.input<Aiming>(1, "Aiming").press("fire", &Aiming::fire).latching(&Aiming::aim);
    EXPECT_TRUE(fails(unsent.build(), Cause::invalid_schema, "Aiming.fire: latching()"));
}

} // namespace
} // namespace entangle::test
