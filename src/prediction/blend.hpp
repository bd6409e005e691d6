#pragma once

#include "schema/catalog.hpp"

namespace entangle::prediction {

/// Sets the floats, angles and rotations of `out` to `share` of the way from `from` to `to`, or
/// beyond if that is above 1. Its other members are left alone. `out` may be either of them.
void blend(const schema::Type& type, const std::byte* from, const std::byte* to, double share,
           std::byte* out);

/// Makes an object hold exactly what the wire would deliver, calling `on_misfit(leaf)` for each
/// value that had to be clamped.
template <typename OnMisfit>
void round_to_wire(const schema::Type& type, std::byte* object, const OnMisfit& on_misfit) {
    for (const schema::Leaf& leaf : type.leaves) {
        std::array<wire::Lane, wire::Scalar::max_lanes> lanes{};
        if (!leaf.scalar.quantise(object, lanes.data())) {
            on_misfit(leaf);
        }
        leaf.scalar.dequantise(lanes.data(), object);
    }
}

/// A visible difference from the true value, which fades.
class Offset {
public:
    /// Makes the offset whatever turns `actual` into `shown`.
    void set(const schema::Type& type, const std::byte* shown, const std::byte* actual);
    void clear() { strength_ = 0; }
    void fade(double factor);
    void apply(const schema::Type& type, std::byte* object) const;

private:
    /// By leaf: a difference, or a rotation.
    std::vector<std::array<double, 4>> parts_;
    double strength_ = 0;
};

} // namespace entangle::prediction
