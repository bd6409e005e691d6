#pragma once

#include <entangle/detail/field_choices.hpp>

#include <glm/fwd.hpp>

#include <tuple>

namespace entangle {

/// How a field is sent; made by the functions below. Options on a vector or a container apply
/// to its elements, and those on a map to its values. A number with no option is sent exactly.
///
/// A value that does not fit is replaced by the nearest that does, NaN by zero, and is reported.
/// A message or an export with such a value is refused instead.
class FieldOption {
public:
    constexpr explicit FieldOption(const detail::FieldChoices& choice) : choice_{choice} {}

private:
    friend detail::Access;
    friend constexpr FieldOption predicted_at(const FieldOption& finer);
    detail::FieldChoices choice_;
};

/// Sends a float as a whole number of steps, of which 32 bits' worth are in range.
constexpr FieldOption precision(float step) {
    return FieldOption{{.precision = step}};
}

/// Limits an integer, an enum or a float that has a `precision`. Both ends are included.
template <typename Low, typename High>
constexpr FieldOption range(Low min, High max) {
    return FieldOption{{.min = detail::bound_of(min), .max = detail::bound_of(max)}};
}

/// Sends radians in 2 to 24 bits. They arrive in [-pi, pi), and blend the short way round.
constexpr FieldOption angle(unsigned bits) {
    return FieldOption{{.angle_bits = bits}};
}

/// Sends a quaternion as its three smallest parts, of 4 to 20 bits each. The default is 15.
constexpr FieldOption rotation(unsigned bits) {
    return FieldOption{{.rotation_bits = bits}};
}

/// Gives a field of a predicted component a finer `precision`, `angle` or `rotation` on entities
/// that have an `Owner`. Both sides then round it that finely after each tick, and only the owner
/// is sent the extra bits. Without it, a tick's movement is rounded to whole steps of what all are
/// sent.
///
///     .field("value", &Position::value, precision(0.01F), predicted_at(precision(0.0001F)))
constexpr FieldOption predicted_at(const FieldOption& finer) {
    return FieldOption{{.fine_precision = finer.choice_.precision,
                        .fine_angle_bits = finer.choice_.angle_bits,
                        .fine_rotation_bits = finer.choice_.rotation_bits,
                        .has_fine = true}};
}

/// A prediction of this float counts as right while it is within `most` of the server's value. For
/// a quaternion, `most` is an angle in radians. It is for a step that does not repeat exactly, and
/// is not hashed.
constexpr FieldOption tolerance(float most) {
    return FieldOption{{.tolerance = most}};
}

/// The float runs from `low` up to `high` and then starts again, as an animation's phase does, so
/// it blends the short way round. It is not hashed.
constexpr FieldOption wraps(double low, double high) {
    return FieldOption{{.wrap_low = low, .wrap_high = high}};
}

/// The float or quaternion is never blended: it changes at its tick, as an integer does. It is not
/// hashed.
constexpr FieldOption discrete() {
    return FieldOption{{.is_discrete = true}};
}

/// Bounds a `std::string`, in bytes. Every string needs one.
constexpr FieldOption max_length(std::size_t bytes) {
    return FieldOption{{.max_length = bytes}};
}

/// Bounds a `std::vector`, a map or a set, in elements. Each needs one.
constexpr FieldOption max_size(std::size_t elements) {
    return FieldOption{{.max_size = elements}};
}

/// Specialise this to use the game's own vector or quaternion type in fields:
///
///     template <> struct entangle::Adapter<Vec3> {
///         static auto parts(Vec3& v) { return std::tie(v.x, v.y, v.z); }
///     };
///
/// For a quaternion, list x, y, z, w and add `static constexpr bool is_rotation = true;`.
template <typename T>
struct Adapter {};

template <typename T, glm::qualifier Q>
struct Adapter<glm::vec<2, T, Q>> {
    static auto parts(glm::vec<2, T, Q>& v) { return std::tie(v.x, v.y); }
};

template <typename T, glm::qualifier Q>
struct Adapter<glm::vec<3, T, Q>> {
    static auto parts(glm::vec<3, T, Q>& v) { return std::tie(v.x, v.y, v.z); }
};

template <typename T, glm::qualifier Q>
struct Adapter<glm::vec<4, T, Q>> {
    static auto parts(glm::vec<4, T, Q>& v) { return std::tie(v.x, v.y, v.z, v.w); }
};

template <typename T, glm::qualifier Q>
struct Adapter<glm::qua<T, Q>> {
    static constexpr bool is_rotation = true;
    static auto parts(glm::qua<T, Q>& q) { return std::tie(q.x, q.y, q.z, q.w); }
};

} // namespace entangle
