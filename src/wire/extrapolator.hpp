#pragma once

// Guesses a row of lanes from up to three earlier rows, its baselines, a pack at a time. The
// expected error comes from the baselines too, and nothing adapts over time. So every client with
// the same baselines can share a record, and no loss can put the two ends out of step.

#include "wire/pack.hpp"

#include <utility>

namespace entangle::wire {

/// The formats of a row's lanes, laid out for vector instructions.
class RowFormat {
public:
    /// The formats of one pack of lanes.
    struct Masks {
        /// How many bits short of 32 each lane is.
        Unpacked spare{};
        /// All ones where the lane is continuous.
        Unpacked continuous{};
    };

    void add(LaneFormat format) {
        packs_.resize(size_ / pack_lanes + 1);
        packs_.back().spare[size_ % pack_lanes] = 32U - format.width;
        packs_.back().continuous[size_++ % pack_lanes] = format.continuous ? ~0U : 0U;
    }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] const Masks& pack_of(std::size_t lane) const { return packs_[lane / pack_lanes]; }
    [[nodiscard]] LaneFormat operator[](std::size_t lane) const {
        return {.width = static_cast<std::uint8_t>(32 - pack_of(lane).spare[lane % pack_lanes]),
                .continuous = pack_of(lane).continuous[lane % pack_lanes] != 0};
    }

private:
    std::vector<Masks> packs_;
    std::size_t size_ = 0;
};

/// Each baseline's age in snapshots, newest first. A missing baseline repeats the one before.
using Ages = std::array<std::uint32_t, 3>;

/// The baselines' rows, in the order of their `Ages`.
using Baselines = std::array<const Lane*, 3>;

/// Extrapolates from baselines of given ages. It uses only exact integer arithmetic that wraps, so
/// an erratic lane gets a poor guess, but the same guess at both ends.
class Extrapolator {
public:
    /// The most that the second and third ages may be, unless they repeat the first.
    static constexpr std::uint32_t max_age = 64;
    static constexpr std::uint32_t max_order = 30;
    /// In place of an order: the lane is not continuous, or is the same in all baselines.
    static constexpr std::uint32_t still = 31;

    /// The guesses for one pack of lanes.
    struct alignas(sizeof(Pack)) Guesses {
        Pack value;
        /// The order of the lane's residual code: about the logarithm of the expected error.
        Pack order;
        /// All ones where the lane is falling. Errors are signed along the lane's direction, since
        /// things slow down more often than they speed up.
        Pack falling;
    };

    Extrapolator() = default;
    explicit Extrapolator(const Ages& ages)
        : age_{std::min(ages[0], max_age)},
          spread_{spread(age_)},
          recent_{reciprocal(ages[1] - ages[0])},
          earlier_{reciprocal(ages[2] - ages[1])} {}

    /// Guesses the pack that starts at lane `first`.
    [[nodiscard]] ENTANGLE_INLINE Guesses guess(const RowFormat& format, const Baselines& rows,
                                                std::size_t first) const {
        constexpr Pack zero{};
        const Pack spare = load(format.pack_of(first).spare.data());
        const Pack continuous = load(format.pack_of(first).continuous.data());
        const Pack newest = load(rows[0] + first);
        const Pack middle = load(rows[1] + first);
        const Pack recent = sign_extend((newest - middle) & continuous, spare);
        const Pack earlier = sign_extend((middle - load(rows[2] + first)) & continuous, spare);
        // Large changes, such as those of an exact float, give up low bits so as not to overflow.
        const Pack coarse =
            smaller(((recent + 0x8000U) | (earlier + 0x8000U)) >> 16U << 3U, zero + 8U);

        // `rate` is the latest change per snapshot. `swerve` is how much the rate before differed,
        // or zero with no third baseline, and `bend` is its magnitude.
        const Pack rate = shift_signed(recent, coarse) * recent_;
        const Pack swerve =
            (shift_signed(earlier, coarse) * earlier_ - rate) & shift_signed(zero - earlier_, 31);
        const Pack bend = smaller(smaller(swerve, zero - swerve), zero + max_bend);
        // Rates within a step of each other differ by rounding, so their mean is the better one.
        const Pack smoothed =
            rate + (shift_signed(swerve, 1) & shift_signed(bend - (unit + 1), 31));
        const Pack order = shift_signed(float_bits(bend + unit / 2) + spread_, 23);
        // The last term of the order sets it to `still` where both changes are zero.
        return {newest + (shift_signed(smoothed * age_ + unit / 2, 8) << coarse),
                smaller((order & ~shift_signed(order, 31)) + coarse, zero + max_order) |
                    (smaller(recent | earlier, zero + 1U) - 1U) >> 27U,
                shift_signed(smoothed, 31)};
    }

private:
    /// Rates are in 256ths of a step per snapshot.
    static constexpr Lane unit = 256;
    static constexpr Lane max_bend = 1U << 23U;

    /// Added to the `float_bits` of a bend, this leaves the order in the float's exponent. The
    /// expected error is an eighth of the bend times `age * (age + 3)`.
    static Lane spread(std::uint32_t age) {
        return std::bit_cast<Lane>(static_cast<float>(static_cast<std::int32_t>(age * (age + 3)))) -
               ((2U * 127 + 10) << 23U);
    }

    /// `unit / gap`, rounded, or 0 for a baseline that repeats the one before.
    static Lane reciprocal(std::uint32_t gap) {
        static constexpr auto table = [] {
            std::array<std::uint16_t, max_age + 1> values{};
            for (std::size_t index = 1; index < values.size(); ++index) {
                values[index] = static_cast<std::uint16_t>((unit + index / 2) / index);
            }
            return values;
        }();
        ENTANGLE_ASSERT(gap <= max_age, "baselines are in order of age, and not too far apart");
        return table[gap];
    }

    std::uint32_t age_ = 0;
    Lane spread_ = 0;
    /// The reciprocals of the two gaps between the baselines.
    Lane recent_ = 0;
    Lane earlier_ = 0;
};

} // namespace entangle::wire
