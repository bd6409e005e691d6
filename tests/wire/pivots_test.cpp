#include "wire/pivots.hpp"

#include "wire/residual.hpp"
#include "wire/scalar.hpp"

#include <glm/gtc/quaternion.hpp>
#include <gtest/gtest.h>

namespace entangle::wire {
namespace {

using Rotation = std::array<Lane, 4 + pack_lanes>;

class Pivots : public ::testing::Test {
protected:
    Pivots() {
        for (unsigned lane = 0; lane < 4; ++lane) {
            format.add(scalar.lane_format(lane));
        }
    }

    /// A steady spin, at this tick.
    [[nodiscard]] Rotation at(int tick, glm::vec3 axis) const {
        const glm::quat turn =
            glm::angleAxis(0.02F * static_cast<float>(tick), glm::normalize(axis));
        const std::array parts{turn.x, turn.y, turn.z, turn.w};
        Rotation lanes{};
        scalar.quantise(reinterpret_cast<const std::byte*>(parts.data()), lanes.data());
        return lanes;
    }

    Scalar scalar{.kind = Scalar::Kind::rotation, .bytes = 4, .bits = 11, .offsets = {0, 4, 8, 12}};
    RowFormat format;
    RestatedBaselines restated;
};

TEST_F(Pivots, ASpinIsGuessedAsWellAcrossAChangeOfPivot) {
    int changes = 0;
    for (const glm::vec3 axis : {glm::vec3{1, 0, 0}, {0, -1, 0}, {1, 2, -3}, {1, 1, 1}}) {
        for (int tick = 10; tick < 700; ++tick) {
            const std::array rows{at(tick, axis), at(tick - 4, axis), at(tick - 6, axis),
                                  at(tick - 10, axis)};
            Baselines baselines{rows[1].data(), rows[2].data(), rows[3].data()};
            if (!has_new_pivot(format, rows[0].data(), baselines)) {
                continue;
            }
            ++changes;
            restated.restate(format, baselines, [&](std::uint32_t lane) { return rows[0][lane]; });
            EXPECT_FALSE(has_new_pivot(format, rows[0].data(), baselines));
            const auto guesses = [&](std::size_t lane) {
                return lane_of(Extrapolator{{4, 6, 10}}
                                   .guess(format, baselines, lane / pack_lanes * pack_lanes)
                                   .value,
                               lane % pack_lanes);
            };
            for (std::size_t lane = 1; lane < 4; ++lane) {
                EXPECT_LE(std::abs(difference(rows[0][lane], guesses(lane), format[lane])), 8)
                    << tick;
            }
        }
    }
    EXPECT_GT(changes, 100);
}

TEST_F(Pivots, LanesThatAreNoRotationStayInTheirWidth) {
    const Rotation wild{3, 2047, 2047, 2047};
    for (Lane pivot = 0; pivot < 4; ++pivot) {
        Baselines baselines{wild.data(), wild.data(), wild.data()};
        restated.restate(format, baselines, [&](std::uint32_t) { return pivot; });
        EXPECT_EQ(baselines[2][0], pivot);
        EXPECT_LT(std::max({baselines[2][1], baselines[2][2], baselines[2][3]}), 2048U);
    }
}

} // namespace
} // namespace entangle::wire
