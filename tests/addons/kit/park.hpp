#pragma once

#include <entangle/kit_dynamics.hpp>
#include <entangle/testing.hpp>

#include <gmock/gmock.h>

namespace entangle::kit {

/// A floor, a server with the predicted archetypes, and clients 100 ms away at 1% loss.
class Park : public ::testing::Test {
protected:
    struct Side {
        [[nodiscard]] std::uint64_t rollbacks() const {
            return player.client.statistics().prediction.rollbacks;
        }

        testing::Harness::Player& player;
        Physics physics{player.registry, bullet_engine(), {}};
        /// What it owns, on the server.
        entt::entity own = entt::null;
    };

    explicit Park(const Precision& precision = {}, std::uint32_t tick_rate = 60)
        : harness{schema_of(precision, tick_rate)} {
        harness.systems = [this](Step& step) { play(step, physics); };
    }

    static Schema schema_of(const Precision& precision, std::uint32_t tick_rate) {
        SchemaBuilder types;
        types.tick_rate(tick_rate);
        types.allow_time_scale();
        register_types(types, precision);
        register_dynamics(types, {.character = 3});
        return types.build().value();
    }

    void play(Step& step, Physics& own) const {
        if (rules) {
            rules(step);
        }
        own.step(step);
    }

    /// Adds a part of the level on every side, those that join later too.
    template <typename Part>
    void build(const Transform& pose, const Part& solid) {
        level.emplace_back([pose, solid](entt::registry& registry) {
            const entt::entity part = registry.create();
            registry.emplace<Transform>(part, pose);
            registry.emplace<Part>(part, solid);
        });
        level.back()(harness.registry);
        for (const Side& side : sides) {
            level.back()(side.player.registry);
        }
    }
    void build_floor() { build({{0, -1, 0}}, Collider{Shape::box({400, 2, 400})}); }

    /// Adds a client that owns a new entity, and runs until its clock has settled.
    Side& join(ArchetypeId kind, glm::vec3 position) {
        Side& side = sides.emplace_back(
            harness.add_player(LinkFaults::symmetric(std::chrono::milliseconds{100}, 0.01)));
        // The order in which bodies were made must not matter.
        std::for_each(level.rbegin(), level.rend(),
                      [&](const auto& add) { add(side.player.registry); });
        side.player.systems = [this, &side](Step& step) { play(step, side.physics); };
        const Client& client = side.player.client;
        EXPECT_TRUE(harness.run_until([&] { return client.state() == ClientState::playing; }));
        side.own = add(kind, Transform{position}, Owner{client.id()}, Viewpoint{client.id(), 500});
        harness.run(120);
        return side;
    }

    template <typename... Components>
    entt::entity add(ArchetypeId kind, const Components&... components) {
        return harness.server.spawn_now(kind, components...).value();
    }

    template <typename Input>
    void give(const Side& side, const Input& input, std::size_t ticks) {
        ASSERT_TRUE(side.player.client.set_input(copy_of(side, side.own), input));
        harness.run(ticks);
    }

    [[nodiscard]] entt::entity copy_of(const Side& side, entt::entity original) const {
        return side.player.client.resolve(harness.server.ref(original));
    }
    [[nodiscard]] const Transform& drawn(const Side& side, entt::entity original) const {
        return *side.player.client.shown<Transform>(copy_of(side, original));
    }
    template <typename Component>
    Component& get(entt::entity entity) {
        return harness.registry.get<Component>(entity);
    }
    glm::vec3& place(entt::entity entity) { return get<Transform>(entity).position; }

    std::vector<std::string> warnings;
    testing::Harness harness;
    Physics physics{harness.registry, bullet_engine(),
                    [this](std::string_view text) { warnings.emplace_back(text); }};
    std::deque<Side> sides;
    /// Runs before the physics on every side.
    std::function<void(Step&)> rules;
    std::vector<std::function<void(entt::registry&)>> level;
};

inline float swell(float x, float z) {
    return 0.6F * std::sin(x / 5) * std::cos(z / 4);
}

/// A square of `swell`, with cells of a metre.
inline HeightField swelling_field(std::uint32_t cells) {
    HeightField field{.row_length = cells + 1};
    const float half = static_cast<float>(cells) / 2;
    for (std::uint32_t index = 0; index < field.row_length * field.row_length; ++index) {
        const glm::vec2 cell{index % field.row_length, index / field.row_length};
        field.heights.push_back(swell(cell.x - half, cell.y - half));
    }
    return field;
}

inline TriangleMesh swelling_mesh(std::uint32_t cells) {
    TriangleMesh mesh;
    for (std::uint32_t index = 0; index < (cells + 1) * (cells + 1); ++index) {
        const glm::uvec2 cell{index % (cells + 1), index / (cells + 1)};
        const glm::vec2 place = glm::vec2{cell} - static_cast<float>(cells) / 2;
        mesh.vertices.emplace_back(place.x, swell(place.x, place.y), place.y);
        if (const std::uint32_t below = index + cells + 1; cell.x < cells && cell.y < cells) {
            mesh.indices.insert(mesh.indices.end(),
                                {index, below, index + 1, index + 1, below, below + 1});
        }
    }
    return mesh;
}

} // namespace entangle::kit
