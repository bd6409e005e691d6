#include "addons/kit/bullet/collision_shape.hpp"

#include <BulletCollision/CollisionShapes/btHeightfieldTerrainShape.h>
#include <LinearMath/btConvexHullComputer.h>

#include <algorithm>

namespace entangle::kit {

CollisionShape::CollisionShape(const Shape& shape, const BodyDetails& details) {
    if (details.mesh != nullptr) {
        make_mesh(*details.mesh);
    } else if (details.height_field != nullptr) {
        make_height_field(*details.height_field);
    } else if (details.hull != nullptr) {
        make_hull(*details.hull);
    } else if (details.is_predicted() && shape.half_extents == glm::vec3{0}) {
        shape_ = std::make_unique<btSphereShape>(shape.radius);
    } else if (shape.is_capsule()) {
        shape_ = std::make_unique<btCapsuleShape>(shape.radius, 2 * shape.half_extents.y);
    } else {
        shape_ = std::make_unique<btBoxShape>(to_bullet(shape.half_extents + shape.radius));
        if (shape.radius > 0) {
            shape_->setMargin(shape.radius);
        }
    }
}

void CollisionShape::make_mesh(const TriangleMesh& mesh) {
    geometry_ = std::make_unique<Geometry>();
    const TriangleMesh& own = geometry_->mesh = mesh;
    btIndexedMesh view;
    view.m_numTriangles = static_cast<int>(own.indices.size() / 3);
    view.m_triangleIndexBase = reinterpret_cast<const unsigned char*>(own.indices.data());
    view.m_triangleIndexStride = 3 * sizeof(std::uint32_t);
    view.m_numVertices = static_cast<int>(own.vertices.size());
    view.m_vertexBase = reinterpret_cast<const unsigned char*>(own.vertices.data());
    view.m_vertexStride = sizeof(glm::vec3);
    view.m_vertexType = PHY_FLOAT;
    geometry_->mesh_view.addIndexedMesh(view);
    // A quantised tree has only 21 bits for a triangle's number.
    const bool is_quantised = view.m_numTriangles < 1 << (31 - MAX_NUM_PARTS_IN_BITS);
    shape_ = std::make_unique<btBvhTriangleMeshShape>(&geometry_->mesh_view, is_quantised);
}

void CollisionShape::make_height_field(const HeightField& field) {
    geometry_ = std::make_unique<Geometry>();
    const std::vector<float>& heights = geometry_->heights = field.heights;
    // Bullet centres the field between the two bounds, so they must be alike.
    const auto [lowest, highest] = std::ranges::minmax(heights);
    const float reach = std::max(-lowest, highest);
    shape_ = std::make_unique<btHeightfieldTerrainShape>(
        static_cast<int>(field.row_length), static_cast<int>(heights.size() / field.row_length),
        heights.data(), -reach, reach, 1, false);
    shape_->setLocalScaling({field.spacing, 1, field.spacing});
}

void CollisionShape::make_hull(const ConvexHull& hull) {
    geometry_ = std::make_unique<Geometry>();
    btConvexHullComputer outline;
    outline.compute(&hull.points[0].x, sizeof(glm::vec3), static_cast<int>(hull.points.size()), 0,
                    0);
    const auto corner = [&](int index) { return from_bullet(outline.vertices[index]); };
    for (int face = 0; face < outline.faces.size(); ++face) {
        const btConvexHullComputer::Edge& first = outline.edges[outline.faces[face]];
        for (const auto* edge = first.getNextEdgeOfFace();
             edge->getTargetVertex() != first.getSourceVertex(); edge = edge->getNextEdgeOfFace()) {
            geometry_->faces.push_back({corner(first.getSourceVertex()),
                                        corner(edge->getSourceVertex()),
                                        corner(edge->getTargetVertex())});
        }
    }
    auto shape = std::make_unique<btConvexHullShape>();
    // A hull's margin lies outside its points, and is 4 cm by default.
    shape->setMargin(0.005F);
    for (int index = 0; index < outline.vertices.size(); ++index) {
        shape->addPoint(outline.vertices[index], false);
    }
    shape->recalcLocalAabb();
    shape_ = std::move(shape);
}

void CollisionShape::find_triangles(const btTransform& pose, glm::vec3 low, glm::vec3 high,
                                    std::vector<Triangle>& found) const {
    struct Collector final : btTriangleCallback {
        Collector(const btTransform& at, std::vector<Triangle>& out) : pose{at}, found{out} {}
        void processTriangle(btVector3* corners, int /*part*/, int /*index*/) override {
            found.push_back({from_bullet(pose(corners[0])), from_bullet(pose(corners[1])),
                             from_bullet(pose(corners[2]))});
        }
        const btTransform& pose;
        std::vector<Triangle>& found;
    } collector{pose, found};

    if (shape_->isConcave()) {
        btVector3 local_low;
        btVector3 local_high;
        btTransformAabb(to_bullet(low), to_bullet(high), 0, pose.inverse(), local_low, local_high);
        static_cast<const btConcaveShape&>(*shape_).processAllTriangles(&collector, local_low,
                                                                        local_high);
    } else if (geometry_) {
        for (const Triangle& face : geometry_->faces) {
            std::array corners{to_bullet(face[0]), to_bullet(face[1]), to_bullet(face[2])};
            collector.processTriangle(corners.data(), 0, 0);
        }
    }
}

} // namespace entangle::kit
