#pragma once

// Carries numbers from one scalar to another.

#include "schema/value/value.hpp"

namespace entangle::mapping {

using schema::Fidelity;

/// How the values on each side of a mapping are encoded.
struct Fidelities {
    Fidelity from{};
    Fidelity to{};
};

inline constexpr Fidelities on_the_wire{Fidelity::wire, Fidelity::wire};
inline constexpr Fidelities in_full{Fidelity::full, Fidelity::full};

/// Whether both give every value the same bits, with the same meaning.
[[nodiscard]] bool is_same(const wire::Scalar& from, const wire::Scalar& to, Fidelities fidelities);
/// Whether some value would have to be clamped, or lose digits other than by the wire's rounding.
[[nodiscard]] bool may_change(const wire::Scalar& from, const wire::Scalar& to,
                              Fidelities fidelities);

/// Reads a number and writes the nearest that fits. Returns false if that is another. Either both
/// nodes are rotations, or neither is.
bool convert_number(const schema::Node& from, const schema::Node& to, Fidelities fidelities,
                    wire::BitReader& in, wire::BitWriter& out);

/// The same between the lanes of two floats, angles or rotations.
void convert_lanes(const wire::Scalar& from, const wire::Lane* in, const wire::Scalar& to,
                   wire::Lane* out);

/// The scalar `own`, rounded as `theirs` is and within both ranges, if it can be. It keeps its
/// place and size in memory.
[[nodiscard]] wire::Scalar rounded_like(const wire::Scalar& own, const wire::Scalar& theirs);

} // namespace entangle::mapping
