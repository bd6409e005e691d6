#pragma once

#include <entangle/kit_shapes.hpp>
#include <entangle/result.hpp>

#include <span>

namespace entangle::kit {

/// The pose that `local` has in the axes of `parent`, in the world's.
[[nodiscard]] inline Transform compose(const Transform& parent, const Transform& local) {
    return {parent.position + parent.rotation * local.position, parent.rotation * local.rotation};
}

/// Undoes `compose`.
[[nodiscard]] inline Transform relative_to(const Transform& parent, const Transform& pose) {
    const glm::quat undo = glm::conjugate(parent.rotation);
    return {undo * (pose.position - parent.position), undo * pose.rotation};
}

[[nodiscard]] inline glm::vec3 velocity_at(const Transform& pose, const Motion& motion,
                                           glm::vec3 point) {
    return motion.linear + glm::cross(motion.angular, point - pose.position);
}

/// A box along the axes.
struct Bounds {
    glm::vec3 low{0};
    glm::vec3 high{0};

    /// There must be a point.
    static Bounds of(std::span<const glm::vec3> points);
    /// The bounds of this box, once it is moved from a body's axes to the world's.
    [[nodiscard]] Bounds at(const Transform& pose) const;
    [[nodiscard]] Bounds grown(float margin) const { return {low - margin, high + margin}; }
    [[nodiscard]] bool overlaps(const Bounds& other) const {
        return all(lessThanEqual(low, other.high)) && all(lessThanEqual(other.low, high));
    }
};

// Each gives the geometry's bounds, or says what is wrong with it.
[[nodiscard]] Result<Bounds> measure(const TriangleMesh& mesh);
[[nodiscard]] Result<Bounds> measure(const HeightField& field);
[[nodiscard]] Result<Bounds> measure(const ConvexHull& hull);
/// A copy of a mesh that `measure` has passed, if it has triangles with no area to leave out.
[[nodiscard]] std::optional<TriangleMesh> without_slivers(const TriangleMesh& mesh);

// A triangle has two sides and no inside.
[[nodiscard]] Separation separation(const Triangle& triangle, glm::vec3 point);
[[nodiscard]] std::optional<Touch> cast(const Triangle& triangle, const Ray& ray);

/// Closer than this counts as touching.
inline constexpr float touching_distance = 1e-4F;

/// Casts at any convex solid, given its `separation(point)`. The solid lies wholly behind its
/// nearest tangent plane, so the ray can skip to that plane.
std::optional<Touch> cast_at_convex(const Ray& ray, const auto& separation) {
    constexpr int max_iterations = 16;
    float travelled = 0;
    for (int i = 0; i < max_iterations && travelled <= ray.length; ++i) {
        const Separation gap = separation(ray.at(travelled));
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
