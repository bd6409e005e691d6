#include "wire/residual.hpp"

#include <gtest/gtest.h>

#include <random>

namespace entangle::wire {
namespace {

TEST(Codes, LongStretchesAreCopiedBetweenAnyTwoBitPositions) {
    BitWriter source;
    for (std::mt19937 random{6}; source.size() < 800;) {
        source.put(random(), 32);
    }
    for (unsigned shifts = 0; shifts < 64; ++shifts) {
        const std::size_t count = source.size() - shifts / 8;
        BitWriter out;
        out.put(0, shifts % 8);
        out.append(source.bytes(), shifts / 8, count);
        ASSERT_EQ(out.size(), shifts % 8 + count);
        BitReader original{source.bytes(), shifts / 8};
        for (BitReader copy{out.bytes(), shifts % 8}; original.remaining() > 0;) {
            ASSERT_EQ(copy.flag(), original.flag());
        }
    }
}

TEST(Codes, SteadyMotionIsPredictedExactlyAcrossAWrap) {
    RowFormat angle;
    angle.add({10, false, true});
    const std::array<Lane, 4 + pack_lanes> rows{76, 1010, 980, 950};
    const auto guesses = Extrapolator{{3, 4, 5}}.guess(angle, {&rows[1], &rows[2], &rows[3]}, 0);
    EXPECT_EQ(wrap(lane_of(guesses.value, 0), angle[0]), rows[0]);
}

TEST(Codes, AnExactFloatInSteadyMotionCostsLessThanHalfItsBits) {
    RowFormat exact;
    exact.add({.continuous = true});
    const std::array<float, 4 + pack_lanes> places{6.0F, 5.0F, 4.75F, 4.5F};
    const auto rows = std::bit_cast<std::array<Lane, places.size()>>(places);
    BitCounter counter;
    put_moving_lanes(counter, exact, rows.data(), {&rows[1], &rows[2], &rows[3]},
                     Extrapolator{{4, 5, 6}});
    EXPECT_LT(counter.size, 16U);
}

TEST(Codes, AReaderFailsPastTheEndAndAboveABound) {
    BitWriter out;
    put_count(out, 9);
    BitReader bounded{out.bytes()};
    EXPECT_EQ(get_count(bounded, 8), 0U);
    EXPECT_TRUE(bounded.failed());
    BitReader greedy{out.bytes()};
    greedy.get(9);
    EXPECT_TRUE(greedy.failed());
}

TEST(Codes, TruncatedNumbersExpandToTheNearest) {
    EXPECT_EQ(expand(2, 15, 32'766), 32'770);
    EXPECT_EQ(expand(32'766, 15, 32'770), 32'766);
}

} // namespace
} // namespace entangle::wire
