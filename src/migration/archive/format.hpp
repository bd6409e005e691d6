#pragma once

// The bytes of a save or an export, as docs/protocol.md describes them.

#include "migration/archive/archive.hpp"

namespace entangle::migration {

inline constexpr std::uint32_t archive_version = 2;

/// Whether the bytes start as a save or an export does.
[[nodiscard]] bool is_archive(Bytes bytes);
/// The format version of bytes that `read_archive` has read.
[[nodiscard]] std::uint32_t version_of(Bytes bytes);

[[nodiscard]] std::vector<std::byte> write_archive(const Archive& archive);

/// Reads untrusted bytes of any format version. Version 1 describes no schema, so it needs a
/// `known` one with its hash.
Result<Archive> read_archive(Bytes bytes, const std::shared_ptr<const schema::Catalog>& known);

} // namespace entangle::migration
