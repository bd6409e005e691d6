#pragma once

#include "inspector/reports.hpp"
#include "schema/value.hpp"
#include "world/population.hpp"

namespace entangle::inspector {

/// Reads the entities of a registry for people, through the schema.
class Reader {
public:
    explicit Reader(const world::Population& population);

    [[nodiscard]] const world::Population& population() const { return *population_; }
    [[nodiscard]] std::optional<glm::vec3> position(entt::entity entity) const;
    [[nodiscard]] std::string label(entt::entity entity);
    [[nodiscard]] Caption caption(entt::entity entity);
    /// Its registered components, at the precision of the wire.
    [[nodiscard]] std::vector<ComponentValues> values(entt::entity entity);

private:
    [[nodiscard]] const schema::Archetype* archetype(entt::entity entity) const;
    [[nodiscard]] std::string text_of(const schema::Node& node, const std::byte* object);

    const world::Population* population_;
    /// The strings that are short enough to be names.
    std::vector<std::pair<const schema::Type*, const schema::Node*>> names_;
    schema::Codec codec_;
    schema::Value value_;
};

} // namespace entangle::inspector
