#include "support/match.hpp"

namespace entangle::test {
namespace {

TEST(Ticks, RunAtAFixedRateWhateverTheFrameRate) {
    for (const Duration frame : {1ms, 7ms, 50ms}) {
        Match match{{.start_tick = Tick{100}},
                    game_schema([](SchemaBuilder& types) { types.tick_rate(30); })};
        Tick last{100};
        match.systems = [&](Step& step) {
            EXPECT_EQ(step.tick() - std::exchange(last, step.tick()), 1);
            EXPECT_FLOAT_EQ(step.dt(), 1.0F / 30);
        };
        while (match.now() < Time{7s}) {
            match.advance(frame);
            ASSERT_GT(match.server.next_tick_time(), match.now());
        }
        EXPECT_NEAR(static_cast<double>(last - Tick{100}), 210, 1);
    }
}

TEST(Ticks, FromSecondsRoundsToTheNearestNanosecond) {
    static_assert(from_seconds(1.5) == 1500ms);
    EXPECT_EQ(from_seconds(0), Duration{});
    EXPECT_EQ(from_seconds(-0.25), -250ms);
    EXPECT_EQ(from_seconds(1.0 / 60), 16'666'667ns);
    EXPECT_EQ(from_seconds(1.0 / 30), 33'333'333ns);
}

TEST(Ticks, CatchingUpIsCapped) {
    Match match{{.max_catch_up = 5}};
    match.run();
    const Tick before = match.server.tick();
    match.advance(1001ms);
    EXPECT_EQ(match.server.tick() - before, 5);
    EXPECT_EQ(match.server.statistics().ticks_skipped, 55U);
    match.run();
    EXPECT_EQ(match.server.tick() - before, 6);
}

TEST(Ticks, TheSendRateMayBeLower) {
    Match match{{.ticks_per_send = 3}};
    const entt::entity crate = match.crate();
    const Guest& guest = match.join();
    match.systems = [&](Step&) { ++match.health(crate); };
    match.run(60);
    EXPECT_EQ(guest.events.count(On::component_changed), 20U);
}

TEST(Ticks, ASettingOutOfRangeIsCorrectedWithAWarning) {
    std::string warnings;
    Match match{{.ticks_per_send = 0, .budget = 1, .on_warning = [&](std::string_view text) {
                     warnings += text;
                 }}};
    const entt::entity crate = match.crate(1);
    EXPECT_EQ(match.join().health(crate), 1);
    EXPECT_THAT(warnings, HasSubstr("ticks_per_send"));
    EXPECT_THAT(warnings, HasSubstr("budget"));
}

} // namespace
} // namespace entangle::test
