#include "prediction/blend.hpp"

#include <glm/gtc/quaternion.hpp>

#include <numbers>

namespace entangle::prediction {
namespace {

using wire::Scalar;

/// Below this share of its first size, an offset is dropped so that values settle exactly.
constexpr double least_strength = 1.0 / 1024;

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
    return scalar.kind == Scalar::Kind::angle ? std::remainder(value, 2 * std::numbers::pi) : value;
}

} // namespace

void blend(const schema::Type& type, const std::byte* from, const std::byte* to, double share,
           std::byte* out) {
    for (const schema::Leaf& leaf : type.leaves) {
        const Scalar& scalar = leaf.scalar;
        if (scalar.kind == Scalar::Kind::rotation) {
            store_rotation(
                scalar, out,
                glm::slerp(load_rotation(scalar, from), load_rotation(scalar, to), share));
        } else if (scalar.blends()) {
            const double start = scalar.load_real(from);
            const double change = wrapped(scalar, scalar.load_real(to) - start);
            scalar.store_real(out, change == 0 ? start : wrapped(scalar, start + change * share));
        }
    }
}

void Offset::set(const schema::Type& type, const std::byte* shown, const std::byte* actual) {
    parts_.resize(type.leaves.size());
    strength_ = 1;
    for (std::size_t index = 0; index < parts_.size(); ++index) {
        const Scalar& scalar = type.leaves[index].scalar;
        if (scalar.kind == Scalar::Kind::rotation) {
            const glm::dquat turn =
                load_rotation(scalar, shown) * glm::conjugate(load_rotation(scalar, actual));
            parts_[index] = {turn.w, turn.x, turn.y, turn.z};
        } else if (scalar.blends()) {
            parts_[index][0] = wrapped(scalar, scalar.load_real(shown) - scalar.load_real(actual));
        }
    }
}

void Offset::fade(double factor) {
    strength_ = strength_ * factor > least_strength ? strength_ * factor : 0;
}

void Offset::apply(const schema::Type& type, std::byte* object) const {
    for (std::size_t index = 0; strength_ > 0 && index < parts_.size(); ++index) {
        const Scalar& scalar = type.leaves[index].scalar;
        const auto& [w, x, y, z] = parts_[index];
        if (scalar.kind == Scalar::Kind::rotation) {
            const glm::dquat turn =
                glm::slerp(glm::dquat{1, 0, 0, 0}, glm::dquat{w, x, y, z}, strength_);
            store_rotation(scalar, object, turn * load_rotation(scalar, object));
        } else if (scalar.blends()) {
            scalar.store_real(object, wrapped(scalar, scalar.load_real(object) + w * strength_));
        }
    }
}

} // namespace entangle::prediction
