#pragma once

#include "addons/inspector/reports.hpp"
#include "schema/value/codec.hpp"
#include "world/entity_table.hpp"

namespace entangle::inspector {

/// Describes a registry's entities for people, by way of the schema.
class EntityReader {
public:
    explicit EntityReader(const world::EntityTable& entities);

    [[nodiscard]] const world::EntityTable& entities() const { return entities_; }
    [[nodiscard]] std::optional<glm::vec3> position(entt::entity entity) const;
    /// The entity's first short string, which is most likely a name; empty if there is none.
    [[nodiscard]] std::string label(entt::entity entity);
    [[nodiscard]] Caption caption(entt::entity entity);
    /// The entity's registered components as text, at the precision of the wire.
    [[nodiscard]] std::vector<ComponentValues> values(entt::entity entity);

private:
    [[nodiscard]] const schema::Archetype* archetype(entt::entity entity) const;
    [[nodiscard]] std::string text_of(const schema::Node& node, const std::byte* object);

    const world::EntityTable& entities_;
    /// What `names_` points into. A client changes its own as it joins a server of another patch.
    Schema schema_ = entities_.frozen_schema();
    /// The string fields that are short enough to be names.
    std::vector<std::pair<const schema::Type*, const schema::Node*>> names_;
    schema::Codec codec_;
    schema::Value value_;
};

} // namespace entangle::inspector
