#pragma once

// Four more archetypes, which clients predict when they are near: a rigid body, a wheeled vehicle,
// a moving platform, and a character that rides those and collides with others.

#include <entangle/kit.hpp>

namespace entangle::kit {

/// Makes a `RigidBody` one that a client simulates while it predicts the entity. All that a step
/// needs of such a body is in its components, so a replay gives what the server got.
struct Rest {
    static constexpr float seconds_to_sleep = 0.5F;

    /// For how long the body, and all that touch it, have been nearly still. Set it to 0 to wake
    /// the body; a push, a `Motion` or a touch does that too.
    float seconds = 0;

    [[nodiscard]] bool is_asleep() const { return seconds >= seconds_to_sleep; }
};

/// Of a predicted body. `kit::body` sends it only at the spawn, like its `Collider` and
/// `RigidBody`.
struct Material {
    /// The share of its speed with which it rebounds.
    float bounce = 0;
    /// Slows its spin and its level motion, in metres a second each second. Without any, rounding
    /// keeps a ball rolling for ever.
    float drag = 0.5F;
};

/// A wheel is a ray that points down from the chassis.
struct Wheel {
    /// The top of its suspension, in the vehicle's axes.
    glm::vec3 position{0};
    bool steers = false;
    bool drives = true;
};

/// Puts a predicted body on wheels. A change to it counts once the body is awake.
struct Vehicle {
    static constexpr std::size_t max_wheels = 12;
    static constexpr std::size_t max_seats = 16;

    std::vector<Wheel> wheels{{{-0.85F, -0.1F, -1.3F}, true},
                              {{0.85F, -0.1F, -1.3F}, true},
                              {{-0.85F, -0.1F, 1.3F}, false},
                              {{0.85F, -0.1F, 1.3F}, false}};
    /// Where the centre of a character goes, in the vehicle's axes.
    std::vector<glm::vec3> seats{{-0.45F, 0.75F, 0.3F}, {0.45F, 0.75F, 0.3F}};
    float wheel_radius = 0.35F;
    /// The suspension's length at rest, its natural frequency in hertz, and its share of critical
    /// damping. A spring is no stiffer than a step can follow: 5.7 Hz at 60 steps a second.
    float travel = 0.3F;
    float stiffness = 1.6F;
    float damping = 0.6F;
    /// In metres a second each second. The acceleration falls to nothing at `top_speed`.
    float acceleration = 10;
    float braking = 14;
    float top_speed = 24;
    float max_steer = 0.55F;
    /// A tyre's most force along the ground, as a multiple of its load.
    float grip = 1.5F;
    /// The throttle rolls a vehicle that has turned over back onto its wheels, at this many radians
    /// a second. With 0 it stays there.
    float righting = 3;
};

/// The input of a vehicle. Without any, it coasts to a stop and holds there.
struct Driving {
    /// From -1, backwards, to 1.
    float throttle = 0;
    /// From -1, to the right, to 1.
    float steer = 0;
    bool brake = false;
};

/// The kit moves the entity by its `Motion`, whatever is in the way, and it carries the characters
/// and bodies on it. Set that in the step that both sides run, so that clients predict it.
struct Platform {};

/// A character with this tag collides with others that have it, and gets an `Attachment`.
struct Solid {};

/// The server puts this on a `Solid` character to seat it, and removes it to let the character out.
/// A seated character ignores its `Controls` and collides with nothing, but casts find it.
struct Seated {
    entt::entity vehicle = entt::null;
    /// An index into `Vehicle::seats`.
    std::uint8_t seat = 0;
};

/// The kit keeps this on a `Solid` character that is in a seat or on a platform, so that every
/// client draws it there.
struct Attachment {
    entt::entity parent = entt::null;
    /// In the parent's axes.
    Transform offset{};
};

/// A rigid body with `Transform`, `Motion`, `Rest`, `Collider`, `RigidBody` and `Material`, and
/// perhaps a `ConvexHull`.
inline constexpr ArchetypeId body{first_reserved_id + 0x102};
/// Like `body`, with a `Vehicle` in place of the `Material`. Unless spawned with others, it is a
/// box of 1.8 by 0.6 by 4 m and weighs 1,200 kg. Its `Owner` drives it.
inline constexpr ArchetypeId vehicle{first_reserved_id + 0x103};
/// A `Platform` with `Transform`, `Motion` and `Collider`.
inline constexpr ArchetypeId platform{first_reserved_id + 0x104};
/// Like `player`, but `Solid`, and other clients get its `Controls`.
inline constexpr ArchetypeId character{first_reserved_id + 0x105};

/// Each archetype's `ArchetypeSettings::predicted_within`, from centre to centre.
struct PredictedWithin {
    float body = 8;
    float vehicle = 16;
    float platform = 16;
    /// About 3 makes bumping into others smooth, but a shot at one is then judged less exactly.
    float character = 0;
};

/// Lets a game list components of its own in these archetypes.
struct DynamicArchetypes {
    ArchetypeBuilder body;
    ArchetypeBuilder vehicle;
    ArchetypeBuilder platform;
    ArchetypeBuilder character;
};

/// Registers all of the above. `register_types` must be called too.
DynamicArchetypes register_dynamics(SchemaBuilder& types, const PredictedWithin& within = {});

} // namespace entangle::kit
