#include <entangle/kit.hpp>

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
};

void register_bodies(SchemaBuilder& types, const Precision& steps) {
    types.component<Transform>(TypeId::transform, "Transform")
        .interest_position("position", &Transform::position, precision(steps.position))
        .field("rotation", &Transform::rotation, rotation(steps.rotation_bits))
        .predicted()
        .interpolated();
    types.component<Motion>(TypeId::motion, "Motion")
        .field("linear", &Motion::linear, precision(steps.velocity))
        .field("angular", &Motion::angular, precision(steps.velocity))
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

} // namespace entangle::kit
