#pragma once

// The game that the manual's examples come from.

#include <entangle/entangle.hpp>

#include <glm/vec3.hpp>

namespace manual {

struct Position {
    glm::vec3 value{};
};
struct Health {
    int points = 100;
};
struct Target {
    entt::entity entity = entt::null;
};
struct Controls {
    glm::vec3 move{};
    bool fire = false;
};
struct Chat {
    std::string text;
};
struct Explosion {
    entt::entity victim = entt::null;
};

enum class Kind : std::uint8_t { player, rocket, tank, turret, orders };

void report(const entangle::Error& error);
void show(std::string_view text);
void draw(glm::vec3 place);
void explode(glm::vec3 place);
void add_model(entt::handle entity);
bool is_valid(entangle::Bytes ticket);
bool in_line_of_sight(entangle::ClientId client, entt::const_handle entity);
bool is_in_crosshair(entt::entity shooter, glm::vec3 place);

} // namespace manual
