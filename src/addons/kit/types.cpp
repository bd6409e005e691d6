#include "addons/kit/characters.hpp"

#include <entangle/kit_dynamics.hpp>

namespace entangle::kit {

namespace {

// These ids are on the wire, so add new ones only at the end.
enum class TypeId : std::uint32_t {
    transform = first_reserved_id + 0x100,
    motion,
    health,
    collider,
    rigid_body,
    character,
    gait,
    controls,
    rest,
    material,
    hull,
    vehicle,
    driving,
    platform,
    solid,
    seated,
    attachment,
    shared_gait,
};

void register_bodies(SchemaBuilder& types, const Precision& steps) {
    types.component<Transform>(TypeId::transform, "Transform")
        .interest_position("position", &Transform::position, precision(steps.position),
                           tolerance(steps.tolerance.position))
        .field("rotation", &Transform::rotation, rotation(steps.rotation_bits),
               tolerance(steps.tolerance.rotation))
        .predicted()
        .interpolated();
    types.component<Motion>(TypeId::motion, "Motion")
        .field("linear", &Motion::linear, precision(steps.velocity),
               tolerance(steps.tolerance.velocity))
        .field("angular", &Motion::angular, precision(steps.velocity),
               tolerance(steps.tolerance.velocity))
        .predicted();
    // A shape is sent exactly, because both sides must collide with the very same one.
    types.structure<Shape>("Shape")
        .field("half_extents", &Shape::half_extents)
        .field("radius", &Shape::radius);
    types.component<Collider>(TypeId::collider, "Collider").field("shape", &Collider::shape);
    types.component<RigidBody>(TypeId::rigid_body, "RigidBody")
        .field("mass", &RigidBody::mass)
        .field("friction", &RigidBody::friction);
}

void register_characters(SchemaBuilder& types) {
    types.component<Health>(TypeId::health, "Health").field("points", &Health::points);
    types.component<Character>(TypeId::character, "Character")
        .field("grounded", &Character::grounded)
        .predicted();
    types.component<Gait>(TypeId::gait, "Gait")
        .field("speed", &Gait::speed)
        .field("acceleration", &Gait::acceleration)
        .field("air_acceleration", &Gait::air_acceleration)
        .field("gravity", &Gait::gravity)
        .field("jump_speed", &Gait::jump_speed)
        .field("step_height", &Gait::step_height)
        .field("min_ground_normal", &Gait::min_ground_normal)
        .field("push_speed", &Gait::push_speed)
        .field("push_force", &Gait::push_force)
        .owner_only();
    types.input<Controls>(TypeId::controls, "Controls")
        .field("move", &Controls::move, precision(1.0F / 64), range(-1, 1))
        .field("yaw", &Controls::yaw, angle(14))
        .field("jump", &Controls::jump);
}

void register_predicted_bodies(SchemaBuilder& types) {
    types.component<Rest>(TypeId::rest, "Rest")
        .field("seconds", &Rest::seconds, precision(1.0F / 512), range(0, Rest::seconds_to_sleep))
        .predicted();
    types.component<Material>(TypeId::material, "Material")
        .field("bounce", &Material::bounce)
        .field("drag", &Material::drag);
    types.component<ConvexHull>(TypeId::hull, "ConvexHull")
        .field("points", &ConvexHull::points, max_size(ConvexHull::max_sent_points))
        .sent_once();
    types.component<Platform>(TypeId::platform, "Platform");
}

void register_vehicles(SchemaBuilder& types) {
    types.structure<Wheel>("Wheel")
        .field("position", &Wheel::position)
        .field("steers", &Wheel::steers)
        .field("drives", &Wheel::drives);
    types.component<Vehicle>(TypeId::vehicle, "Vehicle")
        .field("wheels", &Vehicle::wheels, max_size(Vehicle::max_wheels))
        .field("seats", &Vehicle::seats, max_size(Vehicle::max_seats))
        .field("wheel_radius", &Vehicle::wheel_radius)
        .field("travel", &Vehicle::travel)
        .field("stiffness", &Vehicle::stiffness)
        .field("damping", &Vehicle::damping)
        .field("acceleration", &Vehicle::acceleration)
        .field("braking", &Vehicle::braking)
        .field("top_speed", &Vehicle::top_speed)
        .field("max_steer", &Vehicle::max_steer)
        .field("grip", &Vehicle::grip)
        .field("righting", &Vehicle::righting);
    types.input<Driving>(TypeId::driving, "Driving")
        .field("throttle", &Driving::throttle, precision(1.0F / 64), range(-1, 1))
        .field("steer", &Driving::steer, precision(1.0F / 64), range(-1, 1))
        .field("brake", &Driving::brake);
    types.share_input<Driving>(TypeId::driving);
}

void register_riders(SchemaBuilder& types) {
    types.component<Solid>(TypeId::solid, "Solid");
    types.component<Seated>(TypeId::seated, "Seated")
        .field("vehicle", &Seated::vehicle)
        .field("seat", &Seated::seat);
    types.component<Attachment>(TypeId::attachment, "Attachment")
        .field("parent", &Attachment::parent)
        .field("offset", &Attachment::offset)
        .predicted()
        .interpolated()
        .attaches<Transform>(&Attachment::parent,
                             [](const Transform& parent, const Attachment& on) {
                                 return compose(parent, on.offset);
                             });
    types.component<SharedGait>(TypeId::shared_gait, "SharedGait")
        .field("gait", &SharedGait::gait)
        .except_owner();
    types.share_input<Controls>(TypeId::controls);
}

void construct_vehicle(entt::handle entity, Role role) {
    if (role != Role::authority) {
        return;
    }
    if (Shape& shape = entity.get<Collider>().shape; shape == Shape{}) {
        shape = Shape::box({1.8F, 0.6F, 4});
    }
    if (auto& chassis = entity.get<RigidBody>(); chassis.mass == RigidBody{}.mass) {
        chassis.mass = 1200;
    }
}

Result<> construct_player(entt::handle entity, Role /*role*/) {
    if (Shape& shape = entity.get<Collider>().shape; !shape.is_capsule()) {
        shape = Shape::capsule(0.4F, 1.8F);
    }
    return {};
}

} // namespace

Archetypes register_types(SchemaBuilder& types, const Precision& precision) {
    register_bodies(types, precision);
    register_characters(types);
    const Archetypes archetypes{.player = types.archetype(player, "Player")
                                              .updates<Transform, Motion, Health, Character, Gait>()
                                              .at_spawn<Collider>(),
                                .prop = types.archetype(prop, "Prop")
                                            .updates<Transform>()
                                            .at_spawn<Collider, RigidBody>()
                                            .may_have<Health>()
                                            .in_role<Motion>(Role::authority)};
    types.recipe(player, construct_player);
    return archetypes;
}

DynamicArchetypes register_dynamics(SchemaBuilder& types, const PredictedWithin& within) {
    register_predicted_bodies(types);
    register_vehicles(types);
    register_riders(types);
    const auto add = [&](ArchetypeId id, const char* name, float distance) {
        // That is 7 cm in a frame at 60 Hz.
        constexpr float correction_speed = 4.2F;
        return types
            .archetype(id, name,
                       {.predictable = true,
                        .predicted_within = distance,
                        .max_correction_speed = correction_speed})
            .updates<Transform, Motion>()
            .at_spawn<Collider>();
    };
    types.recipe(vehicle, construct_vehicle);
    types.recipe(character, construct_player);
    return {
        .body = add(body, "Body", within.body)
                    .updates<Rest>()
                    .at_spawn<RigidBody, Material>()
                    .may_have<ConvexHull, Health>(),
        .vehicle = add(vehicle, "Vehicle", within.vehicle)
                       .updates<Rest, Vehicle>()
                       .at_spawn<RigidBody>()
                       .may_have<Driving, ConvexHull, Health>(),
        .platform =
            add(platform, "Platform", within.platform).at_spawn<Platform>().may_have<ConvexHull>(),
        .character = add(character, "Character", within.character)
                         .updates<Health, Character, Gait, SharedGait>()
                         .at_spawn<Solid>()
                         .may_have<Controls, Seated, Attachment>()};
}

} // namespace entangle::kit
