#pragma once

#include "schema/catalog.hpp"

#include <glm/gtc/quaternion.hpp>

#include <numbers>

namespace entangle::schema {

/// Sets the floats, angles and rotations of `out` to `fraction` of the way from `from` to `to`, or
/// beyond for a fraction above 1. Other members, and discrete ones, are left alone. `out` may be
/// `from` or `to`.
void blend(const Type& type, const std::byte* from, const std::byte* to, double fraction,
           std::byte* out);

/// The same as to dequantise two rows and blend them, into an object whose other members stay.
/// `scratch` is a spare object.
void blend_rows(const Type& type, const wire::Lane* from, const wire::Lane* to, double fraction,
                std::byte* out, std::byte* scratch);

/// Rounds the numbers inside a vector, an optional or a long array.
void round_parcel(const Node& node, std::byte* enclosing);

/// The leaves by which a predicted component is rounded, on an entity with an owner or without.
inline const std::vector<Leaf>& rounded_leaves(const Type& type, bool has_owner) {
    return has_owner && type.refinement ? type.fine_leaves : type.leaves;
}

/// Makes an object hold exactly what the wire would deliver to whoever predicts it, calling
/// `on_misfit(leaf)` for each value that had to be clamped.
template <typename OnMisfit>
void round_to_wire(const Type& type, bool has_owner, std::byte* object, const OnMisfit& on_misfit) {
    for (const Leaf& leaf : rounded_leaves(type, has_owner)) {
        std::array<wire::Lane, wire::Scalar::max_lanes> lanes{};
        if (!leaf.scalar.quantise(object, lanes.data())) {
            on_misfit(leaf);
        }
        leaf.scalar.dequantise(lanes.data(), object);
    }
    for (const Node& parcel : type.parcels) {
        round_parcel(parcel, object);
    }
}

// The arithmetic of `blend`, which a client's fading corrections share.
[[nodiscard]] glm::dquat load_rotation(const wire::Scalar& scalar, const std::byte* object);
/// Normalises the rotation first.
void store_rotation(const wire::Scalar& scalar, std::byte* object, const glm::dquat& rotation);
/// An angle brought within half a turn of zero; any other value as it is.
[[nodiscard]] inline double wrapped(const wire::Scalar& scalar, double value) {
    // The remainder is slow, and seldom needed.
    return scalar.kind == wire::Scalar::Kind::angle && std::abs(value) > std::numbers::pi
               ? std::remainder(value, 2 * std::numbers::pi)
               : value;
}

/// What to add to `from` to reach `to`, the short way round if the leaf wraps or is an angle.
[[nodiscard]] inline double way_between(const Leaf& leaf, double from, double to) {
    return leaf.options.period == 0 ? wrapped(leaf.scalar, to - from)
                                    : std::remainder(to - from, leaf.options.period);
}

/// The sum, brought back into the range of a leaf that wraps or is an angle.
[[nodiscard]] inline double moved_by(const Leaf& leaf, double value, double change) {
    const auto& [tolerance, low, period, is_discrete] = leaf.options;
    const double sum = value + change;
    return period == 0 ? wrapped(leaf.scalar, sum)
                       : sum - period * std::floor((sum - low) / period);
}

/// How far apart two objects are in a leaf that blends. For a rotation that is an angle.
[[nodiscard]] double distance_in(const Leaf& leaf, const std::byte* one, const std::byte* other);

} // namespace entangle::schema
