#pragma once

// The bytes of an export, as docs/protocol.md describes them.

#include "migration/exported_rules.hpp"
#include "migration/origin.hpp"

#include <map>

namespace entangle::migration {

/// One entity of an export, read but not yet spawned.
struct ExportedEntity {
    /// With the epoch of the life that adoption begins.
    NetRef ref;
    const schema::Archetype* archetype = nullptr;
    NetRef leader;
    ExportedRules rules;
    std::vector<std::pair<const schema::Type*, schema::Value>> components;
};

struct Export {
    std::vector<ExportedEntity> entities;
    /// Of each entity, and of each that they name.
    std::map<NetId, Lineage> lineages;

    [[nodiscard]] Lineage lineage_of(NetId id) const {
        const auto found = lineages.find(id);
        return found != lineages.end() ? found->second : Lineage{};
    }
};

/// Fails, naming the entity, if a value does not fit its field.
Result<std::vector<std::byte>> write_export(const detail::ServerHost& host,
                                            std::span<const entt::entity> entities);
/// Reads any format version.
Result<Export> read_export(Bytes bytes, const schema::Catalog& catalog);

} // namespace entangle::migration
