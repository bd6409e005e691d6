#include "game.hpp"

#include <entangle/kit_dynamics.hpp>

namespace manual::physics {

namespace kit = entangle::kit;

void describe_kit(entangle::SchemaBuilder& types) {
    kit::register_types(types);
    kit::register_dynamics(types, {.body = 30});
}

void build_terrain(entt::registry& registry, const kit::TriangleMesh& mesh) {
    const entt::entity terrain = registry.create();
    registry.emplace<kit::Transform>(terrain);
    registry.emplace<kit::TriangleMesh>(terrain, mesh);
}

void add_ball(entangle::Server& server) {
    server
        .spawn(kit::body, kit::Transform{{0, 3, 0}}, kit::Collider{kit::Shape::sphere(0.5F)},
               kit::Material{.bounce = 0.6F})
        .value();
}

void take_the_wheel(entt::registry& registry, entt::entity driver, entt::entity car,
                    entangle::ClientId id) {
    registry.emplace<kit::Seated>(driver, kit::Seated{.vehicle = car, .seat = 0});
    registry.emplace<entangle::Owner>(car, id);
}

void drive(entangle::Client& client) {
    if (const entt::entity car = client.find_own<kit::Vehicle>(); car != entt::null) {
        client.set_input(car, kit::Driving{.throttle = 1, .steer = -0.3F}).value();
    }
}

void play(entangle::Step& step, kit::Physics& physics) {
    for (auto [lift, motion] : step.view<kit::Platform, kit::Motion>().each()) {
        motion.linear.y = step.tick() % 480 < 240 ? 1 : -1;
    }
    physics.step(step);
}

struct Pose {
    glm::vec3 position{};
    glm::vec3 velocity{};
};

struct Seat {
    entt::entity vehicle = entt::null;
    glm::vec3 offset{};
};

/// Stands for Jolt, Box2D or the like.
struct Engine {
    void set(entt::entity entity, const Pose& pose, bool is_dynamic);
    [[nodiscard]] Pose get(entt::entity entity) const;
    void step(float dt);
    void save(std::vector<std::byte>& out) const;
    void restore(entangle::Bytes saved);
};

void describe_bodies(entangle::SchemaBuilder& types) {
    using entangle::precision, entangle::tolerance;
    types.component<Pose>(1, "Pose")
        .interest_position("position", &Pose::position, precision(0.001F), tolerance(0.01F))
        .field("velocity", &Pose::velocity, precision(0.01F), tolerance(0.1F))
        .predicted()
        .interpolated();
    types.share_input<Controls>(2);
    types.archetype(Kind::tank, "Tank", {.predicted_within = 20, .max_correction_speed = 4})
        .updates<Pose>()
        .may_have<Controls>();
}

void step_bodies(entangle::Step& step, Engine& engine) {
    for (auto [entity, pose] : step.registry().view<Pose>().each()) {
        engine.set(entity, pose, step.registry().all_of<entangle::Active>(entity));
    }
    engine.step(step.dt());
    for (auto [entity, pose] : step.view<Pose>().each()) {
        pose = engine.get(entity);
    }
}

void join_rollbacks(entangle::ClientSettings& settings, Engine& engine) {
    settings.external_state = {.save = [&](std::vector<std::byte>& out) { engine.save(out); },
                               .restore = [&](entangle::Bytes saved) { engine.restore(saved); }};
}

void describe_seat(entangle::SchemaBuilder& types) {
    types.component<Seat>(3, "Seat")
        .field("vehicle", &Seat::vehicle)
        .field("offset", &Seat::offset)
        .interpolated()
        .attaches<Pose>(&Seat::vehicle, [](const Pose& vehicle, const Seat& seat) {
            return Pose{vehicle.position + seat.offset, vehicle.velocity};
        });
}

} // namespace manual::physics
