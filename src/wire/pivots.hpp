#pragma once

// A rotation is sent as three of its four parts, and its pivot lane says which is left out. When
// that changes, the lanes jump though the rotation does not. So the baselines are then restated
// with the new pivot before they are extrapolated.

#include "wire/extrapolator.hpp"

namespace entangle::wire {

inline constexpr unsigned pivot_bits = 2;

/// Whether any rotation has another pivot in a baseline than in the row.
inline bool has_new_pivot(const RowFormat& format, const Lane* row, const Baselines& rows) {
    return std::ranges::any_of(format.pivots(), [&](std::uint32_t lane) {
        return std::ranges::any_of(rows, [&](const Lane* old) { return old[lane] != row[lane]; });
    });
}

/// Copies of baselines, whose pivots can be changed.
class RestatedBaselines {
public:
    /// Copies the rows, and points `rows` at the copies. `pivot_of(lane)` is called once for each
    /// rotation, in order.
    void restate(const RowFormat& format, Baselines& rows, const auto& pivot_of) {
        copy(format, rows);
        for (const std::uint32_t lane : format.pivots()) {
            const Lane pivot = pivot_of(lane);
            for (std::size_t row = 0; row < rows.size(); ++row) {
                set_pivot(&lanes_[row * format.size() + lane], pivot, format[lane + 1]);
            }
        }
    }

private:
    void copy(const RowFormat& format, Baselines& rows);
    static void set_pivot(Lane* rotation, Lane pivot, LaneFormat part);

    std::vector<Lane> lanes_;
};

} // namespace entangle::wire
