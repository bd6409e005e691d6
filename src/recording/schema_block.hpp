#pragma once

#include "recording/blocks.hpp"
#include "schema/catalog.hpp"

namespace entangle::recording {

/// What a file holds besides its schema.
enum class Source : std::uint8_t { nothing, server, client };

struct StoredSchema {
    Source source{};
    /// The version of the wire protocol that the writer spoke.
    std::uint64_t protocol = 0;
    /// It has no C++ types: where a game's has a struct, this has an empty one.
    schema::Catalog catalog;
};

[[nodiscard]] Block schema_block(const schema::Catalog& catalog, Source source);
/// Nothing, if the bytes make no sense or the schema would take more memory than `max_bytes`.
[[nodiscard]] std::optional<StoredSchema> read_schema(Bytes raw, std::size_t max_bytes);

} // namespace entangle::recording
