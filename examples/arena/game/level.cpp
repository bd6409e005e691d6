#include "game/level.hpp"

namespace arena {

namespace {

constexpr glm::quat no_turn{1, {0, 0, 0}};
constexpr glm::quat half_turn{0, {0, 1, 0}};

/// Builds one half of the level, which is the other half turned about the middle.
class Mason {
public:
    Mason(entt::registry& registry, glm::quat turn) : registry_{registry}, turn_{turn} {}

    entt::entity barrier(glm::vec3 centre, glm::vec3 size, glm::quat tilt = no_turn) {
        const entt::entity entity = registry_.create();
        registry_.emplace<kit::Transform>(entity, turn_ * centre, turn_ * tilt);
        registry_.emplace<kit::Collider>(entity, kit::Shape::box(size));
        return entity;
    }

    void block(float x, float z, glm::vec3 size) {
        registry_.emplace<Scenery>(barrier({x, size.y / 2, z}, size));
    }

    /// Its surface runs from `foot` to `top`, and the rest of it is sunk in the floor.
    void ramp(glm::vec3 foot, glm::vec3 top, float width) {
        const glm::quat tilt = glm::quatLookAt(glm::normalize(top - foot), {0, 1, 0});
        const glm::vec3 centre = (foot + top) / 2.0F - tilt * glm::vec3{0, top.y / 2, 0};
        registry_.emplace<Scenery>(barrier(centre, {width, top.y, distance(foot, top)}, tilt));
    }

private:
    entt::registry& registry_;
    glm::quat turn_;
};

/// Two humps, which sink into the floor all around.
void build_hill(entt::registry& registry, glm::vec3 centre) {
    constexpr std::uint32_t cells = 18;
    kit::TriangleMesh mesh;
    for (std::uint32_t row = 0; row <= cells; ++row) {
        for (std::uint32_t column = 0; column <= cells; ++column) {
            const glm::vec2 across = glm::vec2{column, row} / float{cells};
            const glm::vec2 swell = glm::sin(across * glm::pi<float>());
            const float humps = 1.1F + 0.35F * std::cos(11 * across.y + 3 * across.x);
            mesh.vertices.emplace_back(
                10 * across.x - 5, humps * swell.x * swell.x * swell.y - 0.02F, 12 * across.y - 6);
            const std::uint32_t here = row * (cells + 1) + column;
            if (const std::uint32_t below = here + cells + 1; row < cells && column < cells) {
                mesh.indices.insert(mesh.indices.end(),
                                    {here, below, here + 1, here + 1, below, below + 1});
            }
        }
    }
    const entt::entity hill = registry.create();
    registry.emplace<kit::Transform>(hill, centre);
    registry.emplace<kit::TriangleMesh>(hill, std::move(mesh));
}

void build_half(Mason mason) {
    constexpr float edge = arena_reach + 0.5F;
    mason.block(0, edge, {2 * edge + 1, 1, 1});
    mason.block(edge, 0, {1, 1, 2 * edge - 1});
    // Unseen walls keep thrown crates in.
    mason.barrier({0, 40, edge + 2}, {80, 80, 5});
    mason.barrier({edge + 2, 40, 0}, {5, 80, 80});

    mason.ramp({11, 0, 0}, {4, 2, 0}, 4);
    for (int step = 1; step < 8; ++step) {
        const auto down = static_cast<float>(step);
        mason.block(0, 3.7F + 0.6F * down, {4, 2 - 0.25F * down, 0.6F});
    }

    mason.block(-19, 18, {8, 3, 8});
    mason.ramp({-19, 0, 6}, {-19, 3, 14}, 4);
    mason.block(11, -20, {1.6F, 3.5F, 1.6F});
    mason.block(20, 8, {1.6F, 3.5F, 1.6F});
    mason.block(6, 22, {7, 1.2F, 1.2F});
}

} // namespace

void build_level(entt::registry& registry) {
    Mason mason{registry, no_turn};
    mason.barrier({0, -2, 0}, {80, 4, 80});
    mason.block(0, 0, {8, 2, 8});
    mason.block(0, 0, {0.8F, turret_position.y - 0.3F, 0.8F});
    build_half(mason);
    build_half({registry, half_turn});
    for (const glm::vec3 centre : hill_positions) {
        build_hill(registry, centre);
    }
}

std::vector<glm::vec3> crate_positions() {
    std::vector<glm::vec3> positions;
    const auto pyramid = [&](glm::vec3 base, int width) {
        for (int layer = 0; layer < width; ++layer) {
            const int side = width - layer;
            for (int i = 0; i < side * side; ++i) {
                const glm::vec2 cell =
                    glm::vec2{2 * (i % side) - side + 1, 2 * (i / side) - side + 1} / 2.0F;
                const glm::vec3 place{cell.x * 1.06F, static_cast<float>(layer) + 0.5F,
                                      cell.y * 1.06F};
                positions.push_back(base + place * crate_size);
                positions.push_back(half_turn * positions.back());
            }
        }
    };
    pyramid({12, 0, 12}, 5);
    pyramid({-9, 0, 11}, 4);
    pyramid({-5, 0, 23}, 4);
    pyramid({21, 0, 22}, 4);
    pyramid({-19, 3, 19}, 2);
    return positions;
}

glm::vec3 spawn_point(Team team, std::uint32_t number) {
    const glm::vec3 place{23 + 2 * (number / 7 % 4), 1, static_cast<int>(number % 7) * 2 - 6};
    return team == Team::red ? half_turn * place : place;
}

} // namespace arena
