#include "wire/column_coder.hpp"

#include <gtest/gtest.h>

#include <random>

namespace entangle::wire {
namespace {

/// A pack of rows in random formats, and their past: still, steady, swerving or wild.
struct RandomPack {
    explicit RandomPack(std::mt19937& random) {
        const std::uint32_t age = static_cast<std::uint32_t>(1 + random() % 9);
        ages = {age, age + static_cast<std::uint32_t>(random() % 4)};
        ages[2] = ages[1] + static_cast<std::uint32_t>(random() % 6);
        for (std::size_t count = 1 + random() % 11; formats.size() < count;) {
            formats.push_back(
                {.width = static_cast<std::uint8_t>(random() % 2 == 0 ? 32 : 1 + random() % 32),
                 .continuous = random() % 4 != 0});
            format.add(formats.back());
        }
        for (auto& times : rows) {
            for (const LaneFormat lane : formats) {
                const auto start = static_cast<Lane>(random());
                const Lane rate =
                    random() % 3 == 0 ? 0 : static_cast<Lane>(random()) >> (10 + random() % 22);
                const Lane noise = random() % 2 == 0 ? 1 : 1U << random() % 24 >> random() % 16;
                for (std::size_t time = 0; time < times.size(); ++time) {
                    const Lane stray = static_cast<Lane>(random()) % std::max(noise, 1U);
                    times[time].push_back(
                        wrap(start - rate * (time == 0 ? 0 : ages[time - 1]) + stray, lane));
                }
            }
            for (std::vector<Lane>& row : times) {
                row.resize(formats.size() + pack_lanes);
            }
        }
    }

    Ages ages{};
    std::vector<LaneFormat> formats;
    RowFormat format;
    /// By place in the pack: the present row, and its baselines.
    std::array<std::array<std::vector<Lane>, 4>, pack_lanes> rows;
};

TEST(ColumnCoder, GivesTheBitsThatCodingEachRowWould) {
    std::mt19937 random{5};
    ColumnCoder coder;
    Columns columns;
    std::size_t usual = 0;
    constexpr std::size_t rounds = 2000;
    for (std::size_t round = 0; round < rounds; ++round) {
        const RandomPack pack{random};
        const Extrapolator extrapolator{pack.ages};
        columns.shape(4, pack.formats.size());
        for (std::size_t time = 0; time < 4; ++time) {
            PackOfRows rows;
            std::ranges::transform(pack.rows, rows.begin(),
                                   [&](const auto& times) { return times[time].data(); });
            transpose(rows, pack.formats.size(), columns[time]);
        }
        ColumnCoder::Job job{extrapolator.repeated(), 0, {1, 2, 3}};
        base::with_simd([&] { coder.code(pack.formats, columns, {&job, 1}); });

        for (std::size_t place = 0; place < pack_lanes; ++place) {
            const auto& times = pack.rows[place];
            WordWriter word;
            const bool still_changed =
                put_moving_lanes(word, pack.format, times[0].data(),
                                 {times[1].data(), times[2].data(), times[3].data()}, extrapolator);
            EXPECT_EQ(lane_of(job.coded.still_changed, place) != 0, still_changed);
            if (lane_of(job.coded.unusual, place) == 0) {
                ++usual;
                ASSERT_EQ(lane_of(job.coded.residuals.size, place), word.size) << round;
                ASSERT_TRUE(word.size > 64 || job.coded.residuals.bits_of(place) == word.bits)
                    << round;
            }
        }
    }
    EXPECT_GT(usual, rounds * pack_lanes / 2);
}

} // namespace
} // namespace entangle::wire
