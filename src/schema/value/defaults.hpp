#pragma once

// The values that fields have when nothing has set them.

#include "schema/value/value.hpp"

namespace entangle::schema {

/// A default-constructed object that encloses some nodes, or null if there is none to be had.
using Sample = std::shared_ptr<const std::byte>;

/// The object that encloses the node's children, given the one that encloses the node.
[[nodiscard]] Sample sample_inside(const Node& node, const Sample& enclosing);

/// Appends the node's default: as the sample has it, else as its schema has stored it, else zero.
void put_default(const Node& node, const Sample& enclosing, Fidelity fidelity, Value& out);

} // namespace entangle::schema
