#pragma once

// A schema as bytes, as docs/recording.md describes it. Recordings, saves and the handshake share
// this one form. It says how values are encoded, and nothing of where they lie in memory.

#include "base/numbers.hpp"
#include "schema/catalog.hpp"

namespace entangle::schema {

enum class StoredVersion : std::uint8_t {
    first,  ///< Of release 1.0.
    second, ///< With versions, former names, defaults, refinements and all that only servers have.
};

/// The part of a catalog to write. Each list keeps the catalog's order.
struct Excerpt {
    /// All that a client is sent.
    [[nodiscard]] static Excerpt sent(const Catalog& catalog);
    /// Also the saved components, the local archetypes and what the upgrades read.
    [[nodiscard]] static Excerpt whole(const Catalog& catalog);

    const Catalog* catalog = nullptr;
    std::vector<const Type*> components{};
    std::vector<const Type*> messages{};
    std::vector<const Type*> inputs{};
    std::vector<const Type*> saved{};
    /// It must have `marked()`. Listings of components that are left out are left out too.
    std::vector<const Archetype*> archetypes{};
    bool has_upgrades = false;
    /// Of the fields of messages and inputs, for a client that lacks some.
    bool has_defaults = false;
};

void put_schema(base::Buffer& out, const Excerpt& excerpt);

/// Reads untrusted bytes. The catalog knows no C++ types: an empty struct stands in for each of the
/// game's. Returns null if the bytes are invalid, or the schema needs more than `max_bytes`.
[[nodiscard]] std::shared_ptr<Catalog> read_schema(Bytes bytes, StoredVersion version,
                                                   std::size_t max_bytes);

} // namespace entangle::schema
