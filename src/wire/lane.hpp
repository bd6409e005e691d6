#pragma once

#include "wire/codes.hpp"

namespace entangle::wire {

/// One quantised number. All state of a fixed size is held as rows of lanes.
using Lane = std::uint32_t;

/// What the codes need to know about a lane's values.
struct LaneFormat {
    /// Arithmetic on the lane wraps at this many bits.
    std::uint8_t width = 32;
    /// A signed number with no stated range, so small values deserve short codes.
    bool open = false;
    /// A measure that tends to go on changing at the same rate, unlike a count or a flag.
    bool continuous = false;
    /// Says which part of a rotation is left out. The next three lanes are the other parts.
    bool pivot = false;
};

/// `to - from`, the shorter way round the lane's range.
constexpr std::int32_t difference(Lane to, Lane from, LaneFormat format) {
    const unsigned spare = 32U - format.width;
    return static_cast<std::int32_t>((to - from) << spare) >> spare;
}

constexpr Lane wrap(Lane value, LaneFormat format) {
    return value & static_cast<Lane>(low_bits(format.width));
}

/// Rows are short, so a call to `memcpy` would cost more than the copy. Two overlapping copies of a
/// fixed size compile to plain moves.
inline void copy_lanes(const Lane* from, std::size_t count, Lane* to) {
    const auto copy = [&](std::size_t first, std::size_t length) {
        std::memcpy(to + first, from + first, length * sizeof(Lane));
    };
    if (count > 8) {
        copy(0, count);
    } else if (count >= 4) {
        copy(0, 4);
        copy(count - 4, 4);
    } else if (count >= 2) {
        copy(0, 2);
        copy(count - 2, 2);
    } else if (count == 1) {
        copy(0, 1);
    }
}

/// Writes a lane by itself, with no baseline.
template <typename Writer>
void put_lane(Writer& out, Lane value, LaneFormat format) {
    if (format.open) {
        put_sized(out, zigzag(static_cast<std::int32_t>(value)));
    } else {
        out.put(value, format.width);
    }
}

template <typename Reader>
Lane get_lane(Reader& in, LaneFormat format) {
    return format.open ? static_cast<Lane>(unzigzag(get_sized<Lane>(in)))
                       : static_cast<Lane>(in.get(format.width));
}

} // namespace entangle::wire
