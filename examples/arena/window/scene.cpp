#include "window/scene.hpp"

#include "game/level.hpp"

namespace arena {

namespace {

using Shown = entangle::Presented<kit::Transform>;

constexpr glm::vec3 floor_colour{0.35F, 0.4F, 0.46F};
constexpr glm::vec3 scenery_colour{0.62F, 0.67F, 0.73F};
constexpr glm::vec3 crate_colour{0.87F, 0.66F, 0.38F};
constexpr glm::vec3 hill_colour{0.4F, 0.6F, 0.38F};
constexpr glm::vec3 car_colour{0.72F, 0.42F, 0.85F};
constexpr glm::vec3 metal_colour{0.22F, 0.24F, 0.29F};

kit::Transform offset(const kit::Transform& pose, glm::vec3 local) {
    return {pose.position + pose.rotation * local, pose.rotation};
}

void draw_floor(Canvas& canvas) {
    constexpr int tile = 4;
    for (int x = -arena_reach; x < arena_reach; x += tile) {
        const Team side = x < 0 ? Team::red : Team::blue;
        const bool is_base = std::abs(x + tile / 2) > arena_reach - 2 * tile;
        const glm::vec3 colour = mix(floor_colour, colours::of(side), is_base ? 0.16F : 0);
        for (int z = -arena_reach; z < arena_reach; z += tile) {
            const std::array<glm::vec3, 4> corners{
                {{x, 0, z}, {x, 0, z + tile}, {x + tile, 0, z + tile}, {x + tile, 0, z}}};
            canvas.patch(corners, colour * ((x + z) % (2 * tile) == 0 ? 1 : 1.06F));
        }
    }
}

void draw_fighter(Canvas& canvas, kit::Transform pose, const kit::Shape& shape, glm::vec3 colour,
                  bool down) {
    if (down) {
        pose.position.y -= shape.half_extents.y;
        pose.rotation *= glm::angleAxis(glm::half_pi<float>(), glm::vec3{1, 0, 0});
        colour = mix(colour, metal_colour, 0.6F);
    }
    canvas.capsule(pose, shape, colour);
    canvas.box(offset(pose, {0, 0.52F, -0.28F}), {0.26F, 0.1F, 0.15F}, colours::white);
    canvas.box(offset(pose, {0, 0.1F, -0.6F}), {0.09F, 0.09F, 0.4F}, metal_colour);
}

void draw_hill(Canvas& canvas, const kit::Transform& pose, const kit::TriangleMesh& mesh) {
    for (std::size_t first = 0; first < mesh.indices.size(); first += 3) {
        const auto corner = [&](std::size_t index) {
            return offset(pose, mesh.vertices[mesh.indices[first + index]]).position;
        };
        canvas.patch(std::array{corner(0), corner(1), corner(2)}, hill_colour);
    }
}

void draw_car(Canvas& canvas, const kit::Transform& pose, const kit::Shape& chassis,
              const kit::Vehicle& car, float steer) {
    const glm::vec3 half = chassis.half_extents;
    canvas.box(pose, half, car_colour);
    canvas.box(offset(pose, {0, half.y + 0.2F, -0.7F}), {half.x - 0.1F, 0.2F, 0.05F},
               colours::cyan);
    for (const kit::Wheel& wheel : car.wheels) {
        kit::Transform hub = offset(pose, wheel.position * glm::vec3{1.1F, 1, 1} -
                                              glm::vec3{0, car.travel * 0.7F, 0});
        hub.rotation *=
            glm::angleAxis(wheel.steers ? steer * car.max_steer : 0, glm::vec3{0, 1, 0});
        for (const float turn : {0.0F, 0.52F, 1.05F}) {
            canvas.box({hub.position, hub.rotation * glm::angleAxis(turn, glm::vec3{1, 0, 0})},
                       {0.14F, car.wheel_radius * 0.75F, car.wheel_radius * 0.75F}, metal_colour);
        }
    }
}

/// Studs show how it turns.
void draw_ball(Canvas& canvas, const kit::Transform& pose, const kit::Shape& shape) {
    canvas.capsule(pose, shape, colours::white);
    for (int axis = 0; axis < 3; ++axis) {
        glm::vec3 half{shape.radius / 5};
        half[axis] = shape.radius;
        canvas.box(pose, half, colours::ink);
    }
}

void draw_bodies(Canvas& canvas, const GameClient& game) {
    const entt::registry& registry = game.registry();
    for (const auto [entity, body, collider, shown] :
         registry.view<kit::RigidBody, kit::Collider, Shown>().each()) {
        if (const auto [car, driving] = registry.try_get<kit::Vehicle, kit::Driving>(entity); car) {
            draw_car(canvas, shown.value, collider.shape, *car, driving ? driving->steer : 0);
        } else if (collider.shape.radius > 0) {
            draw_ball(canvas, shown.value, collider.shape);
        } else {
            const auto grain = static_cast<std::uint64_t>(game.network().ref(entity).id) * 7 % 5;
            canvas.box(shown.value, collider.shape.half_extents,
                       crate_colour * (0.9F + 0.04F * static_cast<float>(grain)));
        }
    }
    for (const auto [entity, collider, shown] :
         registry.view<kit::Platform, kit::Collider, Shown>().each()) {
        canvas.box(shown.value, collider.shape.half_extents, colours::yellow);
    }
}

void draw_decal(Canvas& canvas, const Decal& decal, const kit::Transform& on) {
    const glm::vec3 helper =
        std::abs(decal.normal.y) < 0.9F ? glm::vec3{0, 1, 0} : glm::vec3{1, 0, 0};
    const glm::vec3 spoke = normalize(cross(decal.normal, helper)) * 0.17F;
    std::array<glm::vec3, 8> corners{};
    float angle = 0;
    for (glm::vec3& corner : corners) {
        const glm::vec3 rim = glm::angleAxis(angle, decal.normal) * spoke;
        corner = offset(on, decal.position + decal.normal * 0.02F + rim).position;
        angle += glm::quarter_pi<float>();
    }
    canvas.patch(corners, colours::ink);
}

void draw_wire_box(const Pen& pen, const Lens& camera, const kit::Transform& pose, glm::vec3 half) {
    const auto corner = [&](int bits) {
        const glm::vec3 side = glm::vec3{bits & 1, bits >> 1 & 1, bits >> 2} * 2.0F - 1.0F;
        return camera.project(offset(pose, side * half).position);
    };
    for (int bits = 0; bits < 8; ++bits) {
        for (const int axis : {1, 2, 4}) {
            if ((bits & axis) == 0) {
                pen.line(corner(bits), corner(bits | axis), colours::violet);
            }
        }
    }
}

void draw_health_bars(const Pen& pen, const Lens& camera, const GameClient& game) {
    for (const auto [entity, fighter, health, shown] :
         game.registry().view<Fighter, kit::Health, Shown>().each()) {
        const glm::vec2 above{camera.project(shown.value.position + glm::vec3{0, 1.6F, 0})};
        const float share = static_cast<float>(health.points) / kit::Health{}.points;
        if (share > 0) {
            pen.rectangle(above - glm::vec2{17, 1}, {34, 6}, colours::ink);
            pen.rectangle(above - glm::vec2{16, 0}, {32 * share, 4}, colours::of(fighter.team));
        }
        if (entity == game.fighter()) {
            pen.centred(above - glm::vec2{0, 16}, "you", colours::white);
        }
    }
}

} // namespace

void draw_solids(Canvas& canvas, const GameClient& game) {
    const entt::registry& registry = game.registry();
    draw_floor(canvas);
    for (const auto [entity, pose, collider] :
         registry.view<Scenery, kit::Transform, kit::Collider>().each()) {
        canvas.box(pose, collider.shape.half_extents, scenery_colour);
    }
    for (const auto [entity, pose, mesh] :
         registry.view<kit::Transform, kit::TriangleMesh>().each()) {
        draw_hill(canvas, pose, mesh);
    }
    draw_bodies(canvas, game);
    for (const auto [entity, fighter, collider, shown] :
         registry.view<Fighter, kit::Collider, Shown>().each()) {
        draw_fighter(canvas, shown.value, collider.shape, colours::of(fighter.team),
                     is_down(registry, entity));
    }
    for (const auto [entity, rocket, shown] : registry.view<Rocket, Shown>().each()) {
        canvas.box(shown.value, {0.12F, 0.12F, 0.35F}, colours::white);
    }
    for (const auto [entity, turret, shown] : registry.view<Turret, Shown>().each()) {
        canvas.capsule(shown.value, kit::Shape::sphere(0.6F), colours::green);
        canvas.box(offset(shown.value, {0, 0, -0.9F}), {0.12F, 0.12F, 0.5F}, metal_colour);
    }
    for (const auto [entity, decal] : registry.view<Decal>().each()) {
        if (const auto on = game.shown(decal.on)) {
            draw_decal(canvas, decal, *on);
        }
    }
}

void draw_effects(const Pen& pen, const Lens& camera, const GameClient& game, Time now) {
    const entt::registry& registry = game.registry();
    const float metre = camera.pixels_per_metre;
    const auto progress = [&](const Effect& effect) {
        return std::min(std::chrono::duration<float>{now - effect.since}.count() / 0.35F, 1.0F);
    };
    for (const auto [entity, rocket, shown] : registry.view<Rocket, Shown>().each()) {
        for (const float behind : {0.5F, 0.75F, 1.0F, 1.25F}) {
            pen.disc(camera.project(offset(shown.value, {0, 0, behind}).position),
                     metre * (0.26F - 0.12F * behind),
                     mix(colours::yellow, colours::red, behind / 2), 1.2F - 0.6F * behind);
        }
    }
    for (const auto [entity, turret, shown] : registry.view<Turret, Shown>().each()) {
        if (const auto target = game.shown(turret.target)) {
            pen.line(camera.project(offset(shown.value, {0, 0, -1.4F}).position),
                     camera.project(target->position), colours::green, 1, 0.7F);
        }
    }
    for (const auto [entity, beam, effect] : registry.view<Beam, Effect>().each()) {
        pen.line(camera.project(beam.from), camera.project(beam.to), colours::cyan, 3,
                 1 - progress(effect));
    }
    for (const auto [entity, blast, effect] : registry.view<Blast, Effect>().each()) {
        const float age = progress(effect);
        const float radius = metre * blast_radius * (0.2F + 0.45F * std::sqrt(age));
        pen.disc(camera.project(blast.position), radius, {1, 0.5F, 0.15F}, 0.7F * (1 - age));
        pen.disc(camera.project(blast.position), radius * 0.55F, {1, 0.95F, 0.6F}, 1 - age);
    }
    draw_health_bars(pen, camera, game);
}

void draw_ghosts(const Pen& pen, const Lens& camera, const GameClient& game) {
    for (const auto [entity, shown] : game.registry().view<Shown>().each()) {
        const auto ghost = game.network().confirmed<kit::Transform>(entity);
        const auto* collider = game.registry().try_get<kit::Collider>(entity);
        const kit::Shape shape = collider != nullptr ? collider->shape : kit::Shape::sphere(0.2F);
        if (ghost && distance(ghost->position, shown.value.position) > 0.02F) {
            draw_wire_box(pen, camera, *ghost, shape.half_extents + shape.radius);
        }
    }
}

void draw_ring(const Pen& pen, const Lens& camera, glm::vec3 centre, float radius,
               glm::vec3 colour) {
    constexpr int segments = 64;
    const auto point = [&](int i) {
        const float angle = glm::two_pi<float>() * static_cast<float>(i) / segments;
        return camera.project(centre + glm::vec3{std::cos(angle), 0, std::sin(angle)} * radius);
    };
    for (int i = 0; i < segments; ++i) {
        pen.line(point(i), point(i + 1), colour, 2);
    }
}

} // namespace arena
