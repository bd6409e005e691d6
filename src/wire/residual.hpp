#pragma once

// Codes a row of lanes against its baselines, in two parts. Each moving lane is sent as a residual:
// the error of the extrapolator's guess. A still lane, which is not continuous or is the same in
// all baselines, costs nothing unless it has changed.

#include "wire/extrapolator.hpp"

namespace entangle::wire {

// A residual starts with zeros and a 1, which say in which range it lies, and then has its place in
// that range. The first three ranges hold `2^order` values each, and each further one twice as many
// as the last. From `first_escaped` times `2^order` on, the whole residual follows an escape.
inline constexpr unsigned escape_zeros = 11;
inline constexpr std::uint32_t first_escaped = 513;
inline constexpr unsigned max_residual_bits = 50;

template <typename Writer>
ENTANGLE_INLINE void put_residual(Writer& out, std::uint32_t value, unsigned order) {
    const std::uint32_t high = value >> order;
    if (high < first_escaped) [[likely]] {
        const unsigned doublings = bits_for(std::max(high, 2U) - 1) - 1;
        const unsigned zeros = std::min(high, 2U) + doublings;
        const std::uint64_t place = (value - (1U << order)) & low_bits(order + doublings);
        out.put((place << 1U | 1U) << zeros, zeros + 1 + order + doublings);
    } else {
        WordWriter escape{0, escape_zeros};
        put_sized(escape, value);
        out.put(escape.bits, escape.size);
    }
}

ENTANGLE_INLINE std::uint32_t get_residual(BitReader& in, unsigned order) {
    const std::uint64_t word = in.peek();
    const auto zeros = static_cast<unsigned>(std::countr_zero(word | 1U << escape_zeros));
    if (zeros == escape_zeros) [[unlikely]] {
        in.skip(escape_zeros);
        return get_sized<std::uint32_t>(in);
    }
    const unsigned doublings = std::max(zeros, 2U) - 2;
    const std::uint64_t first = (std::min(zeros, 2U) + low_bits(doublings)) << order;
    in.skip(zeros + 1 + order + doublings);
    return static_cast<std::uint32_t>(first + (word >> (zeros + 1) & low_bits(order + doublings)));
}

/// Tells a writer that accounts bits by lane which lane the next bits belong to. A `lane` equal to
/// the row's size means overhead. Other writers ignore the call.
template <typename Writer>
void begin_lane(Writer& out, std::size_t lane) {
    if constexpr (requires { out.lane(lane); }) {
        out.lane(lane);
    }
}

/// The zigzagged errors of one pack's guesses, and the orders of their codes.
struct alignas(sizeof(Pack)) Residuals {
    Pack errors;
    Pack orders;
};

/// The zigzagged errors of guesses, in lanes that are `spare` bits narrower than 32.
template <typename Count>
ENTANGLE_INLINE Pack errors_of(const Pack& values, const Extrapolator::Guesses& guesses,
                               const Count& spare) {
    const Pack error =
        sign_extend(((values - guesses.value) ^ guesses.mirrored) - guesses.mirrored, spare);
    return error << 1U ^ where_negative(error);
}

ENTANGLE_INLINE Residuals find_residuals(const RowFormat& format, const Lane* row,
                                         const Baselines& rows, const Extrapolator& extrapolator,
                                         std::size_t first) {
    const Extrapolator::Guesses guesses = extrapolator.guess(format, rows, first);
    return {errors_of(load(row + first), guesses, load(format.pack_of(first).spare.data())),
            guesses.order};
}

/// Writes the residuals of the pack's moving lanes. Returns whether any still lane has changed.
template <typename Writer>
ENTANGLE_INLINE bool put_residuals(Writer& out, const Residuals& residuals, std::size_t first,
                                   std::size_t row_size) {
    Lane still_changed = 0;
    for (std::size_t lane = 0; lane < std::min(pack_lanes, row_size - first); ++lane) {
        if (const Lane order = lane_of(residuals.orders, lane); order == Extrapolator::still) {
            still_changed |= lane_of(residuals.errors, lane);
        } else {
            begin_lane(out, first + lane);
            put_residual(out, lane_of(residuals.errors, lane), order);
        }
    }
    return still_changed != 0;
}

/// `find_residuals` and `put_residuals` for a whole row.
template <typename Writer>
ENTANGLE_INLINE bool put_moving_lanes(Writer& out, const RowFormat& format, const Lane* row,
                                      const Baselines& rows, const Extrapolator& extrapolator) {
    bool still_changed = false;
    for (std::size_t first = 0; first < format.size(); first += pack_lanes) {
        still_changed |= put_residuals(out, find_residuals(format, row, rows, extrapolator, first),
                                       first, format.size());
    }
    return still_changed;
}

/// Reads the moving lanes, given the guesses for each pack. Still lanes get their baseline's value.
ENTANGLE_INLINE void get_moving_lanes(BitReader& reader, const RowFormat& format, Lane* row,
                                      const Extrapolator::Guesses* packs) {
    // A local copy stays in registers.
    BitReader in = reader;
    for (std::size_t first = 0, size = format.size(); first < size; first += pack_lanes) {
        const Extrapolator::Guesses& guesses = *packs++;
        for (std::size_t lane = 0; lane < std::min(pack_lanes, size - first); ++lane) {
            Lane value = lane_of(guesses.value, lane);
            if (const Lane order = lane_of(guesses.order, lane); order != Extrapolator::still) {
                const auto error = static_cast<Lane>(unzigzag(get_residual(in, order)));
                const Lane mirrored = lane_of(guesses.mirrored, lane);
                value += (error ^ mirrored) - mirrored;
            }
            row[first + lane] = value & ~Lane{0} >> format.pack_of(first).spare[lane];
        }
    }
    reader = in;
}

/// The most that `put_moving_lanes` and `put_still_lanes` write together.
inline std::size_t max_row_bits(const RowFormat& format) {
    return format.size() * (2 * max_residual_bits + 1) + 1;
}

// The still lanes that have changed are sent as a list. Each entry is a 1, the number of unchanged
// still lanes that it skips, and the lane's new value or change. A 0 ends the list.

inline constexpr unsigned still_change_order = 2;

inline unsigned still_gap_order(const RowFormat& format) {
    return bits_for(format.size() / 16);
}

inline bool is_still(const Baselines& rows, std::size_t lane, LaneFormat format) {
    return !format.continuous ||
           ((rows[0][lane] ^ rows[1][lane]) | (rows[1][lane] ^ rows[2][lane])) == 0;
}

/// A narrow count or flag costs less whole than as a difference.
inline bool is_sent_whole(LaneFormat format) {
    return format.width <= (format.continuous ? 4 : 8);
}

/// Writes the list. If the reader knows that it is `not_empty`, the first entry's 1 is left out.
template <typename Writer>
void put_still_lanes(Writer& out, const RowFormat& format, const Lane* row, const Baselines& rows,
                     bool not_empty) {
    std::uint32_t gap = 0;
    for (std::size_t lane = 0; lane < format.size(); ++lane) {
        const LaneFormat own = format[lane];
        if (!is_still(rows, lane, own)) {
            continue;
        }
        const std::int32_t change = difference(row[lane], rows[0][lane], own);
        if (change == 0) {
            ++gap;
            continue;
        }
        begin_lane(out, format.size());
        if (!std::exchange(not_empty, false)) {
            out.put(1, 1);
        }
        put_residual(out, std::exchange(gap, 0), still_gap_order(format));
        begin_lane(out, lane);
        if (is_sent_whole(own)) {
            out.put(row[lane], own.width);
        } else {
            put_residual(out, zigzag(change) - 1, still_change_order);
        }
    }
    ENTANGLE_ASSERT(!not_empty, "a list that is said to have an entry has one");
    begin_lane(out, format.size());
    out.put(0, 1);
}

/// Reads the list into a row that `get_moving_lanes` has filled.
void get_still_lanes(BitReader& in, const RowFormat& format, Lane* row, const Baselines& rows,
                     bool not_empty);

} // namespace entangle::wire
