#pragma once

#include <entangle/kit.hpp>
#include <entangle/testing.hpp>

#include <gtest/gtest.h>

namespace entangle::kit {

/// A floor, a server, and one client 100 ms away that owns a Player standing at the origin.
class Playground : public ::testing::Test {
protected:
    static constexpr float standing_height = 0.9F;

    static Schema kit_schema() {
        SchemaBuilder types;
        register_types(types, {.position = 0.002F, .rotation_bits = 9});
        return *types.build();
    }

    static std::unique_ptr<Engine> noted_in(Engine*& note) {
        std::unique_ptr<Engine> made = bullet_engine();
        note = made.get();
        return made;
    }

    void SetUp() override {
        harness.systems = [this](Step& step) { physics.step(step); };
        remote.systems = [this](Step& step) { remote_physics->step(step); };
        add_block({0, -2, 0}, {200, 4, 200});
        ASSERT_TRUE(harness.converge());
        const ClientId id = remote.client.id();
        ref = *harness.server.spawn(player, Transform{{0, standing_height, 0}}, Owner{id},
                                    Viewpoint{id, 500});
        ASSERT_TRUE(harness.run_until([&] { return remote.client.resolve(ref) != entt::null; }));
        drive({}, 180);
    }

    /// Adds fixed geometry on both sides.
    void add_block(glm::vec3 centre, glm::vec3 size, glm::quat turn = {1, {0, 0, 0}}) {
        for (entt::registry* registry : {&harness.registry, &remote.registry}) {
            const entt::entity block = registry->create();
            registry->emplace<Transform>(block, centre, turn);
            registry->emplace<Collider>(block, Shape::box(size));
        }
    }

    /// A slope that rises along +X from the floor at `x`.
    void add_slope(float x, float degrees, float length) {
        const glm::quat turn = glm::angleAxis(glm::radians(degrees), glm::vec3{0, 0, 1});
        add_block(glm::vec3{x, 0, 0} + turn * glm::vec3{length / 2, -0.5F, 0}, {length, 1, 30},
                  turn);
    }

    entt::entity add_crate(glm::vec3 position) {
        const NetRef crate = *harness.server.spawn(prop, Transform{position});
        harness.server.commit_spawns();
        return harness.server.resolve(crate);
    }

    /// Returns the greatest height that the feet reached on the server.
    float drive(const Controls& controls, std::size_t ticks) {
        EXPECT_TRUE(remote.client.set_input(remote.client.resolve(ref), controls));
        float highest = feet().y;
        for (std::size_t i = 0; i < ticks; ++i) {
            harness.run();
            highest = std::max(highest, feet().y);
        }
        return highest;
    }

    template <typename Component>
    Component& on_server() {
        return harness.registry.get<Component>(harness.server.resolve(ref));
    }
    glm::vec3 feet() { return on_server<Transform>().position - glm::vec3{0, standing_height, 0}; }
    glm::vec3 position_of(entt::entity entity) {
        return harness.registry.get<Transform>(entity).position;
    }
    std::uint64_t rollbacks() const { return remote.client.statistics().prediction.rollbacks; }

    testing::Harness harness{kit_schema()};
    testing::Harness::Player& remote =
        harness.add_player(LinkFaults::symmetric(std::chrono::milliseconds{100}));
    Engine* engine = nullptr;
    Engine* remote_engine = nullptr;
    Physics physics{harness.registry, noted_in(engine)};
    std::optional<Physics> remote_physics{std::in_place, remote.registry, noted_in(remote_engine)};
    NetRef ref;
};

} // namespace entangle::kit
