#pragma once

#include <entangle/kit_engine.hpp>

#include <btBulletDynamicsCommon.h>

namespace entangle::kit {

inline btVector3 to_bullet(glm::vec3 vector) {
    return {vector.x, vector.y, vector.z};
}

inline btTransform to_bullet(const Transform& pose) {
    const glm::quat& turn = pose.rotation;
    return btTransform{btQuaternion{turn.x, turn.y, turn.z, turn.w}, to_bullet(pose.position)};
}

inline glm::vec3 from_bullet(const btVector3& vector) {
    return {vector.x(), vector.y(), vector.z()};
}

inline Transform from_bullet(const btTransform& pose) {
    const btQuaternion turn = pose.getRotation();
    return {from_bullet(pose.getOrigin()), {turn.w(), {turn.x(), turn.y(), turn.z()}}};
}

/// A Bullet shape, with the geometry that it points into.
class CollisionShape {
public:
    CollisionShape(const Shape& shape, const BodyDetails& details);

    [[nodiscard]] btCollisionShape& get() const { return *shape_; }
    /// As `Engine::find_triangles`, for the shape at this pose.
    void find_triangles(const btTransform& pose, glm::vec3 low, glm::vec3 high,
                        std::vector<Triangle>& found) const;

private:
    struct Geometry {
        TriangleMesh mesh;
        btTriangleIndexVertexArray mesh_view;
        std::vector<float> heights;
        /// A hull's.
        std::vector<Triangle> faces;
    };

    void make_mesh(const TriangleMesh& mesh);
    void make_height_field(const HeightField& field);
    void make_hull(const ConvexHull& hull);

    /// Null for a `Shape`.
    std::unique_ptr<Geometry> geometry_;
    std::unique_ptr<btCollisionShape> shape_;
};

} // namespace entangle::kit
