#include "schema/compile_scalar.hpp"

#include <limits>
#include <numbers>

namespace entangle::schema {
namespace {

using wire::Scalar;

Result<Scalar> compile_integer(Scalar scalar, const detail::FieldChoices& option) {
    const unsigned width = scalar.bytes * 8U;
    const std::uint64_t type_span = ~std::uint64_t{0} >> (64 - width);
    const std::uint64_t type_low = scalar.is_signed ? ~(type_span / 2) : 0;
    scalar.kind = Scalar::Kind::integer;
    scalar.bounded = option.min || width < 32;
    scalar.low = static_cast<std::int64_t>(type_low);
    scalar.span = type_span;
    if (!option.min) {
        return scalar;
    }
    // Subtracting `type_low` with wrap-around orders signed and unsigned bounds alike.
    for (const detail::Bound& bound : {*option.min, *option.max}) {
        const bool same_sign = (bound.real < 0) == (scalar.is_signed && bound.integer >> 63U != 0);
        if (bound.integer - type_low > type_span || !same_sign ||
            std::trunc(bound.real) != bound.real) {
            return invalid("its range does not fit its integer type");
        }
    }
    if (option.min->integer - type_low > option.max->integer - type_low) {
        return invalid("its range ends before it starts");
    }
    scalar.low = static_cast<std::int64_t>(option.min->integer);
    scalar.span = option.max->integer - option.min->integer;
    return scalar;
}

Result<Scalar> compile_stepped(Scalar scalar, const detail::FieldChoices& option) {
    if (!std::isnormal(*option.precision) || *option.precision < 0) {
        return invalid("its precision must be a positive number");
    }
    // 0.01F is not quite a hundredth, but whole numbers should still arrive whole.
    const double steps = 1.0 / double{*option.precision};
    const bool whole = std::abs(std::round(steps) - steps) < steps * 1e-7;
    scalar.kind = Scalar::Kind::stepped;
    scalar.steps_per_unit = whole ? std::round(steps) : steps;
    scalar.step = 1 / scalar.steps_per_unit;
    scalar.bounded = option.min.has_value();
    scalar.low = -std::int64_t{std::numeric_limits<std::int32_t>::max()};
    scalar.span = wire::low_bits(32) - 1;
    if (scalar.bounded) {
        const double low = std::round(option.min->real * scalar.steps_per_unit);
        const double span = std::round(option.max->real * scalar.steps_per_unit) - low;
        if (const bool sound = span >= 0 && span < 0x1p32 && std::abs(low) < 0x1p50; !sound) {
            return invalid("its range must run upward, over fewer than 2^32 steps");
        }
        scalar.low = static_cast<std::int64_t>(low);
        scalar.span = static_cast<std::uint64_t>(span);
    }
    return scalar;
}

Result<Scalar> compile_real(Scalar scalar, const detail::FieldChoices& option) {
    if (option.angle_bits) {
        if (*option.angle_bits < 2 || *option.angle_bits > 24 || option.precision || option.min) {
            return invalid("an angle takes 2 to 24 bits, and no precision or range");
        }
        scalar.kind = Scalar::Kind::angle;
        scalar.bits = static_cast<std::uint8_t>(*option.angle_bits);
        scalar.step = std::ldexp(2 * std::numbers::pi, -int{scalar.bits});
        scalar.steps_per_unit = 1 / scalar.step;
        return scalar;
    }
    if (option.precision) {
        return compile_stepped(scalar, option);
    }
    if (option.min) {
        return invalid("a float with a range needs a precision too");
    }
    scalar.kind = Scalar::Kind::exact;
    return scalar;
}

Result<Scalar> compile_rotation(const detail::Member& member, const detail::FieldChoices& option) {
    const auto is_real = [&](const detail::Member& part) {
        return part.shape == detail::Shape::real && part.bytes == member.children[0].bytes;
    };
    if (member.children.size() != 4 || !std::ranges::all_of(member.children, is_real)) {
        return invalid("a rotation's Adapter must give four floats");
    }
    const unsigned bits = option.rotation_bits.value_or(15);
    if (bits < 4 || bits > 20) {
        return invalid("a rotation takes 4 to 20 bits");
    }
    Scalar scalar{.kind = Scalar::Kind::rotation,
                  .bytes = static_cast<std::uint8_t>(member.children[0].bytes),
                  .bits = static_cast<std::uint8_t>(bits)};
    for (std::size_t part = 0; part < 4; ++part) {
        scalar.offsets[part] = static_cast<std::uint32_t>(member.children[part].offset);
    }
    return scalar;
}

} // namespace

Result<LocalOptions> compile_local_options(const Scalar& scalar,
                                           const detail::FieldChoices& option) {
    if (!scalar.blends()) {
        return LocalOptions{};
    }
    LocalOptions options{.tolerance = option.tolerance.value_or(0),
                         .is_discrete = option.is_discrete};
    if (!std::isfinite(options.tolerance) || options.tolerance < 0) {
        return invalid("its tolerance must be a number from 0 up");
    }
    if (option.wrap_low && scalar.kind != Scalar::Kind::rotation) {
        options.low = *option.wrap_low;
        options.period = *option.wrap_high - options.low;
        if (!std::isnormal(options.period) || options.period < 0 || option.angle_bits) {
            return invalid("wraps() takes a low end and a higher one, and an angle needs none");
        }
    }
    return options;
}

Result<Scalar> compile_scalar(const detail::Member& member, const detail::FieldChoices& option) {
    const Scalar scalar{.bytes = static_cast<std::uint8_t>(member.bytes),
                        .is_signed = member.is_signed};
    switch (member.shape) {
    case detail::Shape::integer:
        return compile_integer(scalar, option);
    case detail::Shape::real:
        return compile_real(scalar, option);
    case detail::Shape::rotation:
        return compile_rotation(member, option);
    default:
        return scalar;
    }
}

} // namespace entangle::schema
