#pragma once

// Bullet's step depends on its history in three ways: contacts and their impulses are kept from
// earlier steps, a pair's two bodies are in the order of their creation, and contacts are solved in
// the order in which they first arose. These parts remove all three wherever a predicted body is
// involved. Other bodies keep Bullet's own ways, which are quicker for large piles.

#include <btBulletDynamicsCommon.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace entangle::kit {

/// Every body of the engine is one of these.
class BulletBody final : public btRigidBody {
public:
    using btRigidBody::btRigidBody;

    static const BulletBody& of(const btCollisionObject* object) {
        return *static_cast<const BulletBody*>(object);
    }

    [[nodiscard]] btVector3 middle() const { return getWorldTransform()(own_middle); }

    /// A point well inside, in the body's axes. A hull's origin may lie outside it.
    btVector3 own_middle{0, 0, 0};
    bool is_predicted = false;
    std::uint64_t order = 0;
    std::optional<float> remote_mass;
    /// For the solver: the sum of the directions in which other bodies push this one, and their
    /// number.
    mutable btVector3 pushes{0, 0, 0};
    mutable int pushers = 0;
};

/// A near callback that finds a predicted body's contacts afresh in each step.
void collide_repeatably(btBroadphasePair& pair, btCollisionDispatcher& dispatcher,
                        const btDispatcherInfo& info);

/// Solves the contacts of predicted bodies in an order that depends only on what they are.
class RepeatableSolver final : public btSequentialImpulseConstraintSolver {
public:
    explicit RepeatableSolver(int iterations) : iterations_{iterations} {}

    btScalar solveGroup(btCollisionObject** bodies, int body_count,
                        btPersistentManifold** manifolds, int manifold_count,
                        btTypedConstraint** constraints, int constraint_count,
                        const btContactSolverInfo& info, btIDebugDraw* drawer,
                        btDispatcher* dispatcher) override;

private:
    int iterations_;
    std::vector<btPersistentManifold*> sorted_;
};

} // namespace entangle::kit
