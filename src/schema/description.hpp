#pragma once

#include "schema/catalog.hpp"

namespace entangle::schema {

/// One thing about a schema that the server and the client must agree on.
struct Fact {
    /// What the fact is about, by ids and field numbers.
    std::string key;
    /// The same by names, for people. Names may differ, so the label is not hashed.
    std::string label;
    /// The fact itself. The wording is hashed, so changing it breaks every game's compatibility.
    std::string text;
};

/// Every fact about a schema, in a fixed order.
using Description = std::vector<Fact>;

[[nodiscard]] Description describe(const Catalog& catalog);
[[nodiscard]] std::uint64_t hash_of(const Description& description);

void write(wire::BitWriter& out, const Description& description);
[[nodiscard]] Description read_description(wire::BitReader& in);

/// A schema to compare, and the words that place it in a sentence, such as "on the server".
struct Side {
    const Description* description;
    std::string_view where;
};

/// A sentence for each difference. If one side lacks a type or field, its members are not listed.
[[nodiscard]] std::vector<std::string> differences(Side first, Side second);
/// The first difference, and how many more there are. There must be at least one.
[[nodiscard]] std::string summarise(const std::vector<std::string>& differences);

} // namespace entangle::schema
