#include <entangle/kit_engine.hpp>

#include <btBulletDynamicsCommon.h>
#include <entt/container/dense_map.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace entangle::kit {

namespace {

btVector3 to_bullet(glm::vec3 vector) {
    return {vector.x, vector.y, vector.z};
}

btTransform to_bullet(const Transform& pose) {
    const glm::quat& turn = pose.rotation;
    return btTransform{btQuaternion{turn.x, turn.y, turn.z, turn.w}, to_bullet(pose.position)};
}

std::unique_ptr<btCollisionShape> to_bullet(const Shape& shape) {
    if (shape.is_capsule()) {
        return std::make_unique<btCapsuleShape>(shape.radius, 2 * shape.half_extents.y);
    }
    auto box = std::make_unique<btBoxShape>(to_bullet(shape.half_extents + shape.radius));
    if (shape.radius > 0) {
        box->setMargin(shape.radius);
    }
    return box;
}

glm::vec3 from_bullet(const btVector3& vector) {
    return {vector.x(), vector.y(), vector.z()};
}

Transform from_bullet(const btTransform& pose) {
    const btQuaternion turn = pose.getRotation();
    return {from_bullet(pose.getOrigin()), {turn.w(), {turn.x(), turn.y(), turn.z()}}};
}

/// An entity may have 64 bits, so it takes two of a body's user indices.
void set_entity(btCollisionObject& object, entt::entity entity) {
    const std::uint64_t bits = entt::to_integral(entity);
    object.setUserIndex(static_cast<int>(bits));
    object.setUserIndex2(static_cast<int>(bits >> 32U));
}

entt::entity entity_of(const btCollisionObject& object) {
    const std::uint64_t high = static_cast<std::uint32_t>(object.getUserIndex2());
    return static_cast<entt::entity>(high << 32U |
                                     static_cast<std::uint32_t>(object.getUserIndex()));
}

/// The kit's `Engine` on Bullet.
class BulletEngine final : public Engine {
public:
    explicit BulletEngine(const BulletSettings& settings) : settings_{settings} {
        world_.setGravity(to_bullet(settings.gravity));
        world_.getSolverInfo().m_numIterations = settings.solver_iterations;
        // Otherwise sleeping bodies cost time in every step.
        world_.setForceUpdateAllAabbs(false);
    }

    BulletEngine(const BulletEngine&) = delete;
    BulletEngine& operator=(const BulletEngine&) = delete;

    ~BulletEngine() override {
        for (auto [entity, body] : fixed_) {
            remove_fixed(*body.rigid);
        }
    }

    void add(const BodyDefinition& definition) override {
        const auto& [state, shape, dynamics] = definition;
        Body& body = (dynamics ? dynamic_ : fixed_)[state.entity];
        body.shape = to_bullet(shape);
        btRigidBody::btRigidBodyConstructionInfo info{0, nullptr, body.shape.get()};
        info.m_startWorldTransform = to_bullet(state.transform);
        info.m_friction = 1; // Bullet multiplies the two sides' frictions.
        if (dynamics) {
            info.m_mass = dynamics->mass;
            info.m_friction = dynamics->friction;
            info.m_angularDamping = 0.1F;
            info.m_linearSleepingThreshold = settings_.sleep_speed;
            info.m_angularSleepingThreshold = settings_.sleep_spin;
            body.shape->calculateLocalInertia(info.m_mass, info.m_localInertia);
        }
        body.rigid = std::make_unique<btRigidBody>(info);
        set_entity(*body.rigid, state.entity);
        if (dynamics) {
            set_motion(*body.rigid, state.motion);
            guard_against_tunnelling(*body.rigid, shape);
            world_.addRigidBody(body.rigid.get());
        } else {
            add_fixed(*body.rigid);
        }
    }

    void remove(entt::entity entity) override {
        btRigidBody& rigid = rigid_of(entity);
        wake_around(rigid);
        if (fixed_.contains(entity)) {
            remove_fixed(rigid);
            fixed_.erase(entity);
        } else {
            world_.removeRigidBody(&rigid);
            dynamic_.erase(entity);
        }
    }

    void place(const BodyState& state) override {
        btRigidBody& rigid = rigid_of(state.entity);
        wake_around(rigid);
        rigid.setCenterOfMassTransform(to_bullet(state.transform));
        if (!rigid.isStaticObject()) {
            set_motion(rigid, state.motion);
        }
        world_.updateSingleAabb(&rigid);
    }

    void push(entt::entity entity, glm::vec3 impulse, glm::vec3 point) override {
        btRigidBody& rigid = rigid_of(entity);
        rigid.activate();
        rigid.applyImpulse(to_bullet(impulse), to_bullet(point) - rigid.getCenterOfMassPosition());
    }

    void step(float dt, std::vector<BodyState>& moved) override {
        if (dynamic_.empty()) {
            return;
        }
        const int parts = parts_of(dt);
        for (int part = 0; part < parts; ++part) {
            world_.stepSimulation(dt / static_cast<float>(parts), 0);
        }
        for (auto [entity, body] : dynamic_) {
            btRigidBody& rigid = *body.rigid;
            const bool awake = rigid.isActive();
            // A body that has just fallen asleep is reported once more, at rest.
            if (std::exchange(body.awake, awake) || awake) {
                // Bullet's bounds are from before the step's collisions.
                world_.updateSingleAabb(&rigid);
                moved.push_back({entity,
                                 from_bullet(rigid.getWorldTransform()),
                                 {from_bullet(rigid.getLinearVelocity()),
                                  from_bullet(rigid.getAngularVelocity())}});
            }
        }
    }

    void find(glm::vec3 low, glm::vec3 high, std::vector<entt::entity>& found) override {
        for_each_in(to_bullet(low), to_bullet(high),
                    [&](const btCollisionObject& object) { found.push_back(entity_of(object)); });
    }

private:
    struct Body {
        std::unique_ptr<btCollisionShape> shape;
        std::unique_ptr<btRigidBody> rigid;
        bool awake = false;
    };

    btRigidBody& rigid_of(entt::entity entity) {
        return *(fixed_.contains(entity) ? fixed_ : dynamic_).at(entity).rigid;
    }

    /// A fixed body goes into the broadphase alone. It collides all the same, and stays out of the
    /// world's list, which each step walks several times.
    void add_fixed(btRigidBody& rigid) {
        btVector3 low;
        btVector3 high;
        rigid.getAabb(low, high);
        rigid.setActivationState(ISLAND_SLEEPING);
        rigid.setBroadphaseHandle(broadphase_.createProxy(
            low, high, rigid.getCollisionShape()->getShapeType(),
            static_cast<btCollisionObject*>(&rigid), btBroadphaseProxy::StaticFilter,
            btBroadphaseProxy::AllFilter ^ btBroadphaseProxy::StaticFilter, &dispatcher_));
    }

    void remove_fixed(btRigidBody& rigid) {
        broadphase_.destroyProxy(rigid.getBroadphaseHandle(), &dispatcher_);
        rigid.setBroadphaseHandle(nullptr);
    }

    [[nodiscard]] int parts_of(float dt) const {
        constexpr float most_parts = 1000;
        // The margin keeps a tick of exactly the right length from being split for its rounding.
        const float parts = std::ceil(dt * settings_.min_step_rate - 0.01F);
        return parts > 1 ? static_cast<int>(std::min(parts, most_parts)) : 1;
    }

    static void set_motion(btRigidBody& rigid, const Motion& motion) {
        rigid.setLinearVelocity(to_bullet(motion.linear));
        rigid.setAngularVelocity(to_bullet(motion.angular));
    }

    static void guard_against_tunnelling(btRigidBody& rigid, const Shape& shape) {
        const glm::vec3& half = shape.half_extents;
        const float thinnest = std::min({half.x, half.y, half.z}) + shape.radius;
        rigid.setCcdMotionThreshold(thinnest);
        rigid.setCcdSweptSphereRadius(thinnest / 2);
    }

    template <typename Visit>
    void for_each_in(const btVector3& low, const btVector3& high, Visit visit) {
        struct Callback final : btBroadphaseAabbCallback {
            explicit Callback(Visit& function) : visit{function} {}
            bool process(const btBroadphaseProxy* proxy) override {
                visit(*static_cast<btCollisionObject*>(proxy->m_clientObject));
                return true;
            }
            Visit& visit;
        } callback{visit};
        broadphase_.aabbTest(low, high, callback);
    }

    /// Wakes the bodies that touch `rigid`. Bullet would leave them asleep when their support goes.
    void wake_around(const btRigidBody& rigid) {
        if (!dynamic_.empty()) {
            const btBroadphaseProxy& bounds = *rigid.getBroadphaseHandle();
            for_each_in(bounds.m_aabbMin, bounds.m_aabbMax,
                        [](btCollisionObject& object) { object.activate(); });
        }
    }

    BulletSettings settings_;
    // The world reads its bodies in its destructor, so the bodies are declared first.
    entt::dense_map<entt::entity, Body> dynamic_;
    entt::dense_map<entt::entity, Body> fixed_;
    btDefaultCollisionConfiguration configuration_;
    btCollisionDispatcher dispatcher_{&configuration_};
    btDbvtBroadphase broadphase_;
    btSequentialImpulseConstraintSolver solver_;
    btDiscreteDynamicsWorld world_{&dispatcher_, &broadphase_, &solver_, &configuration_};
};

} // namespace

std::unique_ptr<Engine> bullet_engine(const BulletSettings& settings) {
    return std::make_unique<BulletEngine>(settings);
}

} // namespace entangle::kit
