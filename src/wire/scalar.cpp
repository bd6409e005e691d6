#include "wire/scalar.hpp"

#include <limits>
#include <numbers>

namespace entangle::wire {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

using Quaternion = std::array<double, 4>;

/// A number wider than 32 bits takes two lanes, the low half first.
std::uint64_t join(const Scalar& scalar, const Lane* lanes) {
    return scalar.lane_count() == 1 ? lanes[0] : std::uint64_t{lanes[1]} << 32U | lanes[0];
}

void split(const Scalar& scalar, std::uint64_t value, Lane* lanes) {
    lanes[0] = static_cast<Lane>(value);
    if (scalar.lane_count() == 2) {
        lanes[1] = static_cast<Lane>(value >> 32U);
    }
}

/// Widens an integer to 64 bits, keeping its sign.
template <typename Unsigned>
std::uint64_t load_as(const std::byte* at, bool is_signed) {
    const auto value = load_unaligned<Unsigned>(at);
    return is_signed ? static_cast<std::uint64_t>(static_cast<std::make_signed_t<Unsigned>>(value))
                     : value;
}

std::uint64_t load_integer(const Scalar& scalar, const std::byte* object) {
    const std::byte* at = object + scalar.offsets[0];
    switch (scalar.bytes) {
    case 1:
        return load_as<std::uint8_t>(at, scalar.is_signed);
    case 2:
        return load_as<std::uint16_t>(at, scalar.is_signed);
    case 4:
        return load_as<std::uint32_t>(at, scalar.is_signed);
    default:
        return load_as<std::uint64_t>(at, scalar.is_signed);
    }
}

bool quantise_integer(const Scalar& scalar, const std::byte* object, Lane* lanes) {
    const std::uint64_t value = load_integer(scalar, object);
    if (!scalar.bounded) {
        split(scalar, value, lanes);
        return true;
    }
    const auto low = static_cast<std::uint64_t>(scalar.low);
    const bool below =
        scalar.is_signed ? static_cast<std::int64_t>(value) < scalar.low : value < low;
    split(scalar, below ? 0 : std::min(value - low, scalar.span), lanes);
    return !below && value - low <= scalar.span;
}

/// The nearest value that is finite in the scalar's type, or 0 for a NaN.
double finite(double value, const Scalar& scalar) {
    const double max = scalar.bytes == sizeof(float) ? double{std::numeric_limits<float>::max()}
                                                     : std::numeric_limits<double>::max();
    return std::isnan(value) ? 0 : std::clamp(value, -max, max);
}

bool quantise_exact(const Scalar& scalar, double value, Lane* lanes) {
    const double kept = finite(value, scalar);
    split(scalar,
          scalar.bytes == sizeof(float) ? std::bit_cast<std::uint32_t>(static_cast<float>(kept))
                                        : std::bit_cast<std::uint64_t>(kept),
          lanes);
    return std::isfinite(value);
}

double exact_value(const Scalar& scalar, const Lane* lanes) {
    return scalar.bytes == sizeof(float) ? double{std::bit_cast<float>(lanes[0])}
                                         : std::bit_cast<double>(join(scalar, lanes));
}

bool quantise_angle(const Scalar& scalar, double radians, Lane* lanes) {
    const bool fits = std::isfinite(radians);
    // A huge angle would overflow the count of steps.
    if (!(std::abs(radians) < 1e9)) {
        radians = fits ? std::fmod(radians, full_turn) : 0;
    }
    const std::int64_t steps = Scalar::nearest(radians * scalar.steps_per_unit);
    lanes[0] = static_cast<Lane>(static_cast<std::uint64_t>(steps) & low_bits(scalar.bits));
    return fits;
}

/// The lane value that stands for zero. A rotation's part has an odd number of levels, so that zero
/// is one of them.
double rotation_middle(const Scalar& scalar) {
    return static_cast<double>(low_bits(scalar.bits - 1U));
}

/// The "smallest three" code: which part is largest, then the other three, each within 1/sqrt(2) of
/// zero. The sign is chosen to make the largest part positive, so the reader can work it out.
void pack_rotation(const Scalar& scalar, const Quaternion& parts, double length,
                   std::size_t dropped, Lane* lanes) {
    const double* largest = &parts[dropped];
    const double middle = rotation_middle(scalar);
    const double scale = std::copysign(middle * std::numbers::sqrt2 / length, *largest);
    *lanes++ = static_cast<Lane>(dropped);
    for (const double& part : parts) {
        if (&part != largest) {
            const double level = std::clamp(part * scale, -middle, middle) + middle;
            *lanes++ = static_cast<Lane>(Scalar::nearest(level));
        }
    }
}

Quaternion unpack_rotation(const Scalar& scalar, const Lane* lanes) {
    const std::size_t largest = *lanes++ % 4;
    const double middle = rotation_middle(scalar);
    Quaternion parts{};
    double squares = 0;
    for (std::size_t part = 0; part < parts.size(); ++part) {
        if (part != largest) {
            parts[part] = (*lanes++ - middle) / (middle * std::numbers::sqrt2);
            squares += parts[part] * parts[part];
        }
    }
    parts[largest] = std::sqrt(std::max(0.0, 1 - squares));
    // Lanes from a peer may add up to more than a unit quaternion.
    if (squares > 1) {
        for (double& part : parts) {
            part /= std::sqrt(squares);
        }
    }
    return parts;
}

/// The rotation that the lanes stand for, as the game's struct would hold it.
Quaternion stored_rotation(const Scalar& scalar, const Lane* lanes) {
    Quaternion parts = unpack_rotation(scalar, lanes);
    for (double& part : parts) {
        part = scalar.bytes == sizeof(float) ? double{static_cast<float>(part)} : part;
    }
    return parts;
}

/// Sets the lanes to the first code that gives back exactly this rotation, if there is one.
bool pack_exactly(const Scalar& scalar, const Quaternion& parts, Lane* lanes) {
    for (std::size_t dropped = 0; dropped < parts.size(); ++dropped) {
        std::array<Lane, 4> tried{};
        pack_rotation(scalar, parts, 1, dropped, tried.data());
        if (stored_rotation(scalar, tried.data()) == parts) {
            std::ranges::copy(tried, lanes);
            return true;
        }
    }
    return false;
}

bool quantise_rotation(const Scalar& scalar, const std::byte* object, Lane* lanes) {
    Quaternion parts{};
    double squares = 0;
    for (unsigned part = 0; part < parts.size(); ++part) {
        parts[part] = scalar.load_real(object, part);
        squares += parts[part] * parts[part];
    }
    const bool fits = std::isfinite(squares) && squares > 1e-12;
    parts = fits ? parts : Quaternion{0, 0, 0, 1};
    const double length = fits ? std::sqrt(squares) : 1;
    const auto magnitude = [](double part) { return std::abs(part); };
    const auto largest = std::ranges::max_element(parts, {}, magnitude);
    // Rounding can swap the order of two parts that are within a few levels of each other. A value
    // that is already rounded must then keep its code, or it would change at every rounding.
    const double near = magnitude(*largest) - 3 * length / rotation_middle(scalar);
    const bool is_tie =
        std::ranges::count_if(parts, [&](double part) { return magnitude(part) > near; }) > 1;
    if (is_tie && pack_exactly(scalar, parts, lanes)) [[unlikely]] {
        return fits;
    }
    pack_rotation(scalar, parts, length, static_cast<std::size_t>(largest - parts.begin()), lanes);
    if (is_tie) [[unlikely]] {
        pack_exactly(scalar, stored_rotation(scalar, lanes), lanes);
    }
    return fits;
}

} // namespace

double Scalar::load_whole(const std::byte* object) const {
    const std::uint64_t value = load_integer(*this, object);
    return is_signed ? static_cast<double>(static_cast<std::int64_t>(value))
                     : static_cast<double>(value);
}

bool Scalar::quantise_other(const std::byte* object, Lane* lanes) const {
    switch (kind) {
    case Kind::boolean:
        lanes[0] = object[offsets[0]] != std::byte{0} ? 1 : 0;
        return true;
    case Kind::integer:
        return quantise_integer(*this, object, lanes);
    case Kind::exact:
        return quantise_exact(*this, load_real(object), lanes);
    case Kind::angle:
        return quantise_angle(*this, load_real(object), lanes);
    default:
        return quantise_rotation(*this, object, lanes);
    }
}

void Scalar::dequantise_other(const Lane* lanes, std::byte* object) const {
    switch (kind) {
    case Kind::boolean:
        object[offsets[0]] = static_cast<std::byte>(lanes[0] & 1U);
        break;
    case Kind::integer: {
        const std::uint64_t sent = join(*this, lanes);
        const auto value = bounded ? static_cast<std::uint64_t>(low) + std::min(sent, span) : sent;
        for (unsigned byte = 0; byte < bytes; ++byte) {
            object[offsets[0] + byte] = static_cast<std::byte>(value >> (8 * byte));
        }
        break;
    }
    case Kind::exact:
        store_real(object, finite(exact_value(*this, lanes), *this));
        break;
    default:
        const Quaternion parts = unpack_rotation(*this, lanes);
        for (unsigned part = 0; part < parts.size(); ++part) {
            store_real(object, parts[part], part);
        }
    }
}

bool Scalar::holds(const Lane* lanes) const {
    if (kind == Kind::exact) {
        return std::isfinite(exact_value(*this, lanes));
    }
    return !bounded || join(*this, lanes) <= span;
}

std::string Scalar::to_text(const Lane* lanes) const {
    // Decode into a small buffer, which stands in for the game's struct.
    Scalar packed = *this;
    packed.offsets = {0, 8, 16, 24};
    std::array<std::byte, 32> object{};
    packed.dequantise(lanes, object.data());
    const auto real = [&](unsigned part) {
        const double value = packed.load_real(object.data(), part);
        return bytes == sizeof(float) ? shortest_text(static_cast<float>(value))
                                      : shortest_text(value);
    };
    switch (kind) {
    case Kind::boolean:
        return lanes[0] != 0 ? "true" : "false";
    case Kind::integer: {
        const std::uint64_t value = load_integer(packed, object.data());
        return is_signed ? std::to_string(static_cast<std::int64_t>(value)) : std::to_string(value);
    }
    case Kind::rotation:
        return std::string{"["}.append(real(0)) + ", " + real(1) + ", " + real(2) + ", " + real(3) +
               "]";
    default:
        return real(0);
    }
}

} // namespace entangle::wire
