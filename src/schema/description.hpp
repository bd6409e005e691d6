#pragma once

#include "schema/catalog.hpp"

namespace entangle::schema {

/// One thing that both sides must agree on.
struct Fact {
    /// Where, by ids and field numbers.
    std::string key;
    /// Where, by names. It is not hashed.
    std::string label;
    /// What. The wording is hashed, so changing it breaks every game's compatibility.
    std::string text;
};

/// The whole synchronised layout, in a fixed order.
using Description = std::vector<Fact>;

[[nodiscard]] Description describe(const Catalog& catalog);
[[nodiscard]] std::uint64_t hash_of(const Description& description);

void write(wire::BitWriter& out, const Description& description);
[[nodiscard]] Description read_description(wire::BitReader& in);

/// A schema, and the words that place it in a sentence: "on the server".
struct Side {
    const Description* description;
    std::string_view where;
};

/// A sentence for each difference, leaving out the insides of what one side lacks altogether.
[[nodiscard]] std::vector<std::string> differences(Side first, Side second);
/// The first of some differences, and how many more there are.
[[nodiscard]] std::string summarise(const std::vector<std::string>& differences);

} // namespace entangle::schema
