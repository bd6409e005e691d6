#include "client/timeline/input_clock.hpp"

#include <gtest/gtest.h>

namespace entangle::test {
namespace {

TEST(InputClockSlack, IsRunOffWithoutAJumpOnceTheLinkIsClean) {
    constexpr double frame = 6;
    for (const double spike : {6.0, 10.0, 14.0}) {
        client::InputClock clock{60};
        double now = 0;
        const auto play = [&](double delay, double loss) {
            clock.add_sample(delay, now += frame);
            return clock.advance(now, loss, frame);
        };
        for (int count = 0; count < 132; ++count) {
            play(count % 4 == 0 && count <= 100 ? spike : 0, 0.1);
        }
        ASSERT_GT(clock.at(0), spike + frame);
        for (int count = 0; count < 1000; ++count) {
            ASSERT_FALSE(play(0, 0)) << spike;
        }
        EXPECT_LT(clock.at(0), 2) << spike;
    }
}

} // namespace
} // namespace entangle::test
