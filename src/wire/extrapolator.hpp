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
        if (format.pivot) {
            pivots_.push_back(static_cast<std::uint32_t>(size()));
        }
        packs_.resize(size() / pack_lanes + 1);
        packs_.back().spare[size() % pack_lanes] = 32U - format.width;
        packs_.back().continuous[size() % pack_lanes] = format.continuous ? ~0U : 0U;
        lanes_.push_back(format);
    }

    [[nodiscard]] std::size_t size() const { return lanes_.size(); }
    [[nodiscard]] const Masks& pack_of(std::size_t lane) const { return packs_[lane / pack_lanes]; }
    [[nodiscard]] LaneFormat operator[](std::size_t lane) const { return lanes_[lane]; }
    /// The first lane of each rotation.
    [[nodiscard]] std::span<const std::uint32_t> pivots() const { return pivots_; }

private:
    std::vector<LaneFormat> lanes_;
    std::vector<Masks> packs_;
    std::vector<std::uint32_t> pivots_;
};

/// Each baseline's age in snapshots, newest first. A missing baseline repeats the one before.
using Ages = std::array<std::uint32_t, 3>;

/// The baselines' rows, in the order of their `Ages`.
using Baselines = std::array<const Lane*, 3>;

/// A table of a function for the numbers from 1 to `Last`, and 0 for 0.
template <std::size_t Last>
constexpr std::array<Lane, Last + 1> tabulate(const auto& function) {
    std::array<Lane, Last + 1> values{};
    for (Lane number = 1; number <= Last; ++number) {
        values[number] = function(number);
    }
    return values;
}

/// Extrapolates from baselines of given ages. It uses only exact integer arithmetic that wraps, so
/// an erratic lane gets a poor guess, but the same guess at both ends.
class Extrapolator {
    /// The terms that depend only on the ages.
    enum Term : std::uint8_t {
        age,
        /// The reciprocals of the two gaps between the baselines.
        per_recent,
        per_earlier,
        /// The earlier gap's share of both, in 256ths.
        earlier_share,
        /// Rates that differ by no more than this differ only by rounding.
        max_quiet,
        /// What rounding alone adds to the expected error.
        least_doubt,
        /// Added to the `float_bits` of a doubt, this leaves the order in the float's exponent.
        spread,
        /// All ones if there is a third baseline.
        has_third,
        term_count,
    };

public:
    /// Older baselines count as this old. The second and third may be at most this far apart.
    static constexpr std::uint32_t max_age = 64;
    static constexpr std::uint32_t max_order = 30;
    /// In place of an order: the lane is not continuous, or is the same in all baselines.
    static constexpr std::uint32_t still = 31;

    /// The guesses for one pack.
    struct alignas(sizeof(Pack)) Guesses {
        Pack value;
        /// The order of the lane's residual code: about the logarithm of the expected error.
        Pack order;
        /// All ones where the error is negated, so that the likelier sign has the shorter code.
        Pack mirrored;
    };

    /// One extrapolator for each place in a pack.
    struct alignas(sizeof(Pack)) Terms {
        Pack of[term_count];
    };

    Extrapolator() = default;
    ENTANGLE_INLINE explicit Extrapolator(const Ages& ages) {
        static constexpr auto reciprocals =
            tabulate<max_age>([](Lane gap) { return (unit + gap / 2) / gap; });
        // The expected error is the doubt times `age * (age + 4) * 23 / 128`.
        static constexpr auto spreads = tabulate<max_age>([](Lane old) {
            return std::bit_cast<Lane>(static_cast<float>(old * (old + 4) * 23)) -
                   ((2U * 127 + 8 + 7) << 23U);
        });
        ENTANGLE_ASSERT(ages[0] <= ages[1] && ages[1] <= ages[2] && ages[2] - ages[0] <= max_age,
                        "baselines are in order of age, and not too far apart");
        terms_[age] = std::min(ages[0], max_age);
        terms_[per_recent] = reciprocals[ages[1] - ages[0]];
        terms_[per_earlier] = reciprocals[ages[2] - ages[1]];
        terms_[earlier_share] = (ages[2] - ages[1]) * reciprocals[ages[2] - ages[0]] / (unit / 256);
        const Lane rounding = terms_[per_recent] + terms_[per_earlier];
        terms_[max_quiet] = rounding * 3 / 4;
        terms_[least_doubt] =
            (ages[2] > ages[1] ? rounding * 3 / 8 : rounding * 2) / (unit / 256) + 1;
        terms_[has_third] = ages[2] > ages[1] ? ~0U : 0U;
        terms_[spread] = spreads[terms_[age]];
    }

    /// This extrapolator in every place.
    [[nodiscard]] ENTANGLE_INLINE Terms repeated() const {
        Terms terms; // NOLINT(*-member-init)
        for (std::size_t term = 0; term < term_count; ++term) {
            terms.of[term] = Pack{} + terms_[term];
        }
        return terms;
    }
    /// A row that `transpose` turns into `Terms`.
    [[nodiscard]] const Lane* row() const { return terms_.data(); }

    /// Guesses the pack of a row that starts at lane `first`.
    [[nodiscard]] ENTANGLE_INLINE Guesses guess(const RowFormat& format, const Baselines& rows,
                                                std::size_t first) const {
        return guess(repeated(), format, rows, first);
    }
    ENTANGLE_INLINE static Guesses guess(const Terms& terms, const RowFormat& format,
                                         const Baselines& rows, std::size_t first) {
        const Pack spare = load(format.pack_of(first).spare.data());
        const Pack continuous = load(format.pack_of(first).continuous.data());
        const Pack newest = load(rows[0] + first);
        const Pack middle = load(rows[1] + first);
        const Pack recent = sign_extend((newest - middle) & continuous, spare);
        const Pack earlier = sign_extend((middle - load(rows[2] + first)) & continuous, spare);
        const Pack large = where_large(recent, earlier);
        Guesses guesses = guess(terms, trend(terms, recent, earlier, large), large);
        guesses.value += newest;
        guesses.order |= where_zero(recent | earlier) & still;
        return guesses;
    }

    // The steps of a guess, for a caller that takes many packs through each in turn. `recent` and
    // `earlier` are the two changes between the baselines.

    /// Large changes, such as those of an exact float, give up low bits so as not to overflow.
    ENTANGLE_INLINE static Pack where_large(const Pack& recent, const Pack& earlier) {
        return ~where_zero(((recent + 0x8000U) | (earlier + 0x8000U)) >> 16U);
    }

    struct alignas(sizeof(Pack)) Trend {
        /// The change in each snapshot.
        Pack rate;
        /// How wrong the rate may be, in 256ths of a step.
        Pack doubt;
    };

    ENTANGLE_INLINE static Trend trend(const Terms& terms, const Pack& recent, const Pack& earlier,
                                       const Pack& large) {
        const Pack rate = choose(large, shift_signed(recent, 8), recent) * terms.of[per_recent];
        const Pack before =
            choose(large, shift_signed(earlier, 8), earlier) * terms.of[per_earlier];
        const Pack swerve = (before - rate) & terms.of[has_third];
        const Pack bend = magnitude(swerve);
        // Where the rates differ only by rounding, their mean is the better one. What has swerved
        // is likely to again, and by more if it is fast.
        const Pack swerved = where_negative(terms.of[max_quiet] - bend);
        return {rate + (shift_signed(swerve * terms.of[earlier_share], 8) & ~swerved),
                ((bend + ((bend + (magnitude(rate) >> 3U)) & swerved)) >> 3U) +
                    terms.of[least_doubt]};
    }

    /// The values are changes from the newest baseline, and no order is `still`.
    ENTANGLE_INLINE static Guesses guess(const Terms& terms, const Trend& trend,
                                         const Pack& large) {
        const Pack change = trend.rate * terms.of[age] + unit / 2;
        const Pack steps = shift_signed(change, unit_bits);
        const Pack order = shift_signed(
            float_bits(smaller(trend.doubt, Pack{} + max_doubt)) + terms.of[spread], 23);
        // The likelier error is toward the fraction that was rounded off, or else toward slowing.
        return {choose(large, steps << 8U, steps),
                smaller((order & ~where_negative(order)) + (large & 8U), Pack{} + max_order),
                where_negative(unit / 2 - (change & (unit - 1)) + where_negative(trend.rate))};
    }

private:
    /// Rates are in 1,024ths of a step per snapshot.
    static constexpr unsigned unit_bits = 10;
    static constexpr Lane unit = 1U << unit_bits;
    static constexpr Lane max_doubt = 1U << 23U;

    std::array<Lane, term_count> terms_{};
};

} // namespace entangle::wire
