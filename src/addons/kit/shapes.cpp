#include "addons/kit/geometry.hpp"

#include <glm/glm.hpp>

namespace entangle::kit {

namespace {

Separation separation_from_box(glm::vec3 half_extents, glm::vec3 point) {
    const glm::vec3 outside = point - glm::clamp(point, -half_extents, half_extents);
    if (const float distance = glm::length(outside); distance > touching_distance) {
        return {distance, outside / distance};
    }
    const glm::vec3 beyond = glm::abs(point) - half_extents;
    int face = beyond.x > beyond.y ? 0 : 1;
    face = beyond.z > beyond[face] ? 2 : face;
    glm::vec3 normal{0};
    normal[face] = point[face] < 0 ? -1 : 1;
    return {beyond[face], normal};
}

} // namespace

Separation separation(const Shape& shape, const Transform& pose, glm::vec3 point) {
    const glm::vec3 local = glm::conjugate(pose.rotation) * (point - pose.position);
    const Separation core = separation_from_box(shape.half_extents, local);
    return {core.distance - shape.radius, pose.rotation * core.normal};
}

std::optional<Touch> cast(const Shape& shape, const Transform& pose, const Ray& ray) {
    return cast_at_convex(ray, [&](glm::vec3 point) { return separation(shape, pose, point); });
}

} // namespace entangle::kit
