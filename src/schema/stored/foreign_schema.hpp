#pragma once

// Checks a schema that came from a file or a server, and that nobody vouches for.

#include "schema/catalog.hpp"

namespace entangle::schema {

/// Derives what the stored form omits. Returns false if the schema makes no sense, or would take
/// more than `max_bytes`.
[[nodiscard]] bool complete(Catalog& catalog, std::size_t max_bytes);

/// Fails unless the time to read a value as the wire encodes it is bounded by the value's size.
[[nodiscard]] Result<> check_for_values(const Catalog& catalog);

} // namespace entangle::schema
