#pragma once

#include "addons/kit/bodies.hpp"

namespace entangle::kit {

/// Answers questions about the bodies with the kit's own geometry. The engine only says what is
/// near, so no answer depends on the engine's history.
class Queries {
public:
    Queries(const entt::registry& registry, Bodies& bodies)
        : registry_{registry}, bodies_{bodies} {}

    /// `accept` may make queries of its own.
    std::optional<Hit> cast(const Ray& ray, const std::function<bool(entt::entity)>& accept);
    /// Valid until the next call.
    std::span<const entt::entity> within(glm::vec3 point, float radius);

private:
    std::optional<Touch> cast_at_triangles(entt::entity entity, const Ray& ray);
    [[nodiscard]] bool is_within(entt::entity entity, glm::vec3 point, float radius);

    const entt::registry& registry_;
    Bodies& bodies_;
    std::vector<entt::entity> found_;
    std::vector<entt::entity> within_;
    std::vector<Triangle> triangles_;
};

} // namespace entangle::kit
