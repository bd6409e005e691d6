#include "wire/residual.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace entangle::wire {
namespace {

/// Checks a property on the same inputs in every run.
template <typename Property>
bool always(const Property& property) {
    const rc::detail::TestResult result = rc::detail::checkTestable(
        property, rc::detail::TestMetadata{}, rc::detail::TestParams{.seed = 7, .maxSuccess = 200});
    if (!result.is<rc::detail::SuccessResult>()) {
        rc::detail::printResultMessage(result, std::cerr);
    }
    return result.is<rc::detail::SuccessResult>();
}

TEST(Codes, EveryNumberComesBackFromEveryCode) {
    EXPECT_TRUE(always([](const std::vector<std::pair<std::uint64_t, std::uint8_t>>& items) {
        BitWriter out;
        for (const auto& [number, shift] : items) {
            const auto narrow = static_cast<std::uint32_t>(number >> (shift % 64U));
            put_sized(out, number >> (shift % 64U));
            put_count(out, narrow, shift % 16U);
            put_residual(out, narrow, shift % 31U);
        }
        BitReader in{out.bytes()};
        for (const auto& [number, shift] : items) {
            const auto narrow = static_cast<std::uint32_t>(number >> (shift % 64U));
            RC_ASSERT(get_sized<std::uint64_t>(in) == number >> (shift % 64U));
            RC_ASSERT(get_count(in, low_bits(32), shift % 16U) == narrow);
            RC_ASSERT(get_residual(in, shift % 31U) == narrow);
        }
        RC_ASSERT(in.finished());
    }));
}

TEST(Codes, AnyRowComesBackFromAnyBaselines) {
    EXPECT_TRUE(always(
        [](const std::vector<std::array<Lane, 5>>& lanes, const std::array<std::uint8_t, 3>& gaps) {
            RowFormat format;
            std::array<std::vector<Lane>, 4> rows;
            for (const std::array<Lane, 5>& lane : lanes) {
                format.add({static_cast<std::uint8_t>(lane[4] % 32 + 1), false, lane[4] % 3 != 0});
                for (std::size_t row = 0; row < rows.size(); ++row) {
                    rows[row].push_back(
                        wrap(lane[4] % 5 == 0 ? lane[0] : lane[row], format[format.size() - 1]));
                }
            }
            for (std::vector<Lane>& row : rows) {
                row.resize(lanes.size() + pack_lanes, 0xDEAD);
            }
            const std::uint32_t age = gaps[0] % 20U + 1;
            const Extrapolator extrapolator{
                {age, age + gaps[1] % 20U, age + gaps[1] % 20U + gaps[2] % 20U}};
            const Baselines baselines{rows[1].data(), rows[2].data(), rows[3].data()};
            // The processor's widest instructions write the row, and the plainest read it.
            BitWriter out;
            BitCursor cursor = out.borrow(max_row_bits(format));
            const bool still_changed = base::with_simd([&] {
                return put_moving_lanes(cursor, format, rows[0].data(), baselines, extrapolator);
            });
            put_still_lanes(cursor, format, rows[0].data(), baselines, still_changed);
            out.give_back(cursor);

            std::vector<Lane> decoded(rows[0].size(), 0xDEAD);
            BitReader in{out.bytes()};
            std::vector<Extrapolator::Guesses> guesses;
            for (std::size_t first = 0; first < format.size(); first += pack_lanes) {
                guesses.push_back(extrapolator.guess(format, baselines, first));
            }
            get_moving_lanes(in, format, decoded.data(), guesses.data());
            get_still_lanes(in, format, decoded.data(), baselines, still_changed);
            RC_ASSERT(decoded == rows[0]);
            RC_ASSERT(in.finished());
        }));
}

} // namespace
} // namespace entangle::wire
