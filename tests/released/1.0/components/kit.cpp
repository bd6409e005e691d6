// entangle::kit.
#include "../support/game.hpp"

#include <entangle/kit.hpp>
#include <entangle/kit_engine.hpp>
#include <entangle/kit_shapes.hpp>

#include <glm/gtc/quaternion.hpp>

#include <map>

namespace released {
namespace {

TEST(shapes_are_measured_and_cast_against) {
    const kit::Shape box = kit::Shape::box({2, 4, 6});
    const kit::Shape ball = kit::Shape::sphere(1);
    CHECK(box == kit::Shape{.half_extents = {1, 2, 3}, .radius = 0} && box != ball);
    CHECK(kit::Shape::capsule(0.5F, 2).is_capsule() && !box.is_capsule());

    const kit::Transform pose{.position = {0, 0, -10}, .rotation = glm::identity<glm::quat>()};
    CHECK(pose == kit::Transform{{0, 0, -10}} && kit::Motion{} != kit::Motion{{1, 0, 0}});
    const kit::Separation gap = kit::separation(box, pose, {3, 0, -10});
    CHECK(about(gap.distance, 2) && about(gap.normal.x, 1));

    const kit::Ray ray{.origin = {0, 0, 0}, .direction = {0, 0, -1}, .length = 20, .radius = 0.5F};
    const kit::Touch touch = kit::cast(ball, pose, ray).value();
    CHECK(about(touch.distance, 8.5) && about(touch.normal.z, 1) && ray.at(2).z == -2);
    CHECK(!kit::cast(ball, pose, {.length = 5}));
}

Schema kit_schema(const kit::Precision& precision = {}) {
    SchemaBuilder types;
    types.component<Target>(1, "Target").field("entity", &Target::entity);
    kit::Archetypes archetypes = kit::register_types(types, precision);
    archetypes.player.updates<Target>();
    archetypes.prop.may_have<Target>();
    return types.build().value();
}

TEST(the_precision_of_the_kit_is_hashed) {
    const auto hash = [](float position, unsigned bits, float velocity) {
        return kit_schema({.position = position, .rotation_bits = bits, .velocity = velocity})
            .hash();
    };
    const std::uint64_t plain = hash(0.01F, 10, 0.1F);
    CHECK(hash(0.02F, 10, 0.1F) != plain && hash(0.01F, 11, 0.1F) != plain);
    CHECK(hash(0.01F, 10, 0.2F) != plain && hash(0.01F, 10, 0.1F) == plain);
    SchemaBuilder types;
    kit::register_types(types);
    CHECK(types.build() && kit::player.value >= first_reserved_id && kit::prop != kit::player);
}

entt::entity add_block(entt::registry& registry, glm::vec3 centre, glm::vec3 size) {
    const entt::entity block = registry.create();
    registry.emplace<kit::Transform>(block, centre);
    registry.emplace<kit::Collider>(block, kit::Collider{.shape = kit::Shape::box(size)});
    return block;
}

/// A server with physics, and a floor whose top is at a height of 0.
struct Yard {
    explicit Yard(std::unique_ptr<kit::Engine> engine = kit::bullet_engine())
        : physics{game.registry, std::move(engine)} {
        game.systems = [this](Step& step) { physics.step(step); };
    }

    [[nodiscard]] glm::vec3 place_of(entt::entity entity) const {
        return game.registry.get<kit::Transform>(entity).position;
    }

    Match game{{}, kit_schema()};
    kit::Physics physics;
    entt::entity floor = add_block(game.registry, {0, -1, 0}, {200, 2, 200});
};

TEST(a_prop_falls_is_found_and_is_pushed) {
    Yard yard;
    const kit::RigidBody body{.mass = 2, .friction = 0.1F};
    const entt::entity crate =
        yard.game.server.spawn_now(kit::prop, kit::Transform{{0, 3, 0}}, body).value();
    yard.game.run(180);
    CHECK(about(yard.place_of(crate).y, 0.5, 0.1));
    CHECK(yard.game.registry.get<kit::RigidBody>(crate) == body);

    const kit::Ray down{.origin = {0, 10, 0}, .direction = {0, -1, 0}, .length = 20};
    const kit::Hit hit = yard.physics.cast(down).value();
    CHECK(hit.entity == crate && about(hit.distance, 9, 0.1) && about(hit.normal.y, 1));
    const auto not_the_crate = [&](entt::entity entity) { return entity != crate; };
    CHECK(yard.physics.cast(down, not_the_crate).value().entity == yard.floor);
    const std::span<const entt::entity> found = yard.physics.within({0, 1.5F, 0}, 1);
    CHECK(found.size() == 1 && found[0] == crate);

    yard.physics.push(crate, {10, 0, 0}, yard.place_of(crate));
    yard.game.run(2);
    CHECK(about(yard.game.registry.get<kit::Motion>(crate).linear.x, 5, 0.5));
}

TEST(bullet_takes_its_settings) {
    Yard yard{
        kit::bullet_engine(kit::BulletSettings{.gravity = {0, 2, 0}, .solver_iterations = 4})};
    const kit::Motion spin{.linear = {0, 0, 0}, .angular = {0, 3, 0}};
    const entt::entity balloon =
        yard.game.server.spawn_now(kit::prop, kit::Transform{{0, 3, 0}}, spin).value();
    yard.game.run(60);
    CHECK(about(yard.place_of(balloon).y, 4, 0.3));
    CHECK(std::abs(yard.game.registry.get<kit::Transform>(balloon).rotation.y) > 0.5F);
}

TEST(a_player_is_predicted_until_it_has_no_health) {
    Yard yard;
    Match& game = yard.game;
    Player& player = game.join(LinkFaults::symmetric(100ms));
    kit::Physics own_physics{player.registry};
    add_block(player.registry, {0, -1, 0}, {200, 2, 200});
    player.systems = [&](Step& step) { own_physics.step(step); };
    const ClientId id = player.client.id();
    const entt::entity hero =
        game.server.spawn_now(kit::player, kit::Transform{{0, 1, 0}}, Owner{id}, Viewpoint{id, 50})
            .value();
    game.run(180);
    const entt::handle own{player.registry, game.copy(player, hero)};
    CHECK(own.all_of<Target, kit::Gait, kit::Motion>() && own.get<kit::Character>().grounded);
    CHECK(own.get<kit::Collider>().shape.is_capsule() && own.get<kit::Health>().points > 0);

    const kit::Controls controls{.move = {1, 0}, .yaw = 1, .jump = false};
    CHECK(player.client.set_input(own.entity(), controls));
    game.run(60);
    CHECK(yard.place_of(hero).x > 1);
    CHECK(own.get<kit::Transform>().position.x > yard.place_of(hero).x);
    CHECK(about(glm::yaw(own.get<kit::Transform>().rotation), 1));

    game.registry.replace<kit::Health>(hero, kit::Health{.points = 0});
    game.settle();
    const float fallen = yard.place_of(hero).x;
    game.settle();
    CHECK(about(yard.place_of(hero).x, fallen));
    player.systems = {};
}

/// Where a character is after a second of these controls, once `prepare` has set the scene.
glm::vec3 walk(const kit::Gait& gait, const kit::Controls& controls,
               const std::function<void(Yard&)>& prepare = {}) {
    Yard yard;
    if (prepare) {
        prepare(yard);
    }
    const entt::entity bot =
        yard.game.server.spawn_now(kit::player, kit::Transform{{0, 0.95F, 0}}, gait).value();
    yard.game.run(30);
    const glm::vec3 start = yard.place_of(bot);
    for (int tick = 0; tick < 60; ++tick) {
        CHECK(yard.game.server.set_input(bot, controls));
        yard.game.run();
    }
    return yard.place_of(bot) - start;
}

TEST(the_gait_decides_how_a_character_moves) {
    const kit::Controls east{.move = {1, 0}};
    const kit::Gait gait{.speed = 4,
                         .acceleration = 100,
                         .air_acceleration = 2,
                         .gravity = 2,
                         .jump_speed = 3,
                         .step_height = 0.35F,
                         .min_ground_normal = 0.7F,
                         .push_speed = 3,
                         .push_force = 3000};
    CHECK(about(walk(gait, east).x, 4, 0.3));
    CHECK(about(walk({.acceleration = 2}, east).x, 1, 0.3));
    CHECK(about(walk(gait, {.jump = true}).y, 2, 0.3));
    const kit::Controls leap{.move = {1, 0}, .jump = true};
    CHECK(walk({.air_acceleration = 1, .gravity = 2}, leap).x + 1 <
          walk({.air_acceleration = 20, .gravity = 2}, leap).x);

    const auto ledge = [](Yard& yard) { add_block(yard.game.registry, {11, 0, 0}, {20, 1, 20}); };
    CHECK(about(walk({.step_height = 0.6F}, east, ledge).y, 0.5, 0.1));
    CHECK(walk({.step_height = 0.1F}, east, ledge).x < 1);

    // A slope of about 29 degrees, whose normal has a Y of 0.88.
    const auto ramp = [](Yard& yard) {
        const entt::entity block = add_block(yard.game.registry, {2, 0, 0}, {30, 0.2F, 20});
        yard.game.registry.get<kit::Transform>(block).rotation =
            glm::angleAxis(0.5F, glm::vec3{0, 0, 1});
    };
    CHECK(walk({.min_ground_normal = 0.95F}, east, ramp).y + 0.5F <
          walk({.min_ground_normal = 0.7F}, east, ramp).y);

    const auto crate = [](Yard& yard) {
        yard.game.server.spawn(kit::prop, kit::Transform{{1.2F, 0.5F, 0}}).value();
    };
    const float shoved = walk({.push_speed = 4, .push_force = 3000}, east, crate).x;
    CHECK(walk({.push_speed = 0.5F, .push_force = 3000}, east, crate).x + 0.5F < shoved);
    CHECK(walk({.push_speed = 4, .push_force = 1}, east, crate).x + 0.5F < shoved);
}

using Bodies = std::map<entt::entity, kit::BodyDefinition>;

/// An engine with no gravity and no collisions. It has only what an engine must have.
class Drift final : public kit::Engine {
public:
    explicit Drift(Bodies& bodies) : bodies_{&bodies} {}

    void add(const kit::BodyDefinition& definition) override {
        (*bodies_)[definition.state.entity] = {
            .state = definition.state, .shape = definition.shape, .dynamics = definition.dynamics};
    }
    void remove(entt::entity entity) override { bodies_->erase(entity); }
    void place(const kit::BodyState& state) override {
        bodies_->at(state.entity).state = {
            .entity = state.entity, .transform = state.transform, .motion = state.motion};
    }
    void push(entt::entity entity, glm::vec3 impulse, glm::vec3 /*point*/) override {
        kit::BodyDefinition& body = bodies_->at(entity);
        body.state.motion.linear += impulse / body.dynamics.value().mass;
    }
    void step(float dt, std::vector<kit::BodyState>& moved) override {
        for (auto& [entity, body] : *bodies_) {
            if (body.dynamics) {
                body.state.transform.position += body.state.motion.linear * dt;
                moved.push_back(body.state);
            }
        }
    }
    void find(glm::vec3 /*low*/, glm::vec3 /*high*/, std::vector<entt::entity>& found) override {
        for (const auto& [entity, body] : *bodies_) {
            found.push_back(entity);
        }
    }

private:
    Bodies* bodies_;
};

TEST(a_game_brings_its_own_engine) {
    Bodies bodies;
    Yard yard{std::make_unique<Drift>(bodies)};
    const entt::entity crate =
        yard.game.server.spawn_now(kit::prop, kit::Transform{{0, 5, 0}}, kit::RigidBody{.mass = 2})
            .value();
    yard.game.run(2);
    CHECK(bodies.at(yard.floor).shape == kit::Shape::box({200, 2, 200}));
    CHECK(!bodies.at(yard.floor).dynamics);
    yard.physics.push(crate, {6, 0, 0}, yard.place_of(crate));
    yard.game.run(60);
    CHECK(about(yard.place_of(crate).x, 3, 0.1) && about(yard.place_of(crate).y, 5));
    CHECK(yard.physics.within(yard.place_of(crate), 1).size() == 1);

    yard.game.registry.get<kit::Transform>(crate).position.z = 9;
    yard.game.run(2);
    CHECK(about(bodies.at(crate).state.transform.position.z, 9));
    yard.game.server.despawn(crate);
    yard.game.run(2);
    CHECK(!bodies.contains(crate));
}

} // namespace
} // namespace released
