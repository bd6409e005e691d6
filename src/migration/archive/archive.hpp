#pragma once

#include "schema/value/value.hpp"

#include <map>

namespace entangle::migration {

/// A random number for the run of a server that first gave out an id. After a restart, or with
/// overlapping ranges, two entities may have one id; they then differ in this.
enum class Origin : std::uint64_t {
    unknown, ///< Of all that came in an export of format version 1.
};

/// What tells an entity from others with its id.
struct Lineage {
    Origin origin{};
    /// Null if it is not known.
    const schema::Archetype* archetype = nullptr;
};

struct SavedEntity {
    NetRef ref;
    Lineage lineage;
};

/// One component of all the entities that have it.
struct SavedColumn {
    const schema::Type* type = nullptr;
    /// Places among the archive's entities.
    std::vector<std::uint32_t> holders{};
    /// For each holder a sound value in full, as `put_value` writes it.
    wire::BitWriter values{};

    void add(std::uint32_t holder, const schema::Value& value) {
        holders.push_back(holder);
        put_value(values, value);
    }

    /// Calls `visit(holder, value)` for each, until that returns false.
    void each(const auto& visit) const {
        wire::BitReader in{values.padded_bytes()};
        schema::Value value;
        for (const std::uint32_t holder : holders) {
            wire::BitReader end = in;
            const std::size_t refs = schema::skip_bits(type->root, end, schema::Fidelity::full);
            value.clear();
            get_value(in, {end.position() - in.position(), refs}, value);
            if (!visit(holder, value)) {
                return;
            }
        }
    }
};

/// The entities of a save or an export, apart from any registry.
struct Archive {
    /// What a save of a whole world has beyond its entities: the last ids that were given out.
    struct World {
        NetId last_id{};
        ClientId last_client{};
    };

    /// It describes the components and archetypes, and may lack those that are not used.
    std::shared_ptr<const schema::Catalog> catalog;
    // Of the server that saved.
    std::uint64_t schema_hash = 0;
    std::uint32_t tick_rate = 1;
    Tick tick{};
    std::optional<World> world{};

    std::vector<SavedEntity> entities{};
    /// The entities that are named, and are not among those.
    std::map<NetId, Lineage> outsiders{};
    /// In the order of the catalog's `components` and then its `saved`.
    std::vector<SavedColumn> components{};
    /// In the order of `rule_types()`.
    std::vector<SavedColumn> rules{};
    /// Components that a patch has added to these holders' archetypes. They have no values.
    std::vector<SavedColumn> added{};
};

/// The components that steer an entity, and mean the same on any server. Without them a private
/// entity would be public once loaded. Their places and fields are part of the format.
[[nodiscard]] const std::vector<schema::Type>& rule_types();

template <typename Rule>
[[nodiscard]] const schema::Type& rule_type() {
    return *schema::find(rule_types(), entt::type_hash<Rule>::value());
}

/// The type's column among the archive's rules, which is added if need be.
SavedColumn& rule_column(Archive& archive, const schema::Type& rule);

} // namespace entangle::migration
