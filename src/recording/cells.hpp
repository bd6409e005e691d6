#pragma once

// A value as a recording holds it: its fields in order, as 32-bit cells. Unlike lanes, parcels and
// bits, this form never changes.

#include "schema/layout.hpp"
#include "schema/value.hpp"

namespace entangle::recording {

using Cell = std::uint32_t;
/// Every value has at least one.
using Cells = std::vector<Cell>;

/// Hears the parts of a value, in order.
class CellVisitor {
public:
    virtual void number(const schema::Node& /*node*/, const wire::Lane* /*lanes*/) {}
    virtual void reference(NetRef /*ref*/) {}
    /// A string, or what a serializer wrote: nothing, if that was too large to send.
    virtual void bytes(const schema::Node& /*node*/,
                       std::optional<std::span<const Cell>> /*bytes*/) {}
    /// Around the members of a struct or a sequence, and before each.
    virtual void open(const schema::Node& /*node*/, std::size_t /*members*/) {}
    virtual void member(const schema::Node& /*node*/, std::size_t /*index*/) {}
    virtual void close(const schema::Node& /*node*/) {}

    virtual ~CellVisitor() = default;
};

/// Whether the cells are a value of this node. All other functions require that they are.
[[nodiscard]] bool fits(const schema::Node& node, const Cells& cells);
void visit(const schema::Node& node, const Cells& cells, CellVisitor& visitor);

/// A message, to and from its form on the wire.
void to_cells(const schema::Node& node, const schema::Value& value, Cells& cells);
void from_cells(const schema::Node& node, const Cells& cells, schema::Value& value);

/// A component, to and from its part of an entity's lanes and parcels.
void to_cells(const schema::Layout::Part& part, const wire::Lane* row,
              const schema::Value* const* parcels, Cells& cells);
void from_cells(const schema::Layout::Part& part, const Cells& cells, wire::Lane* row,
                schema::Value* parcels);

} // namespace entangle::recording
