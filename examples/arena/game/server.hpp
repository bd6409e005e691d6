#pragma once

#include "game/rules.hpp"

#include <entangle/save_file.hpp>

namespace arena {

struct MatchSettings {
    /// Fighters that the server plays itself.
    std::uint32_t bots = 4;
    std::size_t max_clients = 128;
};

/// The shared types, and those that only a server has.
[[nodiscard]] entangle::Schema server_schema();

/// Runs the match: the shared rules, and all that only the authority decides.
class GameServer final : Consequences {
public:
    /// It carries on from `world`, if that is given and exists.
    GameServer(entangle::Transport& transport, const MatchSettings& settings,
               const entangle::SaveFile* world = nullptr);

    void update(Time now);
    /// Goes on replicating a world that stands still, so that clients can be compared with it.
    void pause() { require(server_.set_time_scale(0)); }

    [[nodiscard]] entangle::Server& network() { return server_; }
    /// What the saved world has lost to a patch.
    [[nodiscard]] const std::vector<entangle::Loss>& losses() const { return losses_; }

private:
    void stock_level();
    void dismiss_players();
    void set_bot_count(std::uint32_t count);
    void handle(const entangle::Event& event);
    entt::entity add_fighter(entangle::Prefab& prefab, const Name& name);

    void tick(entangle::Step& step);
    void drive_bots(entangle::Step& step);
    void aim_turrets(entangle::Step& step);
    void respawn_fighters(entangle::Step& step);

    void rail_fired(entangle::Step& step, entt::entity shooter, const kit::Ray& ray) override;
    void rocket_hit(entangle::Step& step, entt::entity rocket, glm::vec3 point) override;
    void knock(entt::entity entity, glm::vec3 velocity, glm::vec3 point);
    void hurt(entt::entity victim, entt::entity attacker, int damage);

    entt::registry registry_;
    kit::Physics physics_{registry_};
    entangle::Server server_;
    std::vector<entangle::Loss> losses_;
    std::uint32_t spawns_ = 0;
};

} // namespace arena
