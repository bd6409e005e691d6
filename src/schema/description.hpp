#pragma once

// Schemas in words, for messages. The hash does not depend on them.

#include "schema/catalog.hpp"

namespace entangle::schema {

/// Such as "an integer from 0 to 100".
[[nodiscard]] std::string describe(const Node& node);

/// A schema to compare, and the words that place it in a sentence, such as "on the server".
struct Side {
    const Catalog* catalog;
    std::string where;
};

/// A sentence for each thing that makes the hashes differ. If one side lacks a type or field, its
/// members are not listed.
[[nodiscard]] std::vector<std::string> differences(const Side& first, const Side& second);
/// A name from a file or a peer, fit for a log: short, and with `?` for each control character.
[[nodiscard]] std::string plain_text(std::string_view name);
/// Such as " (and 3 more)" for 4, and nothing for 1.
[[nodiscard]] std::string and_more(std::size_t count);

} // namespace entangle::schema
