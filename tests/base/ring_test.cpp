#include "base/ring.hpp"

#include <gtest/gtest.h>

namespace entangle::base {
namespace {

TEST(Ring, KeepsItsOrderWhileItWrapsAndGrows) {
    Ring<int> ring;
    int pushed = 0;
    for (int popped = 0; popped < 100; ++popped, ring.pop()) {
        ring.push(pushed++);
        ring.push(pushed++);
        ASSERT_EQ(ring.front(), popped);
        ASSERT_EQ(ring.back(), pushed - 1);
    }
}

/// A ring that is empty again, so that its array still holds an old element.
class EmptyRingDeathTest : public ::testing::Test {
protected:
    void SetUp() override {
        if (!assertions_on) {
            GTEST_SKIP() << "assertions are off in this build";
        }
        ring.push(1);
        ring.pop();
    }

    Ring<int> ring;
};

TEST_F(EmptyRingDeathTest, ReadingEitherEndNamesTheRule) {
    EXPECT_DEATH_IF_SUPPORTED(ring.front(), "a ring is read only at an element that it holds");
    EXPECT_DEATH_IF_SUPPORTED(ring.back(), "a ring is read only at an element that it holds");
}

TEST_F(EmptyRingDeathTest, PoppingEitherEndNamesTheRule) {
    EXPECT_DEATH_IF_SUPPORTED(ring.pop(), "a ring pops only elements that it holds");
    EXPECT_DEATH_IF_SUPPORTED(ring.pop_back(), "a ring pops only elements that it holds");
}

} // namespace
} // namespace entangle::base
