#pragma once

#include <entangle/kit_shapes.hpp>

#include <entt/entity/entity.hpp>

#include <memory>
#include <vector>

namespace entangle::kit {

/// Makes an entity with a `Collider` fall, tumble and yield to pushes.
struct RigidBody {
    /// Without a positive mass, the body is fixed.
    float mass = 10;
    float friction = 0.5F;

    bool operator==(const RigidBody&) const = default;
};

struct BodyState {
    entt::entity entity = entt::null;
    Transform transform{};
    Motion motion{};
};

/// All that a body is made from.
struct BodyDefinition {
    BodyState state{};
    Shape shape{};
    /// Without it, the body is an obstacle that only `Engine::place` moves.
    std::optional<RigidBody> dynamics{};
};

/// What an engine must know of a body that clients predict, or that is not a `Shape`.
struct BodyDetails {
    enum class Kind : std::uint8_t {
        plain,
        /// A dynamic body that clients predict. It must not sleep, as the kit makes it a fixed body
        /// for that. A step should move it by the bodies' present states alone, with nothing kept
        /// from earlier steps. If not, give `Precision` a tolerance.
        predicted,
        /// The same, and it passes through characters, which step aside by themselves.
        vehicle,
        /// The kit moves it by `place`. What rests on it should feel its `Motion`.
        platform,
        character,
        /// Only `find` sees it.
        intangible,
    };

    Kind kind = Kind::plain;
    /// Sorts the predicted bodies alike on every machine.
    std::uint64_t order = 0;
    /// The share of its speed with which a predicted body rebounds.
    float bounce = 0;
    /// Set if this fixed body stands in for one that the server moves and this client does not
    /// predict. It is the mass of that one, or 0 while it is fast, as its place is then out of
    /// date.
    std::optional<float> remote_mass{};
    /// At most one is set, and replaces the definition's shape. It is sound, and valid for the
    /// call.
    const TriangleMesh* mesh = nullptr;
    const HeightField* height_field = nullptr;
    const ConvexHull* hull = nullptr;

    [[nodiscard]] bool has_triangles() const {
        return mesh != nullptr || height_field != nullptr || hull != nullptr;
    }
    [[nodiscard]] bool is_predicted() const {
        return kind == Kind::predicted || kind == Kind::vehicle;
    }
};

/// Whether a predicted body should pass through one with this `BodyDetails::remote_mass`, which it
/// would shove aside on the server.
[[nodiscard]] constexpr bool outweighs(float mass, float remote_mass) {
    return mass > 10 * remote_mass;
}

/// A rigid-body simulator, with one body for each entity. Implement it to bind another engine.
///
/// It knows nothing of the registry or the network, and need not be deterministic: characters and
/// casts use it only to find what is near. A function that a later release adds will have a
/// default.
class Engine {
public:
    Engine() = default;
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    virtual ~Engine() = default;

    virtual void add(const BodyDefinition& definition) = 0;
    /// Also wakes what rested on the body.
    virtual void remove(entt::entity entity) = 0;
    /// Puts a body somewhere else. Wakes it, and what rested on it.
    virtual void place(const BodyState& state) = 0;
    /// Applies an impulse to a dynamic body at a point of the world, and wakes it.
    virtual void push(entt::entity entity, glm::vec3 impulse, glm::vec3 point) = 0;
    /// Simulates, and appends the dynamic bodies that were awake.
    virtual void step(float dt, std::vector<BodyState>& moved) = 0;
    /// Appends at least the bodies that reach into this box, in any order.
    virtual void find(glm::vec3 low, glm::vec3 high, std::vector<entt::entity>& found) = 0;

    /// The kit adds every body through this. It returns false, and adds nothing, if the engine has
    /// no such geometry.
    virtual bool add_detailed(const BodyDefinition& definition, const BodyDetails& details) {
        if (!details.has_triangles()) {
            add(definition);
        }
        return !details.has_triangles();
    }
    /// Like `step`, for a tick that a client runs again. Only predicted bodies should move.
    virtual void replay(float dt, std::vector<BodyState>& moved) { step(dt, moved); }
    /// For a mesh, a height field or a hull: appends at least the triangles that reach into this
    /// box, in the world's axes.
    virtual void find_triangles(entt::entity /*entity*/, glm::vec3 /*low*/, glm::vec3 /*high*/,
                                std::vector<Triangle>& /*found*/) {}
};

struct BulletSettings {
    /// For rigid bodies. Characters have their own, in `Gait`.
    glm::vec3 gravity{0, -9.81F, 0};
    int solver_iterations = 10;
    /// A tick is simulated in as many equal parts as it takes to reach this rate, in hertz. With
    /// longer steps, stacks of small bodies fall.
    float min_step_rate = 60;
    /// A body sleeps once it has been slower than both for two seconds: in metres and in radians a
    /// second. 0 keeps all awake.
    float sleep_speed = 0.1F;
    float sleep_spin = 0.2F;
    /// In place of `solver_iterations` around predicted bodies. They need more, as each step solves
    /// their contacts from nothing.
    int predicted_iterations = 30;
};

[[nodiscard]] std::unique_ptr<Engine> bullet_engine(const BulletSettings& settings = {});

} // namespace entangle::kit
