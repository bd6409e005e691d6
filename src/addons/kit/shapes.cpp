#include <entangle/kit_shapes.hpp>

#include <glm/glm.hpp>

namespace entangle::kit {

namespace {

constexpr float touching_distance = 1e-4F;
constexpr int max_cast_iterations = 16;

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

// A convex shape lies wholly behind its nearest tangent plane, so the ray can skip to that plane.
std::optional<Touch> cast(const Shape& shape, const Transform& pose, const Ray& ray) {
    float travelled = 0;
    for (int i = 0; i < max_cast_iterations && travelled <= ray.length; ++i) {
        const Separation gap = separation(shape, pose, ray.at(travelled));
        const float clearance = gap.distance - ray.radius;
        if (clearance <= touching_distance) {
            return Touch{travelled, gap.normal};
        }
        const float approach = -glm::dot(gap.normal, ray.direction);
        if (approach <= 0) {
            break;
        }
        travelled += clearance / approach;
    }
    return std::nullopt;
}

} // namespace entangle::kit
