#pragma once

#include "wire/lane.hpp"

#include <array>
#include <charconv>
#include <cmath>

namespace entangle::wire {

/// A number or quaternion inside a game's struct, and how it maps to lanes.
struct Scalar {
    /// An `exact` float is sent bit for bit, and a `stepped` one as a count of steps.
    enum class Kind : std::uint8_t { boolean, integer, exact, stepped, angle, rotation };
    static constexpr unsigned max_lanes = 4;

    Kind kind{};
    /// The size of the number in memory.
    std::uint8_t bytes = 0;
    bool is_signed = false;
    /// Whether lanes count from `low`, rather than from zero in two's complement.
    bool bounded = false;
    /// The width of an angle, or of each part of a rotation.
    std::uint8_t bits = 0;
    /// Where a rotation's x, y, z and w are in the object. Other kinds use only the first.
    std::array<std::uint32_t, 4> offsets{};
    /// The range of an integer, or of a stepped float in steps.
    std::int64_t low = 0;
    std::uint64_t span = 0;
    double step = 1;
    double steps_per_unit = 1;

    [[nodiscard]] unsigned lane_count() const;
    [[nodiscard]] LaneFormat lane_format(unsigned lane) const;
    /// Whether a value between two others makes sense, so that the scalar can be interpolated.
    [[nodiscard]] bool blends() const { return kind != Kind::boolean && kind != Kind::integer; }

    /// Whether a value in range can lose precision on the wire.
    [[nodiscard]] bool is_rounded() const { return blends() && kind != Kind::exact; }

    [[nodiscard]] double load_real(const std::byte* object, unsigned part = 0) const {
        return bytes == sizeof(float) ? load_unaligned<float>(object + offsets[part])
                                      : load_unaligned<double>(object + offsets[part]);
    }

    /// The value of an integer scalar.
    [[nodiscard]] double load_whole(const std::byte* object) const;

    void store_real(std::byte* object, double value, unsigned part = 0) const {
        if (bytes == sizeof(float)) {
            const auto narrow = static_cast<float>(value);
            std::memcpy(object + offsets[part], &narrow, sizeof narrow);
        } else {
            std::memcpy(object + offsets[part], &value, sizeof value);
        }
    }

    /// Returns false if the value was out of range or not finite, and had to be clamped.
    bool quantise(const std::byte* object, Lane* lanes) const {
        if (kind != Kind::stepped) {
            return quantise_other(object, lanes);
        }
        const double steps = load_real(object) * steps_per_unit;
        const auto first = static_cast<double>(low);
        const double last = first + static_cast<double>(static_cast<std::int64_t>(span));
        const bool fits = steps > first - 0.5 && steps < last + 0.5;
        const double kept = fits ? steps : std::clamp(std::isnan(steps) ? 0 : steps, first, last);
        lanes[0] = static_cast<Lane>(nearest(kept) - (bounded ? low : 0));
        return fits;
    }

    /// Whether the scalar is one lane, which counts steps.
    [[nodiscard]] bool is_in_steps() const { return kind == Kind::stepped || kind == Kind::angle; }
    /// For such a scalar: what `load_real` gives after `dequantise`.
    [[nodiscard]] double real_of(Lane lane) const {
        const double value = static_cast<double>(steps_of(lane)) * step;
        return bytes == sizeof(float) ? static_cast<float>(value) : value;
    }

    /// Stores a value in range whatever the lanes hold, since they may come from a peer.
    void dequantise(const Lane* lanes, std::byte* object) const {
        if (is_in_steps()) {
            store_real(object, static_cast<double>(steps_of(lanes[0])) * step);
        } else {
            dequantise_other(lanes, object);
        }
    }

    /// Whether the lanes stand for a finite value within the scalar's range.
    [[nodiscard]] bool holds(const Lane* lanes) const;
    /// The value that the lanes stand for, as people read it.
    [[nodiscard]] std::string to_text(const Lane* lanes) const;

    /// Rounds half away from zero, whatever the floating-point mode, and with no library call.
    static std::int64_t nearest(double value) {
        return static_cast<std::int64_t>(value + std::copysign(0.5, value));
    }

private:
    [[nodiscard]] std::int64_t steps_of(Lane lane) const {
        if (kind == Kind::angle) {
            return difference(lane, 0, {.width = bits});
        }
        return bounded ? low + static_cast<std::int64_t>(std::min<std::uint64_t>(lane, span))
                       : static_cast<std::int32_t>(lane);
    }

    /// The rarer kinds, kept out of line so that the common ones inline well.
    bool quantise_other(const std::byte* object, Lane* lanes) const;
    void dequantise_other(const Lane* lanes, std::byte* object) const;
};

inline unsigned Scalar::lane_count() const {
    switch (kind) {
    case Kind::rotation:
        return 4;
    case Kind::integer:
        return (bounded ? span > low_bits(32) : bytes == 8) ? 2 : 1;
    case Kind::exact:
        return bytes == 8 ? 2 : 1;
    default:
        return 1;
    }
}

inline LaneFormat Scalar::lane_format(unsigned lane) const {
    ENTANGLE_ASSERT(lane < lane_count(), "a scalar has a format only for its own lanes");
    const auto width = [](unsigned count) { return static_cast<std::uint8_t>(count); };
    const unsigned range_bits = std::clamp(bits_for(span >> (32 * (lane % 2))), 1U, 32U);
    switch (kind) {
    case Kind::boolean:
        return {.width = 1};
    case Kind::exact:
        return {.continuous = true};
    case Kind::angle:
        return {.width = bits, .continuous = true};
    case Kind::rotation:
        return {.width = lane == 0 ? width(2) : bits, .continuous = lane != 0, .pivot = lane == 0};
    default:
        return {width(bounded ? range_bits : 32), !bounded, kind == Kind::stepped};
    }
}

/// The shortest text that reads back as the same number, on every platform.
template <typename Real>
[[nodiscard]] std::string shortest_text(Real value) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

} // namespace entangle::wire
