#pragma once

// A value as a recording stores it: its fields in order, as 32-bit words. The wire's lanes and
// parcels may change between releases, but this form never does.

#include "schema/layout.hpp"
#include "schema/value/value.hpp"

namespace entangle::recording {

using Word = std::uint32_t;
/// One value. Every value has at least one word, so an empty list can mean an absent component.
using Words = std::vector<Word>;

/// Is called for each part of a value, in order.
class WordVisitor {
public:
    virtual void number(const schema::Node& /*node*/, const wire::Lane* /*lanes*/) {}
    virtual void reference(NetRef /*ref*/) {}
    /// A string, or a custom serializer's output. Output that was too large to send is absent.
    virtual void bytes(const schema::Node& /*node*/,
                       std::optional<std::span<const Word>> /*bytes*/) {}
    /// `open` and `close` surround the members of a struct or sequence; `member` precedes each.
    /// They also surround a variant's value, and `members` is then the index of its alternative.
    virtual void open(const schema::Node& /*node*/, std::size_t /*members*/) {}
    virtual void member(const schema::Node& /*node*/, std::size_t /*index*/) {}
    virtual void close(const schema::Node& /*node*/) {}

    virtual ~WordVisitor() = default;
};

/// Whether the words are a valid value of the node's type. `visit` and `from_words` require it.
[[nodiscard]] bool fits(const schema::Node& node, const Words& words);
void visit(const schema::Node& node, const Words& words, WordVisitor& visitor);

/// Converts a message from and to its form on the wire.
void to_words(const schema::Node& node, const schema::Value& value, Words& words);
void from_words(const schema::Node& node, const Words& words, schema::Value& value);

/// Converts a component from and to its part of an entity's row and parcels.
void to_words(const schema::Layout::Part& part, const wire::Lane* row,
              const schema::Value* const* parcels, Words& words);
void from_words(const schema::Layout::Part& part, const Words& words, wire::Lane* row,
                schema::Value* parcels);

} // namespace entangle::recording
