#include "football/ground.hpp"

namespace bench::football {

namespace {

entangle::Schema schema_of(const kit::PredictedWithin& within) {
    entangle::SchemaBuilder types;
    types.tick_rate(tick_rate);
    types.component<TickCounter>(1, "TickCounter")
        .field("tick", &TickCounter::tick)
        .predicted()
        .interpolated()
        .owner_only();
    kit::register_types(types);
    kit::DynamicArchetypes kinds = kit::register_dynamics(types, within);
    kinds.vehicle.updates<TickCounter>();
    kinds.character.updates<TickCounter>();
    return must(types.build());
}

float height_at(glm::vec2 place) {
    const glm::vec2 up_the_rim = glm::max(glm::abs(place) - (pitch_reach - 6.0F), 0.0F);
    return 0.15F * std::sin(place.x / 4) * std::cos(place.y / 3) +
           0.06F * glm::dot(up_the_rim, up_the_rim);
}

} // namespace

void add_block(entt::registry& registry, glm::vec3 centre, glm::vec3 size) {
    const entt::entity block = registry.create();
    registry.emplace<kit::Transform>(block, centre);
    registry.emplace<kit::Collider>(block, kit::Shape::box(size));
}

void build_pitch(entt::registry& registry) {
    constexpr std::uint32_t cells = 200;
    kit::TriangleMesh mesh;
    for (std::uint32_t row = 0; row <= cells; ++row) {
        for (std::uint32_t column = 0; column <= cells; ++column) {
            const glm::vec2 place = (glm::vec2{column, row} * (2.0F / cells) - 1.0F) * pitch_reach;
            mesh.vertices.emplace_back(place.x, height_at(place), place.y);
            const std::uint32_t here = row * (cells + 1) + column;
            if (const std::uint32_t below = here + cells + 1; row < cells && column < cells) {
                mesh.indices.insert(mesh.indices.end(),
                                    {here, below, here + 1, here + 1, below, below + 1});
            }
        }
    }
    const entt::entity pitch = registry.create();
    registry.emplace<kit::Transform>(pitch);
    registry.emplace<kit::TriangleMesh>(pitch, std::move(mesh));
    add_block(registry, {0, 32, 0}, {2 * pitch_reach.x + 8, 4, 2 * pitch_reach.y + 8});
    for (const float side : {-1.0F, 1.0F}) {
        add_block(registry, {side * (pitch_reach.x + 2), 30, 0}, {4, 70, 2 * pitch_reach.y + 8});
        add_block(registry, {0, 30, side * (pitch_reach.y + 2)}, {2 * pitch_reach.x + 8, 70, 4});
    }
}

Ground::Ground(const kit::PredictedWithin& within, std::function<void(entt::registry&)> level,
               std::uint64_t seed, std::function<void(entangle::Step&)> rules)
    : harness{schema_of(within), {.seed = seed}},
      level_{std::move(level)},
      rules_{std::move(rules)} {
    level_(harness.registry);
    harness.systems = [this](entangle::Step& step) { play(step, physics); };
}

void Ground::play(entangle::Step& step, kit::Physics& own) const {
    for (auto [entity, counter] : step.view<TickCounter>().each()) {
        counter.tick = static_cast<double>(step.tick());
    }
    if (rules_) {
        rules_(step);
    }
    own.step(step);
}

Ground::Side& Ground::join(Duration round_trip) {
    Side& side =
        sides.emplace_back(harness.add_player(entangle::LinkFaults::symmetric(round_trip, 0.01)));
    level_(side.player.registry);
    side.player.systems = [this, &side](entangle::Step& step) {
        play(step, side.physics);
        if (side.watch) {
            side.watch(step);
        }
    };
    if (!harness.run_until(
            [&] { return side.player.client.state() == entangle::ClientState::playing; })) {
        throw std::runtime_error{"a client did not join"};
    }
    return side;
}

entt::entity Ground::spawn_for(const Side& side, entangle::ArchetypeId kind,
                               const kit::Transform& pose) {
    const entangle::ClientId id = side.player.client.id();
    return must(
        harness.server.spawn_now(kind, pose, entangle::Owner{id}, entangle::Viewpoint{id, 1000}));
}

entt::entity Ground::spawn_ball(glm::vec3 position) {
    return must(harness.server.spawn_now(
        kit::body, kit::Transform{position}, kit::Collider{kit::Shape::sphere(ball_radius)},
        kit::RigidBody{.mass = 30}, kit::Material{.bounce = 0.6F}));
}

const kit::Transform& Ground::drawn(const Side& side, entt::entity original) const {
    const entt::entity copy = copy_of(side, original);
    const auto* pose =
        copy != entt::null ? side.player.client.shown<kit::Transform>(copy) : nullptr;
    if (pose == nullptr) {
        throw std::runtime_error{"a client does not draw an entity that it should"};
    }
    return *pose;
}

} // namespace bench::football
