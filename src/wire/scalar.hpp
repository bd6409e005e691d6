#pragma once

#include "wire/lane.hpp"

#include <array>
#include <cmath>

namespace entangle::wire {

/// A number or quaternion inside a game's struct, and how it maps to lanes.
struct Scalar {
    enum class Kind : std::uint8_t { boolean, integer, exact, stepped, angle, rotation };
    static constexpr unsigned max_lanes = 4;

    Kind kind{};
    /// The size of the number in memory.
    std::uint8_t bytes = 0;
    bool is_signed = false;
    /// Whether lanes count from `low`, rather than from zero in two's complement.
    bool bounded = false;
    /// Of an angle, or of each part of a rotation.
    std::uint8_t bits = 0;
    /// A rotation's x, y, z and w. Other kinds use the first.
    std::array<std::uint32_t, 4> offsets{};
    /// The range of an integer, or of a stepped float in steps.
    std::int64_t low = 0;
    std::uint64_t span = 0;
    double step = 1;
    double steps_per_unit = 1;

    [[nodiscard]] unsigned lane_count() const;
    [[nodiscard]] LaneFormat lane_format(unsigned lane) const;
    /// Whether values in between two of its values make sense.
    [[nodiscard]] bool blends() const { return kind != Kind::boolean && kind != Kind::integer; }

    [[nodiscard]] double load_real(const std::byte* object, unsigned part = 0) const {
        return bytes == sizeof(float) ? load<float>(object + offsets[part])
                                      : load<double>(object + offsets[part]);
    }

    /// An integer's value.
    [[nodiscard]] double load_whole(const std::byte* object) const;

    void store_real(std::byte* object, double value, unsigned part = 0) const {
        if (bytes == sizeof(float)) {
            const auto narrow = static_cast<float>(value);
            std::memcpy(object + offsets[part], &narrow, sizeof narrow);
        } else {
            std::memcpy(object + offsets[part], &value, sizeof value);
        }
    }

    /// Returns false if the value did not fit, and the nearest that does was taken.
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

    /// Any lanes give a value in range.
    void dequantise(const Lane* lanes, std::byte* object) const {
        if (kind == Kind::angle) {
            store_real(object, difference(lanes[0], 0, {.width = bits}) * step);
            return;
        }
        if (kind != Kind::stepped) {
            dequantise_other(lanes, object);
            return;
        }
        const std::int64_t steps =
            bounded ? low + static_cast<std::int64_t>(std::min<std::uint64_t>(lanes[0], span))
                    : static_cast<std::int32_t>(lanes[0]);
        store_real(object, static_cast<double>(steps) * step);
    }

    /// Whether `quantise` could have given these lanes' range of values.
    [[nodiscard]] bool holds(const Lane* lanes) const;
    /// The value that the lanes stand for, for people.
    [[nodiscard]] std::string to_text(const Lane* lanes) const;

    /// Rounds half away from zero, whatever the floating-point mode, and with no library call.
    static std::int64_t nearest(double value) {
        return static_cast<std::int64_t>(value + std::copysign(0.5, value));
    }

private:
    template <typename T>
    static T load(const std::byte* at) {
        T value{};
        std::memcpy(&value, at, sizeof value);
        return value;
    }

    bool quantise_other(const std::byte* object, Lane* lanes) const;
    void dequantise_other(const Lane* lanes, std::byte* object) const;
};

/// The shortest text that reads back as the same number, on every platform.
[[nodiscard]] std::string shortest_text(float value);
[[nodiscard]] std::string shortest_text(double value);

} // namespace entangle::wire
