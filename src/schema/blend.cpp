#include "schema/blend.hpp"

#include <numbers>

namespace entangle::schema {

using wire::Scalar;

glm::dquat load_rotation(const Scalar& scalar, const std::byte* object) {
    glm::dquat rotation{};
    rotation.x = scalar.load_real(object, 0);
    rotation.y = scalar.load_real(object, 1);
    rotation.z = scalar.load_real(object, 2);
    rotation.w = scalar.load_real(object, 3);
    return rotation;
}

void store_rotation(const Scalar& scalar, std::byte* object, const glm::dquat& rotation) {
    const glm::dquat unit = glm::normalize(rotation);
    for (unsigned part = 0; const double value : {unit.x, unit.y, unit.z, unit.w}) {
        scalar.store_real(object, value, part++);
    }
}

double wrapped(const Scalar& scalar, double value) {
    // The remainder is slow, and seldom needed.
    return scalar.kind == Scalar::Kind::angle && std::abs(value) > std::numbers::pi
               ? std::remainder(value, 2 * std::numbers::pi)
               : value;
}

void round_parcel(const Node& node, std::byte* enclosing) {
    if (!node.has_rounded_numbers()) {
        return;
    }
    if (node.kind != Node::Kind::scalar) {
        node.each_child(enclosing, round_parcel);
        return;
    }
    std::array<wire::Lane, Scalar::max_lanes> lanes{};
    node.scalar.quantise(enclosing + node.offset, lanes.data());
    node.scalar.dequantise(lanes.data(), enclosing + node.offset);
}

void blend(const Type& type, const std::byte* from, const std::byte* to, double fraction,
           std::byte* out) {
    for (const Leaf& leaf : type.leaves) {
        const Scalar& scalar = leaf.scalar;
        if (scalar.kind == Scalar::Kind::rotation) {
            store_rotation(
                scalar, out,
                glm::slerp(load_rotation(scalar, from), load_rotation(scalar, to), fraction));
        } else if (scalar.blends()) {
            const double start = scalar.load_real(from);
            const double change = wrapped(scalar, scalar.load_real(to) - start);
            scalar.store_real(out,
                              change == 0 ? start : wrapped(scalar, start + change * fraction));
        }
    }
}

} // namespace entangle::schema
