#include "client/presentation/fading_offset.hpp"

namespace entangle::client {

using schema::load_rotation, schema::store_rotation;
using wire::Scalar;

void FadingOffset::set(const schema::Type& type, const std::byte* shown, const std::byte* actual) {
    by_leaf_.resize(type.leaves.size());
    strength_ = 1;
    for (std::size_t index = 0; index < by_leaf_.size(); ++index) {
        const schema::Leaf& leaf = type.leaves[index];
        const Scalar& scalar = leaf.scalar;
        if (scalar.kind == Scalar::Kind::rotation) {
            by_leaf_[index] =
                load_rotation(scalar, shown) * glm::conjugate(load_rotation(scalar, actual));
        } else if (scalar.blends()) {
            by_leaf_[index].w =
                way_between(leaf, scalar.load_real(actual), scalar.load_real(shown));
        }
    }
}

void FadingOffset::apply(const schema::Type& type, std::byte* object) const {
    for (std::size_t index = 0; strength_ > 0 && index < by_leaf_.size(); ++index) {
        const schema::Leaf& leaf = type.leaves[index];
        const Scalar& scalar = leaf.scalar;
        const glm::dquat& full = by_leaf_[index];
        if (leaf.options.is_discrete) {
            continue;
        }
        if (scalar.kind == Scalar::Kind::rotation) {
            const glm::dquat turn = glm::slerp(glm::dquat{1, {0, 0, 0}}, full, strength_);
            store_rotation(scalar, object, turn * load_rotation(scalar, object));
        } else if (scalar.blends()) {
            scalar.store_real(object, moved_by(leaf, scalar.load_real(object), full.w * strength_));
        }
    }
}

} // namespace entangle::client
