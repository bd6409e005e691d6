#include "schema/blend.hpp"

namespace entangle::schema {

using wire::Scalar;

namespace {

ENTANGLE_INLINE double mix(const Leaf& leaf, double from, double to, double fraction) {
    const double change = way_between(leaf, from, to);
    return change == 0 ? from : moved_by(leaf, from, change * fraction);
}

void blend_leaf(const Leaf& leaf, const std::byte* from, const std::byte* to, double fraction,
                std::byte* out) {
    const Scalar& scalar = leaf.scalar;
    if (leaf.options.is_discrete) {
        return;
    }
    if (scalar.kind == Scalar::Kind::rotation) {
        store_rotation(
            scalar, out,
            glm::slerp(load_rotation(scalar, from), load_rotation(scalar, to), fraction));
    } else if (scalar.blends()) {
        scalar.store_real(out, mix(leaf, scalar.load_real(from), scalar.load_real(to), fraction));
    }
}

} // namespace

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

double distance_in(const Leaf& leaf, const std::byte* one, const std::byte* other) {
    const Scalar& scalar = leaf.scalar;
    if (scalar.kind != Scalar::Kind::rotation) {
        return std::abs(way_between(leaf, scalar.load_real(one), scalar.load_real(other)));
    }
    const glm::dquat turn =
        load_rotation(scalar, one) * glm::conjugate(load_rotation(scalar, other));
    return 2 * std::atan2(std::hypot(turn.x, turn.y, turn.z), std::abs(turn.w));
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
        blend_leaf(leaf, from, to, fraction, out);
    }
}

void blend_rows(const Type& type, const wire::Lane* from, const wire::Lane* to, double fraction,
                std::byte* out, std::byte* scratch) {
    for (const Leaf& leaf : type.leaves) {
        const Scalar& scalar = leaf.scalar;
        if (scalar.is_in_steps() && !leaf.options.is_discrete) [[likely]] {
            scalar.store_real(out, mix(leaf, scalar.real_of(from[leaf.first_lane]),
                                       scalar.real_of(to[leaf.first_lane]), fraction));
        } else {
            scalar.dequantise(from + leaf.first_lane, out);
            scalar.dequantise(to + leaf.first_lane, scratch);
            blend_leaf(leaf, out, scratch, fraction, out);
        }
    }
}

} // namespace entangle::schema
