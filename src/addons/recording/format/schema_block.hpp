#pragma once

#include "addons/recording/format/blocks.hpp"
#include "schema/catalog.hpp"

namespace entangle::recording {

/// What a file holds besides its schema.
enum class Source : std::uint8_t { nothing, server, client };

/// The contents of a file's first block.
struct StoredSchema {
    Source source{};
    /// The version of the wire protocol that the writer spoke.
    std::uint64_t protocol = 0;
    std::shared_ptr<const schema::Catalog> catalog;
};

/// A schema alone also has what only a server knows, so that tools can judge its saves.
[[nodiscard]] Block schema_block(const schema::Catalog& catalog, Source source);
/// Returns nothing if the bytes are invalid, or the schema would need more than `max_bytes`.
[[nodiscard]] std::optional<StoredSchema> read_schema(Bytes raw, std::uint32_t file_version,
                                                      std::size_t max_bytes);

} // namespace entangle::recording
