#pragma once

// Physics, and two ready archetypes: a Player that is predicted and a Prop that tumbles.
// <entangle/kit_dynamics.hpp> adds predicted bodies. Link `entangle::kit`.

#include <entangle/kit_engine.hpp>
#include <entangle/schema.hpp>
#include <entangle/step.hpp>

#include <glm/vec2.hpp>

namespace entangle::kit {

/// A Player with no points left ignores its `Controls`.
struct Health {
    std::uint16_t points = 100;
};

/// Makes an entity with a `Transform` solid. The archetypes send it only at the spawn.
struct Collider {
    Shape shape{};
};

/// What the character controller remembers from tick to tick.
struct Character {
    bool grounded = false;
};

/// How a character moves. The owner is sent it, so it can change in play.
struct Gait {
    float speed = 7;
    float acceleration = 60;
    float air_acceleration = 14;
    float gravity = 22;
    float jump_speed = 8;
    /// Ledges up to this high are walked over.
    float step_height = 0.35F;
    /// Ground is too steep if its normal's Y is less. 0.7 is about 45 degrees.
    float min_ground_normal = 0.7F;
    /// A rigid body in the way is shoved up to this speed, with at most this force.
    float push_speed = 4;
    float push_force = 3000;
};

/// The input of a Player.
struct Controls {
    /// Along the world's X and Z, as a share of `Gait::speed`. Longer than 1 counts as 1.
    glm::vec2 move{0};
    /// The turn about Y.
    float yaw = 0;
    bool jump = false;
};

/// An upright capsule with `Transform`, `Motion`, `Health`, `Character`, `Gait` and `Collider`.
/// Unless spawned with another capsule, it is 1.8 m tall and 0.8 m wide. Its `Owner` drives it.
inline constexpr ArchetypeId player{first_reserved_id + 0x100};
/// A rigid body with `Transform`, `Collider` and `RigidBody`. Its `Motion` stays on the server.
inline constexpr ArchetypeId prop{first_reserved_id + 0x101};

/// How far a prediction may be off without a rollback. Bullet needs none between two machines that
/// run one build.
struct Tolerance {
    float position = 0;
    /// In radians.
    float rotation = 0;
    float velocity = 0;
};

/// How finely the kit's components are sent. All but the tolerance enter the schema's hash.
struct Precision {
    float position = 0.001F;
    /// For each of a quaternion's three smallest parts.
    unsigned rotation_bits = 12;
    float velocity = 0.01F;
    Tolerance tolerance{};
};

/// Lets a game list components of its own in the kit's archetypes.
struct Archetypes {
    ArchetypeBuilder player;
    ArchetypeBuilder prop;
};

/// Registers the kit's components, input and archetypes. `Transform` has the `interest_position`,
/// so a client needs a `Viewpoint` to see what it does not own.
Archetypes register_types(SchemaBuilder& types, const Precision& precision = {});

struct Hit {
    entt::entity entity = entt::null;
    /// Along the ray.
    float distance = 0;
    glm::vec3 normal{0};
};

/// Keeps a body for each entity that has a `Transform` and a `Collider`, replicated or not.
///
/// The server and each client have their own. Rigid bodies are simulated where they have the
/// `Authority` tag or are predicted, and are obstacles elsewhere. Each step takes in what the game
/// has written to their components, and queries find bodies as of then. An entity has no body while
/// one of those numbers is not finite.
class Physics {
public:
    /// The registry must outlive this, keep its storages, and have no other `Physics`.
    explicit Physics(entt::registry& registry, std::unique_ptr<Engine> engine = bullet_engine(),
                     OnWarning on_warning = print_warning);
    Physics(const Physics&) = delete;
    Physics& operator=(const Physics&) = delete;
    ~Physics();

    /// Moves the step's characters, then the rigid bodies and the platforms. Call it once in each
    /// step, on both sides.
    void step(Step& step);

    /// Applies an impulse at a point of the world. Does nothing unless the body is simulated
    /// here, and the numbers are finite.
    void push(entt::entity entity, glm::vec3 impulse, glm::vec3 point);

    /// The first body on the ray, of those that `accept` (if given) returns true for. A mesh, a
    /// height field and a hull count as surfaces, with nothing inside.
    [[nodiscard]] std::optional<Hit> cast(const Ray& ray,
                                          const std::function<bool(entt::entity)>& accept = {});

    /// The bodies whose surface is within `radius` of the point. Valid until the next call.
    [[nodiscard]] std::span<const entt::entity> within(glm::vec3 point, float radius);

private:
    class State;
    std::unique_ptr<State> state_;
};

} // namespace entangle::kit
