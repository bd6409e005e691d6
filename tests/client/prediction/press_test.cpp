#include "support/match.hpp"

namespace entangle::test {
namespace {

struct Buttons {
    bool crouch = false;
    bool jump = false;
};

struct Press : ::testing::Test {
    Press() {
        match.systems = [this](Step& step) {
            step.view<Buttons>().each([&](const Buttons& buttons) {
                jumps += buttons.jump ? 1 : 0;
                crouches += buttons.crouch ? 1 : 0;
            });
        };
    }

    void give(Buttons buttons) const {
        guest.client.set_input(guest.copy_of(pawn), buttons).value();
    }

    int jumps = 0;
    int crouches = 0;
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.input<Buttons>(100, "Buttons")
                        .field("crouch", &Buttons::crouch)
                        .press("jump", &Buttons::jump);
                })};
    Guest& guest = match.join(LinkFaults::symmetric(100ms));
    entt::entity pawn = match.pawn(guest);
};

TEST_F(Press, IsSeenByOneTickAtAnyFrameRate) {
    for (const int frames_per_second : {144, 60, 30}) {
        const Duration frame = Duration{1s} / frames_per_second;
        for (int settling = 0; settling < 5 * frames_per_second; ++settling) {
            match.advance(frame);
        }
        jumps = 0;
        for (int count = 0; count < 520; ++count) {
            give({.jump = count < 400 && count % 8 == 0});
            match.advance(frame);
        }
        EXPECT_EQ(jumps, 50) << frames_per_second;
    }
}

TEST_F(Press, IsNotRepeatedWithTheRestOfAnInput) {
    give({.crouch = true, .jump = true});
    match.run();
    guest.uplink().loss = 1;
    match.run(60);
    EXPECT_GT(crouches, 10);
    EXPECT_EQ(jumps, 1);
}

TEST_F(Press, OfABotIsKeptUntilATickTakesIt) {
    const entt::entity bot = match.place(0, Kind::pawn);
    match.server.set_input(bot, Buttons{.jump = true}).value();
    match.server.set_input(bot, Buttons{.crouch = true}).value();
    match.run(5);
    EXPECT_EQ(jumps, 1);
    EXPECT_EQ(crouches, 5);
}

} // namespace
} // namespace entangle::test
