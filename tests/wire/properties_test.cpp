#include "wire/residual.hpp"
#include "wire/scalar.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <numbers>
#include <random>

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

/// Whether rounding the four floats a second time leaves them as they are.
bool is_settled_by_one_rounding(const Scalar& scalar, std::array<float, 4> value) {
    const auto round = [&] {
        std::array<Lane, Scalar::max_lanes> lanes{};
        scalar.quantise(reinterpret_cast<const std::byte*>(value.data()), lanes.data());
        scalar.dequantise(lanes.data(), reinterpret_cast<std::byte*>(value.data()));
        return value;
    };
    const std::array<float, 4> once = round();
    return round() == once;
}

TEST(Rounding, TwiceIsOnceForEveryRotationNearATie) {
    std::mt19937 random{1};
    const auto between = [&](float most) {
        return most * (static_cast<float>(random() % 2001) / 1000 - 1);
    };
    for (int count = 0; count < 20'000; ++count) {
        const auto bits = static_cast<std::uint8_t>(4 + count % 17);
        const Scalar scalar{
            .kind = Scalar::Kind::rotation, .bytes = 4, .bits = bits, .offsets = {0, 4, 8, 12}};
        std::array<float, 4> parts{};
        for (float& part : parts) {
            const float tied = std::copysign(1 + between(std::ldexp(6.0F, -bits)), between(1));
            part = random() % 3 == 0 ? between(1) : tied;
        }
        ASSERT_TRUE(is_settled_by_one_rounding(scalar, parts)) << count;
    }
}

TEST(Rounding, TwiceIsOnceForEverySteppedFloatAndAngle) {
    std::mt19937 random{2};
    for (int count = 0; count < 20'000; ++count) {
        const double per_unit = std::array{0.3, 1.0, 64.0, 100.0, 1e4}.at(random() % 5);
        const Scalar stepped{.kind = Scalar::Kind::stepped,
                             .bytes = 4,
                             .low = -0x7FFF'FFFF,
                             .span = 0xFFFF'FFFE,
                             .step = 1 / per_unit,
                             .steps_per_unit = per_unit};
        const auto bits = static_cast<std::uint8_t>(2 + count % 23);
        const double step = std::ldexp(2 * std::numbers::pi, -bits);
        const Scalar angle{.kind = Scalar::Kind::angle,
                           .bytes = 4,
                           .bits = bits,
                           .step = step,
                           .steps_per_unit = 1 / step};
        // Half way between two steps, at any size up to past the range.
        const double steps =
            (static_cast<double>(random() >> (random() % 32)) + 0.5) * (count % 2 == 0 ? 1 : -1);
        ASSERT_TRUE(is_settled_by_one_rounding(stepped, {static_cast<float>(steps / per_unit)}))
            << count;
        ASSERT_TRUE(is_settled_by_one_rounding(angle, {static_cast<float>(steps * step)})) << count;
    }
}

} // namespace
} // namespace entangle::wire
