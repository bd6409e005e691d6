#include "addons/kit/bullet/collision_shape.hpp"
#include "addons/kit/bullet/repeatable.hpp"

#include <entt/container/dense_map.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace entangle::kit {

namespace {

/// Bullet's own groups end below this.
constexpr int vehicle_group = 64;
constexpr int fixed_groups = btBroadphaseProxy::StaticFilter | btBroadphaseProxy::CharacterFilter;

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

/// The kit gives a platform its velocity, which Bullet would work out from its last two poses.
class BulletWorld final : public btDiscreteDynamicsWorld {
public:
    using btDiscreteDynamicsWorld::btDiscreteDynamicsWorld;

private:
    void saveKinematicState(btScalar /*dt*/) override {}
};

/// Bullet's rule of groups and masks, and the kit's for a body that stands in for the server's.
class PairFilter final : public btOverlapFilterCallback {
    bool needBroadphaseCollision(btBroadphaseProxy* one, btBroadphaseProxy* other) const override {
        return meets(*one, *other) && meets(*other, *one);
    }

    static bool meets(const btBroadphaseProxy& one, const btBroadphaseProxy& other) {
        const auto& own = BulletBody::of(static_cast<btCollisionObject*>(one.m_clientObject));
        const auto& met = BulletBody::of(static_cast<btCollisionObject*>(other.m_clientObject));
        return (one.m_collisionFilterMask & other.m_collisionFilterGroup) != 0 &&
               !(own.is_predicted && met.remote_mass && outweighs(own.getMass(), *met.remote_mass));
    }
};

/// The kit's `Engine` on Bullet.
class BulletEngine final : public Engine {
public:
    explicit BulletEngine(const BulletSettings& settings) : settings_{settings} {
        world_.setGravity(to_bullet(settings.gravity));
        world_.getSolverInfo().m_numIterations = settings.solver_iterations;
        // Otherwise sleeping bodies cost time in every step.
        world_.setForceUpdateAllAabbs(false);
        // Otherwise each step reinserts a hundredth of the fixed bodies. See `balance`.
        broadphase_.m_fupdates = 0;
        dispatcher_.setNearCallback(collide_repeatably);
        broadphase_.getOverlappingPairCache()->setOverlapFilterCallback(&filter_);
    }

    BulletEngine(const BulletEngine&) = delete;
    BulletEngine& operator=(const BulletEngine&) = delete;

    ~BulletEngine() override {
        for (auto [entity, body] : fixed_) {
            remove_fixed(*body.rigid);
        }
    }

    void add(const BodyDefinition& definition) override { add_detailed(definition, {}); }

    bool add_detailed(const BodyDefinition& definition, const BodyDetails& details) override {
        const auto& [state, shape, dynamics] = definition;
        const bool is_platform = details.kind == BodyDetails::Kind::platform;
        Body& body = (dynamics || is_platform ? dynamic_ : fixed_)
                         .emplace(state.entity, Body{{shape, details}})
                         .first->second;
        btRigidBody::btRigidBodyConstructionInfo info{0, nullptr, &body.shape.get()};
        info.m_startWorldTransform = to_bullet(state.transform);
        info.m_friction = 1; // Bullet multiplies the two sides' frictions.
        if (dynamics) {
            info.m_mass = dynamics->mass;
            info.m_friction = dynamics->friction;
            info.m_angularDamping = 0.1F;
            info.m_linearSleepingThreshold = settings_.sleep_speed;
            info.m_angularSleepingThreshold = settings_.sleep_spin;
            info.m_restitution = details.bounce;
            body.shape.get().calculateLocalInertia(info.m_mass, info.m_localInertia);
        }
        body.rigid = std::make_unique<BulletBody>(info);
        BulletBody& rigid = *body.rigid;
        rigid.is_predicted = details.is_predicted();
        rigid.order = details.order;
        rigid.remote_mass = details.remote_mass;
        if (details.hull != nullptr) {
            const std::vector<glm::vec3>& points = details.hull->points;
            rigid.own_middle =
                to_bullet(std::accumulate(points.begin(), points.end(), glm::vec3{0}) /
                          static_cast<float>(points.size()));
        }
        set_entity(rigid, state.entity);
        if (dynamics) {
            set_motion(rigid, state.motion);
            guard_against_tunnelling(rigid);
            const bool is_vehicle = details.kind == BodyDetails::Kind::vehicle;
            world_.addRigidBody(&rigid,
                                is_vehicle ? vehicle_group : int{btBroadphaseProxy::DefaultFilter},
                                btBroadphaseProxy::AllFilter);
            rigid.forceActivationState(rigid.is_predicted ? DISABLE_DEACTIVATION : ACTIVE_TAG);
        } else if (is_platform) {
            rigid.setCollisionFlags(btCollisionObject::CF_KINEMATIC_OBJECT);
            world_.addRigidBody(&rigid, btBroadphaseProxy::StaticFilter, ~fixed_groups);
            set_motion(rigid, state.motion);
        } else {
            add_fixed(rigid, details.kind);
        }
        surfaces_ += body.shape.get().isConcave() ? 1 : 0;
        return true;
    }

    void remove(entt::entity entity) override {
        btRigidBody& rigid = rigid_of(entity);
        wake_around(rigid);
        surfaces_ -= rigid.getCollisionShape()->isConcave() ? 1 : 0;
        if (fixed_.contains(entity)) {
            remove_fixed(rigid);
            fixed_.erase(entity);
        } else {
            world_.removeRigidBody(&rigid);
            dynamic_.erase(entity);
        }
    }

    void place(const BodyState& state) override {
        BulletBody& rigid = rigid_of(state.entity);
        // A predicted body is placed in every tick, and its island is awake in any case.
        if (!rigid.is_predicted) {
            wake_around(rigid);
        }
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
        simulate(dt);
        for (auto [entity, body] : dynamic_) {
            const bool awake = body.rigid->isActive() && !body.rigid->isKinematicObject();
            // A body that has just fallen asleep is reported once more, at rest.
            if (std::exchange(body.awake, awake) || awake) {
                report(*body.rigid, moved);
            }
        }
    }

    void replay(float dt, std::vector<BodyState>& moved) override {
        held_.clear();
        for (auto [entity, body] : dynamic_) {
            if (BulletBody& rigid = *body.rigid;
                !rigid.is_predicted && !rigid.isKinematicObject()) {
                held_.push_back({&rigid, rigid.getWorldTransform(), rigid.getLinearVelocity(),
                                 rigid.getAngularVelocity(), rigid.getDeactivationTime(),
                                 rigid.getActivationState()});
            }
        }
        simulate(dt);
        for (const auto& [rigid, pose, linear, angular, still_for, activation] : held_) {
            rigid->setCenterOfMassTransform(pose);
            rigid->setLinearVelocity(linear);
            rigid->setAngularVelocity(angular);
            rigid->setDeactivationTime(still_for);
            rigid->forceActivationState(activation);
            world_.updateSingleAabb(rigid);
        }
        for (auto [entity, body] : dynamic_) {
            if (body.rigid->is_predicted) {
                report(*body.rigid, moved);
            }
        }
    }

    void find_triangles(entt::entity entity, glm::vec3 low, glm::vec3 high,
                        std::vector<Triangle>& found) override {
        const Body& body = body_of(entity);
        body.shape.find_triangles(body.rigid->getWorldTransform(), low, high, found);
    }

    void find(glm::vec3 low, glm::vec3 high, std::vector<entt::entity>& found) override {
        for_each_in(to_bullet(low), to_bullet(high),
                    [&](const btCollisionObject& object) { found.push_back(entity_of(object)); });
    }

private:
    struct Body {
        CollisionShape shape;
        std::unique_ptr<BulletBody> rigid;
        bool awake = false;
    };

    /// A prop as it was before a replayed tick.
    struct Held {
        btRigidBody* rigid = nullptr;
        btTransform pose;
        btVector3 linear;
        btVector3 angular;
        btScalar still_for = 0;
        int activation = 0;
    };

    Body& body_of(entt::entity entity) {
        return (fixed_.contains(entity) ? fixed_ : dynamic_).at(entity);
    }
    BulletBody& rigid_of(entt::entity entity) { return *body_of(entity).rigid; }

    void simulate(float dt) {
        if (dynamic_.empty()) {
            return;
        }
        balance();
        const int parts = parts_of(dt);
        for (int part = 0; part < parts; ++part) {
            starts_.clear();
            for (auto entry = dynamic_.begin(); surfaces_ > 0 && entry != dynamic_.end(); ++entry) {
                if (BulletBody& rigid = *entry->second.rigid;
                    rigid.isActive() && !rigid.isKinematicObject()) {
                    starts_.emplace_back(&rigid, rigid.middle());
                }
            }
            world_.stepSimulation(dt / static_cast<float>(parts), 0);
            for (const auto& [rigid, start] : starts_) {
                keep_on_its_side(*rigid, start);
            }
        }
    }

    /// A surface pushes a body toward the side that its middle is on. So a thin body whose middle
    /// has crossed one is put back.
    void keep_on_its_side(BulletBody& rigid, const btVector3& start) {
        const btVector3 end = rigid.middle();
        const btTransform from{btQuaternion::getIdentity(), start};
        const btTransform to{btQuaternion::getIdentity(), end};
        btCollisionWorld::ClosestRayResultCallback hit{start, end};
        btVector3 low = start;
        btVector3 high = start;
        low.setMin(end);
        high.setMax(end);
        for_each_in(low, high, [&](btCollisionObject& other) {
            if (other.getCollisionShape()->isConcave() && start != end) {
                btCollisionWorld::rayTestSingle(from, to, &other, other.getCollisionShape(),
                                                other.getWorldTransform(), hit);
            }
        });
        if (hit.hasHit()) {
            const btVector3& out = hit.m_hitNormalWorld;
            btTransform pose = rigid.getWorldTransform();
            pose.getOrigin() += hit.m_hitPointWorld + out * rigid.getCcdMotionThreshold() - end;
            rigid.setCenterOfMassTransform(pose);
            const btVector3 velocity = rigid.getLinearVelocity();
            rigid.setLinearVelocity(velocity - out * std::min<btScalar>(out.dot(velocity), 0));
        }
    }

    /// A level that is built row by row makes a deep tree, which is rebuilt whenever it has
    /// doubled.
    void balance() {
        constexpr int bottom_up_leaves = 8;
        if (btDbvt& fixed = broadphase_.m_sets[btDbvtBroadphase::FIXED_SET];
            fixed.m_leaves > 2 * balanced_leaves_) {
            balanced_leaves_ = fixed.m_leaves;
            fixed.optimizeTopDown(bottom_up_leaves);
        }
    }

    void report(btRigidBody& rigid, std::vector<BodyState>& moved) {
        // Bullet's bounds are from before the step's collisions.
        world_.updateSingleAabb(&rigid);
        moved.push_back(
            {entity_of(rigid),
             from_bullet(rigid.getWorldTransform()),
             {from_bullet(rigid.getLinearVelocity()), from_bullet(rigid.getAngularVelocity())}});
    }

    /// A fixed body goes into the broadphase alone. It collides all the same, and stays out of the
    /// world's list, which each step walks several times.
    void add_fixed(btRigidBody& rigid, BodyDetails::Kind kind) {
        const bool is_character = kind == BodyDetails::Kind::character;
        const int group =
            is_character ? btBroadphaseProxy::CharacterFilter : btBroadphaseProxy::StaticFilter;
        const int mask = kind == BodyDetails::Kind::intangible
                             ? 0
                             : ~(fixed_groups | (is_character ? vehicle_group : 0));
        btVector3 low;
        btVector3 high;
        rigid.getAabb(low, high);
        rigid.setActivationState(ISLAND_SLEEPING);
        rigid.setBroadphaseHandle(broadphase_.createProxy(
            low, high, rigid.getCollisionShape()->getShapeType(),
            static_cast<btCollisionObject*>(&rigid), group, mask, &dispatcher_));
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
        // An active platform keeps the props on it awake.
        if (rigid.isKinematicObject()) {
            rigid.forceActivationState(motion == Motion{} ? ISLAND_SLEEPING : DISABLE_DEACTIVATION);
        }
    }

    static void guard_against_tunnelling(btRigidBody& rigid) {
        btVector3 low;
        btVector3 high;
        rigid.getCollisionShape()->getAabb(btTransform::getIdentity(), low, high);
        const btVector3 half = (high - low) / 2;
        const btScalar thinnest = half[half.minAxis()];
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
    PairFilter filter_;
    btDbvtBroadphase broadphase_;
    RepeatableSolver solver_{settings_.predicted_iterations};
    BulletWorld world_{&dispatcher_, &broadphase_, &solver_, &configuration_};
    int balanced_leaves_ = 32;
    std::vector<Held> held_;
    /// How many bodies are meshes or height fields.
    int surfaces_ = 0;
    /// Where the moving bodies were before the step in hand.
    std::vector<std::pair<BulletBody*, btVector3>> starts_;
};

} // namespace

std::unique_ptr<Engine> bullet_engine(const BulletSettings& settings) {
    return std::make_unique<BulletEngine>(settings);
}

} // namespace entangle::kit
