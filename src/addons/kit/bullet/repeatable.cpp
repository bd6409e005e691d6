#include "addons/kit/bullet/repeatable.hpp"

#include <BulletCollision/CollisionDispatch/btBoxBoxDetector.h>
#include <BulletCollision/CollisionDispatch/btCollisionObjectWrapper.h>
#include <BulletCollision/CollisionShapes/btTriangleShape.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

namespace entangle::kit {

namespace {

/// Bodies that are further apart have no contact. Bullet's broadphase always has nearer pairs.
constexpr btScalar contact_margin = 0.02F;
/// The same for two boxes. It is more than a body falls in a tick from rest.
constexpr btScalar box_margin = 0.01F;
/// A body that reaches less far through a surface is resting on it, or has just struck it.
constexpr btScalar shallow = 0.1F;

/// Predicted bodies come first.
auto rank_of(const btCollisionObject* object) {
    return std::pair{!BulletBody::of(object).is_predicted, BulletBody::of(object).order};
}

bool are_near(const btCollisionObject& one, const btCollisionObject& other) {
    std::array<btVector3, 4> corners;
    one.getCollisionShape()->getAabb(one.getWorldTransform(), corners[0], corners[1]);
    other.getCollisionShape()->getAabb(other.getWorldTransform(), corners[2], corners[3]);
    const btVector3 margin{contact_margin, contact_margin, contact_margin};
    return TestAabbAgainstAabb2(corners[0] - margin, corners[1] + margin, corners[2], corners[3]);
}

bool are_boxes(const btCollisionObject& one, const btCollisionObject& other) {
    return one.getCollisionShape()->getShapeType() == BOX_SHAPE_PROXYTYPE &&
           other.getCollisionShape()->getShapeType() == BOX_SHAPE_PROXYTYPE;
}

/// Bullet gives two boxes no contact across the least gap, so a stack would hop for ever. This is
/// the small step toward `other` at which `one` is tested instead. It is empty if they are apart.
std::optional<btVector3> step_toward(const btCollisionObject& one, const btCollisionObject& other) {
    struct Direction final : btDiscreteCollisionDetectorInterface::Result {
        void setShapeIdentifiersA(int /*part*/, int /*index*/) override {}
        void setShapeIdentifiersB(int /*part*/, int /*index*/) override {}
        void addContactPoint(const btVector3& normal, const btVector3& /*point*/,
                             btScalar /*depth*/) override {
            step = -normal * box_margin;
        }
        std::optional<btVector3> step;
    } direction;
    const auto& own = static_cast<const btBoxShape&>(*one.getCollisionShape());
    const btBoxShape grown{own.getHalfExtentsWithMargin() +
                           btVector3{box_margin, box_margin, box_margin}};
    btDiscreteCollisionDetectorInterface::ClosestPointInput poses;
    poses.m_transformA = one.getWorldTransform();
    poses.m_transformB = other.getWorldTransform();
    btBoxBoxDetector{&grown, static_cast<const btBoxShape*>(other.getCollisionShape())}
        .getClosestPoints(poses, direction, nullptr);
    return direction.step;
}

/// Collects the contacts of a convex body, which is the first, with another.
class Contacts final : public btManifoldResult {
public:
    /// The first body is tested at `step` from where it is.
    Contacts(const btCollisionObjectWrapper& first, const btCollisionObjectWrapper& second,
             const btVector3& step)
        : btManifoldResult{&first, &second}, step_{step} {}

    /// A box that slides over a mesh would catch on the edges between its triangles, so a shallow
    /// contact takes its triangle's normal.
    void addContactPoint(const btVector3& normal, const btVector3& point, btScalar depth) override {
        const btCollisionShape& other = *m_body1Wrap->getCollisionShape();
        const auto& own = static_cast<const btConvexShape&>(*m_body0Wrap->getCollisionShape());
        if (other.getShapeType() != TRIANGLE_SHAPE_PROXYTYPE ||
            own.getShapeType() == SPHERE_SHAPE_PROXYTYPE) {
            btManifoldResult::addContactPoint(normal, point, depth - normal.dot(step_));
            return;
        }
        const btTransform& pose = m_body0Wrap->getWorldTransform();
        btVector3 face;
        static_cast<const btTriangleShape&>(other).calcNormal(face);
        face = m_body1Wrap->getWorldTransform().getBasis() * face;
        const btVector3 middle = BulletBody::of(m_body0Wrap->getCollisionObject()).middle();
        face = face.dot(middle - point) < 0 ? -face : face;
        const btVector3 lowest = pose(own.localGetSupportingVertex(-face * pose.getBasis()));
        const bool is_shallow = face.dot(lowest - point) > -shallow;
        btManifoldResult::addContactPoint(is_shallow ? face : normal, point, depth);
    }

private:
    btVector3 step_;
};

const btManifoldPoint& deepest_of(const btPersistentManifold& manifold) {
    int deepest = 0;
    for (int index = 1; index < manifold.getNumContacts(); ++index) {
        if (manifold.getContactPoint(index).getDistance() <
            manifold.getContactPoint(deepest).getDistance()) {
            deepest = index;
        }
    }
    return manifold.getContactPoint(deepest);
}

void each_corner(const btCollisionObject& body, const auto& visit) {
    if (body.getCollisionShape()->isPolyhedral()) {
        const auto& shape = static_cast<const btPolyhedralConvexShape&>(*body.getCollisionShape());
        for (int index = 0; index < shape.getNumVertices(); ++index) {
            btVector3 corner;
            shape.getVertex(index, corner);
            visit(body.getWorldTransform()(corner));
        }
    }
}

btCollisionWorld::ClosestRayResultCallback cast_at(const btCollisionObject& target,
                                                   const btVector3& from, const btVector3& to) {
    btCollisionWorld::ClosestRayResultCallback hit{from, to};
    btCollisionWorld::rayTestSingle(btTransform{btQuaternion::getIdentity(), from},
                                    btTransform{btQuaternion::getIdentity(), to},
                                    const_cast<btCollisionObject*>(&target),
                                    target.getCollisionShape(), target.getWorldTransform(), hit);
    return hit;
}

/// Except between two boxes, Bullet finds one point a step and relies on keeping it. A flat side
/// needs several at once, so this adds each body's corners that are on the other.
void add_corners(Contacts& contacts, const btCollisionObject& one, const btCollisionObject& other) {
    const btPersistentManifold& manifold = *contacts.getPersistentManifold();
    const btManifoldPoint deepest = deepest_of(manifold);
    const btVector3 out = deepest.m_normalWorldOnB * (manifold.getBody0() == &one ? 1.0F : -1.0F);
    const auto height_of = [&](const btVector3& point) {
        return out.dot(point - deepest.m_positionWorldOnB);
    };
    each_corner(one, [&](const btVector3& corner) {
        if (height_of(corner) > shallow && deepest.getDistance() > -contact_margin) {
            return;
        }
        // A corner that is through a surface, however far, is known by the way from the middle.
        const bool is_surface = other.getCollisionShape()->isConcave();
        const btVector3 from = is_surface ? BulletBody::of(&one).middle() : corner + out * shallow;
        if (const auto hit = cast_at(other, from, corner - out * contact_margin); hit.hasHit()) {
            const btVector3 normal = is_surface ? hit.m_hitNormalWorld : out;
            const btScalar depth = normal.dot(corner - hit.m_hitPointWorld);
            contacts.addContactPoint(normal, corner - normal * depth, depth);
        }
    });
    each_corner(other, [&](const btVector3& corner) {
        if (height_of(corner) < -shallow) {
            return;
        }
        if (const auto hit = cast_at(one, corner - out * shallow, corner + out * contact_margin);
            hit.hasHit()) {
            contacts.addContactPoint(out, corner, out.dot(hit.m_hitPointWorld - corner));
        }
    });
}

/// A ball also comes near the edges of the triangles around the one that it lies on. Those contacts
/// would make it hop, and are known by lying no higher than that triangle.
void drop_hidden_edges(btPersistentManifold& manifold) {
    const btManifoldPoint deepest = deepest_of(manifold);
    for (int index = manifold.getNumContacts() - 1; index >= 0; --index) {
        const btManifoldPoint& point = manifold.getContactPoint(index);
        const btScalar height =
            deepest.m_normalWorldOnB.dot(point.m_positionWorldOnB - deepest.m_positionWorldOnB);
        if (point.getDistance() > deepest.getDistance() && height < 1e-3F) {
            manifold.removeContactPoint(index);
        }
    }
}

void complete(Contacts& contacts, const btCollisionObject& one, const btCollisionObject& other) {
    btPersistentManifold& manifold = *contacts.getPersistentManifold();
    const int own_type = one.getCollisionShape()->getShapeType();
    const int other_type = other.getCollisionShape()->getShapeType();
    if (own_type == SPHERE_SHAPE_PROXYTYPE) {
        drop_hidden_edges(manifold);
    } else if (other_type != SPHERE_SHAPE_PROXYTYPE && !are_boxes(one, other)) {
        add_corners(contacts, one, other);
    }
    // Bullet would multiply the two, so that a ball bounced off no crate.
    for (int index = 0; index < manifold.getNumContacts(); ++index) {
        manifold.getContactPoint(index).m_combinedRestitution =
            std::max(one.getRestitution(), other.getRestitution());
    }
}

/// Bullet slows a fast body for what it would hit within the step, by a contact at its centre. That
/// would leave a ball too little speed to rebound with, so it rebounds at once.
void bounce_ahead(btPersistentManifold& manifold) {
    btManifoldPoint& point = manifold.getContactPoint(0);
    if (const btScalar bounce = manifold.getBody0()->getRestitution();
        bounce > 0 && point.m_localPointA.isZero()) {
        point.m_combinedRestitution = bounce;
        point.setDistance(0);
    }
}

/// A ball that is squeezed from opposite sides would be made to rebound from both, which flings it
/// out far faster than anything came in. So such a body does not bounce.
void deaden_squeezed(std::span<btPersistentManifold* const> manifolds) {
    const auto each_side = [&](const auto& visit) {
        for (btPersistentManifold* manifold : manifolds) {
            visit(*manifold, BulletBody::of(manifold->getBody0()), 1.0F);
            visit(*manifold, BulletBody::of(manifold->getBody1()), -1.0F);
        }
    };
    each_side([](btPersistentManifold&, const BulletBody& side, btScalar) {
        side.pushes.setZero();
        side.pushers = 0;
    });
    each_side([](btPersistentManifold& manifold, const BulletBody& side, btScalar sign) {
        side.pushes += manifold.getContactPoint(0).m_normalWorldOnB * sign;
        ++side.pushers;
    });
    each_side([](btPersistentManifold& manifold, const BulletBody& side, btScalar) {
        const bool is_squeezed = side.getRestitution() > 0 &&
                                 2 * side.pushes.length() < static_cast<btScalar>(side.pushers);
        for (int index = 0; is_squeezed && index < manifold.getNumContacts(); ++index) {
            manifold.getContactPoint(index).m_combinedRestitution = 0;
        }
    });
}

} // namespace

void collide_repeatably(btBroadphasePair& pair, btCollisionDispatcher& dispatcher,
                        const btDispatcherInfo& info) {
    const auto* one = static_cast<const btCollisionObject*>(pair.m_pProxy0->m_clientObject);
    const auto* other = static_cast<const btCollisionObject*>(pair.m_pProxy1->m_clientObject);
    if (rank_of(other) < rank_of(one)) {
        std::swap(one, other);
    }
    if (!BulletBody::of(one).is_predicted) {
        btCollisionDispatcher::defaultNearCallback(pair, dispatcher, info);
        return;
    }
    if (btCollisionAlgorithm* last = std::exchange(pair.m_algorithm, nullptr)) {
        last->~btCollisionAlgorithm();
        dispatcher.freeCollisionAlgorithm(last);
    }
    if (!are_near(*one, *other)) {
        return;
    }
    const std::optional<btVector3> step =
        are_boxes(*one, *other) ? step_toward(*one, *other) : btVector3{0, 0, 0};
    if (!step) {
        return;
    }
    btTransform pose = one->getWorldTransform();
    pose.getOrigin() += *step;
    const btCollisionObjectWrapper first{nullptr, one->getCollisionShape(), one, pose, -1, -1};
    const btCollisionObjectWrapper second{
        nullptr, other->getCollisionShape(), other, other->getWorldTransform(), -1, -1};
    pair.m_algorithm =
        dispatcher.findAlgorithm(&first, &second, nullptr, BT_CONTACT_POINT_ALGORITHMS);
    Contacts contacts{first, second, *step};
    pair.m_algorithm->processCollision(&first, &second, info, &contacts);
    if (btPersistentManifold* manifold = contacts.getPersistentManifold();
        manifold != nullptr && manifold->getNumContacts() > 0) {
        complete(contacts, *one, *other);
    }
}

btScalar RepeatableSolver::solveGroup(btCollisionObject** bodies, int body_count,
                                      btPersistentManifold** manifolds, int manifold_count,
                                      btTypedConstraint** constraints, int constraint_count,
                                      const btContactSolverInfo& info, btIDebugDraw* drawer,
                                      btDispatcher* dispatcher) {
    const std::span given{manifolds, static_cast<std::size_t>(manifold_count)};
    btContactSolverInfo settings = info;
    if (std::ranges::any_of(given, [](const btPersistentManifold* manifold) {
            return BulletBody::of(manifold->getBody0()).is_predicted ||
                   BulletBody::of(manifold->getBody1()).is_predicted;
        })) {
        sorted_.assign(given.begin(), given.end());
        std::erase_if(sorted_,
                      [](const auto* manifold) { return manifold->getNumContacts() == 0; });
        // The level's bodies have no order of their own, so the place of the contact decides.
        std::ranges::sort(sorted_, {}, [](const btPersistentManifold* manifold) {
            const btManifoldPoint& point = manifold->getContactPoint(0);
            const btVector3& place = point.m_positionWorldOnB;
            const btVector3& normal = point.m_normalWorldOnB;
            return std::tuple{
                rank_of(manifold->getBody0()), rank_of(manifold->getBody1()),
                std::array{place.x(), place.y(), place.z(), normal.x(), normal.y(), normal.z()}};
        });
        for (btPersistentManifold* manifold : sorted_) {
            bounce_ahead(*manifold);
        }
        deaden_squeezed(sorted_);
        manifolds = sorted_.data();
        manifold_count = static_cast<int>(sorted_.size());
        settings.m_numIterations = iterations_;
    }
    return btSequentialImpulseConstraintSolver::solveGroup(
        bodies, body_count, manifolds, manifold_count, constraints, constraint_count, settings,
        drawer, dispatcher);
}

} // namespace entangle::kit
