#pragma once

#include <glm/gtc/quaternion.hpp>
#include <glm/vec3.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace entangle::kit {

// Units are metres, seconds, kilograms and radians. Y is up, and an entity faces along its -Z.

/// Where an entity's centre is, and how it is turned.
struct Transform {
    glm::vec3 position{0};
    // With four numbers, their order would depend on `GLM_FORCE_QUAT_DATA_XYZW`.
    glm::quat rotation{1, {0, 0, 0}};

    bool operator==(const Transform&) const = default;
};

/// Velocities, in world axes.
struct Motion {
    glm::vec3 linear{0};
    glm::vec3 angular{0};

    bool operator==(const Motion&) const = default;
};

/// All points within `radius` of a box. That covers boxes, spheres and capsules.
struct Shape {
    glm::vec3 half_extents{0.5F};
    float radius = 0;

    static Shape box(glm::vec3 size) { return {size / 2.0F, 0}; }
    static Shape sphere(float radius) { return {glm::vec3{0}, radius}; }
    /// Upright; `height` includes both caps.
    static Shape capsule(float radius, float height) {
        return {{0, height / 2 - radius, 0}, radius};
    }

    [[nodiscard]] bool is_capsule() const { return half_extents.x == 0 && half_extents.z == 0; }
    bool operator==(const Shape&) const = default;
};

// Each of the next three components makes an entity with a `Transform` solid, in place of any
// `Collider`. Change one through `patch` or `replace`. One that is unsound gives the entity no
// body, and a warning that names it.

/// A surface that both sides of each triangle collide with. It is never a `RigidBody`.
struct TriangleMesh {
    std::vector<glm::vec3> vertices{};
    /// Three for each triangle.
    std::vector<std::uint32_t> indices{};
};

/// Ground as a grid of heights, whose middle is at the entity. It is never a `RigidBody`.
struct HeightField {
    /// Row after row. A row runs along X, and the rows follow each other along Z.
    std::vector<float> heights{};
    std::uint32_t row_length = 0;
    /// Between neighbouring heights.
    float spacing = 1;
};

/// The smallest convex solid that holds these points. Its centre of mass is at the entity.
struct ConvexHull {
    /// The most that are sent. A hull that each side builds for itself may have more.
    static constexpr std::size_t max_sent_points = 64;

    std::vector<glm::vec3> points{};
};

using Triangle = std::array<glm::vec3, 3>;

/// How a point lies to a shape.
struct Separation {
    /// To the surface; negative inside.
    float distance = 0;
    /// Outward, at the nearest point of the surface.
    glm::vec3 normal{0};
};

/// A ray, or with a radius the path of a ball.
struct Ray {
    glm::vec3 origin{0};
    /// Of length 1.
    glm::vec3 direction{0, 0, -1};
    float length = 0;
    float radius = 0;

    [[nodiscard]] glm::vec3 at(float distance) const { return origin + direction * distance; }
};

/// Where a ray first touches a shape.
struct Touch {
    /// Along the ray.
    float distance = 0;
    /// Out of the shape.
    glm::vec3 normal{0};
};

// These take the pose as an argument, so that it can come from `Step::as_seen_by` or `Presented`.

[[nodiscard]] Separation separation(const Shape& shape, const Transform& pose, glm::vec3 point);

/// A ray that starts inside touches at 0.
[[nodiscard]] std::optional<Touch> cast(const Shape& shape, const Transform& pose, const Ray& ray);

} // namespace entangle::kit
