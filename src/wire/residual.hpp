#pragma once

// Codes a row of lanes as the error of a prediction from up to three earlier rows. Nothing adapts
// over time: each code's length is chosen from those rows, so a record can be shared by every
// client that has them, and no loss can put the two ends out of step.

#include "wire/lane.hpp"

#include <array>

namespace entangle::wire {

/// How many sends ago the baselines were, newest first. A missing one repeats the one before it.
using Ages = std::array<std::uint32_t, 3>;

/// The rows at those ages.
using Baselines = std::array<const Lane*, 3>;

/// Extrapolates lanes from baselines of given ages.
class Predictor {
public:
    /// The second and third age must be at most this, unless they repeat the first.
    static constexpr std::uint32_t max_age = 64;

    struct Guess {
        Lane value;
        /// About the logarithm of the error to expect.
        unsigned order;
    };

    explicit Predictor(const Ages& ages)
        : age_{std::min(ages[0], max_age)},
          spread_{age_ * (age_ + 3)},
          recent_{reciprocal(ages[1] - ages[0])},
          earlier_{reciprocal(ages[2] - ages[1])} {}

    /// `recent` and `earlier` are the lane's changes between the baselines.
    [[nodiscard]] Guess guess(Lane newest, std::int32_t recent, std::int32_t earlier) const {
        const std::int64_t rate = recent * recent_;
        const std::int64_t swerve = earlier_ == 0 ? 0 : earlier * earlier_ - rate;
        const std::int64_t bend = std::max(swerve, -swerve);
        // Rates within a step of each other differ by rounding, so their mean is the better one.
        const std::int64_t smoothed =
            rate + (swerve >> 1 & -static_cast<std::int64_t>(bend <= unit));
        const auto error = static_cast<std::uint64_t>((bend + unit / 2) * spread_) >> 11U;
        return {newest + static_cast<Lane>((smoothed * age_ + unit / 2) >> 8),
                std::min(bits_for(error << 1U | 1U) - 1, 30U)};
    }

private:
    /// Rates are in 256ths of a step for each send.
    static constexpr std::int64_t unit = 256;

    static std::int64_t reciprocal(std::uint32_t gap) {
        static constexpr auto table = [] {
            std::array<std::int16_t, max_age + 1> values{};
            for (std::size_t index = 1; index < values.size(); ++index) {
                values[index] = static_cast<std::int16_t>((unit + index / 2) / index);
            }
            return values;
        }();
        return table[gap];
    }

    std::int64_t age_;
    std::int64_t spread_;
    std::int64_t recent_;
    std::int64_t earlier_;
};

// A residual's high part is unary while below 3, then exponential, and past that an escape.
inline constexpr unsigned escape_zeros = 11;
inline constexpr std::uint32_t first_escaped = 513;
inline constexpr unsigned max_residual_bits = 50;

template <typename Writer>
inline void put_residual(Writer& out, std::uint32_t value, unsigned order) {
    struct Code {
        std::uint32_t bits : 24;
        std::uint32_t length : 8;
    };
    static constexpr auto codes = [] {
        std::array<Code, first_escaped> table{};
        for (std::uint32_t high = 0; high < table.size(); ++high) {
            const unsigned digits = high < 3 ? 0 : bits_for(high - 1) - 1;
            const unsigned zeros = high < 3 ? high : digits + 2;
            const auto bits = (((high - 1) & low_bits(digits)) << 1U | 1U) << zeros;
            table[high] = {static_cast<std::uint32_t>(bits) & 0xFF'FFFFU,
                           (zeros + 1 + digits) & 0xFFU};
        }
        return table;
    }();
    const std::uint32_t high = value >> order;
    if (high < first_escaped) [[likely]] {
        const Code code = codes[high];
        out.put(code.bits | (value & low_bits(order)) << code.length, code.length + order);
    } else {
        WordWriter escape{0, escape_zeros};
        put_sized(escape, value);
        out.put(escape.bits, escape.size);
    }
}

inline std::uint32_t get_residual(BitReader& in, unsigned order) {
    std::uint64_t word = in.peek();
    const auto zeros = static_cast<unsigned>(std::countr_zero(word | 1U << escape_zeros));
    if (zeros == escape_zeros) [[unlikely]] {
        in.skip(escape_zeros);
        return get_sized<std::uint32_t>(in);
    }
    const unsigned digits = std::max(zeros, 2U) - 2;
    word >>= zeros + 1;
    const std::uint64_t high = std::min(zeros, 2U) + low_bits(digits) + (word & low_bits(digits));
    in.skip(zeros + 1 + digits + order);
    return static_cast<std::uint32_t>(high << order | (word >> digits & low_bits(order)));
}

/// A lane that is not continuous, or is the same in all baselines, is expected to hold still.
inline bool is_still(const Baselines& rows, std::size_t lane, LaneFormat format) {
    return !format.continuous ||
           ((rows[0][lane] ^ rows[1][lane]) | (rows[1][lane] ^ rows[2][lane])) == 0;
}

/// Whether any still lane has changed.
inline bool wakes(std::span<const LaneFormat> formats, const Lane* row, const Baselines& rows) {
    bool changed = false;
    for (std::size_t lane = 0; lane < formats.size(); ++lane) {
        changed |= row[lane] != rows[0][lane] && is_still(rows, lane, formats[lane]);
    }
    return changed;
}

inline Predictor::Guess guess_lane(const Predictor& predictor, const Baselines& rows,
                                   std::size_t lane, LaneFormat format) {
    return predictor.guess(rows[0][lane], difference(rows[0][lane], rows[1][lane], format),
                           difference(rows[1][lane], rows[2][lane], format));
}

/// Writes the errors of the lanes that are not still, and returns whether any still one changed.
/// It works on copies, which no store to the output can alias, so that they stay in registers.
template <typename Writer>
bool put_moving_lanes(Writer& writer, std::span<const LaneFormat> formats, const Lane* row,
                      const Baselines& baselines, const Predictor& predictor) {
    Writer out = writer;
    const Baselines rows = baselines;
    Lane woken = 0;
    for (std::size_t lane = 0; lane < formats.size(); ++lane) {
        const LaneFormat format = formats[lane];
        if (is_still(rows, lane, format)) {
            woken |= row[lane] ^ rows[0][lane];
        } else {
            const auto [value, order] = guess_lane(predictor, rows, lane, format);
            put_residual(out, zigzag(difference(row[lane], value, format)), order);
        }
    }
    writer = out;
    return woken != 0;
}

/// Reads the lanes that are not still, and takes the others from the newest baseline.
inline void get_moving_lanes(BitReader& in, std::span<const LaneFormat> formats, Lane* row,
                             const Baselines& rows, const Predictor& predictor) {
    for (std::size_t lane = 0; lane < formats.size(); ++lane) {
        const LaneFormat format = formats[lane];
        if (is_still(rows, lane, format)) {
            row[lane] = rows[0][lane];
        } else {
            const auto [value, order] = guess_lane(predictor, rows, lane, format);
            row[lane] = wrap(value + static_cast<Lane>(unzigzag(get_residual(in, order))), format);
        }
    }
}

/// The most that the two `put_` functions write for one lane.
inline constexpr std::size_t max_lane_bits = max_residual_bits + 2;

/// Wider rows are split into blocks, each with a bit that says whether to look inside.
inline constexpr std::size_t block_lanes = 8;

/// Says which still lanes have changed, and to what.
void put_still_lanes(BitCursor& out, std::span<const LaneFormat> formats, const Lane* row,
                     const Baselines& rows);
void get_still_lanes(BitReader& in, std::span<const LaneFormat> formats, Lane* row,
                     const Baselines& rows);

} // namespace entangle::wire
