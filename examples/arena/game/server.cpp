#include "game/server.hpp"

#include "game/bot.hpp"
#include "game/level.hpp"
#include "game/seats.hpp"

namespace arena {

using entangle::Event;
using entangle::Recipients;
using entangle::Step;

namespace {

constexpr int rail_damage = 35;
constexpr float blast_damage = 75;
constexpr float blast_speed = 13;
constexpr float turret_range = 18;
constexpr std::int64_t respawn_ticks = 2 * tick_rate;

/// A controller that lives on the server alone. Clients see only the fighter that it drives.
struct Bot {
    entt::entity fighter = entt::null;
    std::uint32_t number = 0;
    /// Not saved: after a restart the bot thinks afresh.
    Brain brain{};
};

struct Respawn {
    entangle::Tick tick{};
};

Team smaller_team(const entt::registry& registry) {
    int red_lead = 0;
    for (const auto [entity, fighter] : registry.view<Fighter>().each()) {
        red_lead += fighter.team == Team::red ? 1 : -1;
    }
    return red_lead < 0 ? Team::red : Team::blue;
}

} // namespace

entangle::Schema server_schema() {
    entangle::SchemaBuilder types = shared_types();
    types.saved<Bot>(100, "Bot").field("fighter", &Bot::fighter).field("number", &Bot::number);
    types.saved<Respawn>(101, "Respawn").field("tick", &Respawn::tick);
    types.local_archetype(Kind::bot, "Bot");
    types.recipe(Kind::bot, [](entt::handle entity, entangle::Role) {
        Bot& bot = entity.get_or_emplace<Bot>();
        bot.brain = Brain{bot.number};
    });
    return require(types.build());
}

GameServer::GameServer(entangle::Transport& transport, const MatchSettings& settings,
                       const entangle::SaveFile* world)
    : server_{registry_,
              server_schema(),
              transport,
              {.budget = budget_of(default_budget_kbit),
               .interest = {.axes = entangle::Axes::xz},
               .limits = {.max_clients = settings.max_clients}}} {
    build_level(registry_);
    if (world != nullptr && world->exists()) {
        losses_ = require(world->load(server_)).losses;
        dismiss_players();
    } else {
        stock_level();
    }
    set_bot_count(settings.bots);
    server_.commit_spawns();
}

void GameServer::stock_level() {
    require(server_.spawn(Kind::turret, kit::Transform{turret_position}));
    for (const glm::vec3 position : crate_positions()) {
        require(server_.spawn(kit::body, kit::Transform{position},
                              kit::Collider{kit::Shape::box(glm::vec3{crate_size})}));
    }
    require(server_.spawn(kit::body, kit::Transform{ball_position},
                          kit::Collider{kit::Shape::sphere(ball_radius)}, kit::RigidBody{.mass = 8},
                          kit::Material{.bounce = 0.6F}));
    for (const glm::vec3 position : car_positions) {
        require(
            server_.spawn(kit::vehicle, kit::Transform{position}, kit::Vehicle{.top_speed = 16}));
    }
    for (const glm::vec3 position : lift_positions) {
        require(server_.spawn(kit::platform, kit::Transform{position},
                              kit::Collider{kit::Shape::box(lift_size)}));
    }
}

/// The arena has no accounts, so nobody could claim the fighters of the last run's clients.
void GameServer::dismiss_players() {
    entt::sparse_set driven;
    for (const auto [entity, bot] : registry_.view<Bot>().each()) {
        if (registry_.valid(bot.fighter) && !driven.contains(bot.fighter)) {
            driven.push(bot.fighter);
        } else {
            registry_.destroy(entity);
        }
    }
    for (const entt::entity fighter : registry_.view<Fighter>()) {
        if (!driven.contains(fighter)) {
            server_.despawn(fighter);
        }
    }
}

void GameServer::set_bot_count(std::uint32_t count) {
    std::vector<bool> is_here(count);
    for (const auto [entity, bot] : registry_.view<Bot>().each()) {
        if (bot.number < count) {
            is_here[bot.number] = true;
        } else {
            server_.despawn(bot.fighter);
            server_.despawn(entity);
        }
    }
    for (std::uint32_t number = 0; number < count; ++number) {
        if (!is_here[number]) {
            server_.spawn_prefab([this, number](entangle::Prefab& prefab) {
                const Name name{"Bot " + std::to_string(number + 1)};
                prefab.add(Kind::bot, Bot{add_fighter(prefab, name), number});
            });
        }
    }
}

void GameServer::update(Time now) {
    server_.update(now, [this](Step& step) { tick(step); });
    for (const Event& event : server_.events()) {
        handle(event);
    }
}

void GameServer::handle(const Event& event) {
    if (event.kind == Event::Kind::joined) {
        server_.spawn_prefab([this, client = event.client](entangle::Prefab& prefab) {
            const Name name{"Player " + std::to_string(to_number(client))};
            const entt::entity fighter = add_fighter(prefab, name);
            registry_.emplace<entangle::Owner>(fighter, client);
            registry_.emplace<entangle::Viewpoint>(fighter, client, view_radius);
        });
        server_.commit_spawns();
    } else if (event.kind == Event::Kind::disconnected) {
        for (const entt::entity entity : server_.owned_by(event.client)) {
            if (!registry_.all_of<kit::Vehicle>(entity)) {
                server_.despawn(entity);
            }
        }
    } else if (const auto wanted = event.message<Name>()) {
        for (auto [entity, name, owner] : registry_.view<Name, entangle::Owner>().each()) {
            if (owner.client == event.client) {
                name = *wanted;
            }
        }
    } else if (const auto request = event.message<BudgetRequest>()) {
        // This fails only if the client has left since it asked.
        std::ignore = server_.set_budget(event.client, budget_of(request->kbit_per_second));
    }
}

entt::entity GameServer::add_fighter(entangle::Prefab& prefab, const Name& name) {
    const Team team = smaller_team(registry_);
    return prefab.add(kit::character, Fighter{team}, name,
                      kit::Transform{spawn_point(team, ++spawns_)});
}

void GameServer::tick(Step& step) {
    if (step.time_scale() == 0) {
        return;
    }
    change_seats(step);
    play_tick(step, physics_, *this);
    respawn_fighters(step);
    aim_turrets(step);
    drive_bots(step);
}

void GameServer::drive_bots(Step& step) {
    for (auto [entity, bot] : step.view<Bot>().each()) {
        const Orders orders = bot.brain.think(registry_, bot.fighter);
        require(server_.set_input(bot.fighter, orders.controls));
        require(server_.set_input(bot.fighter, orders.trigger));
        if (const entt::entity car = car_driven_by(registry_, bot.fighter); car != entt::null) {
            require(server_.set_input(car, orders.driving));
        }
    }
}

// The target is a plain entity. Each client reads it as its own copy of that rocket, or as null.
void GameServer::aim_turrets(Step& step) {
    for (auto [entity, turret, pose] : step.view<Turret, kit::Transform>().each()) {
        float nearest = turret_range;
        turret.target = entt::null;
        for (const auto [target, rocket, place] : step.view<Rocket, kit::Transform>().each()) {
            const glm::vec3 way = place.position - pose.position;
            if (length(way) < nearest) {
                nearest = length(way);
                turret.target = target;
                const glm::quat facing = glm::quatLookAt(normalize(way), {0, 1, 0});
                pose.rotation = glm::slerp(pose.rotation, facing, 0.3F);
            }
        }
    }
}

void GameServer::respawn_fighters(Step& step) {
    for (auto [entity, respawn, fighter, pose] :
         step.view<Respawn, Fighter, kit::Transform>().each()) {
        if (step.tick() >= respawn.tick) {
            pose.position = spawn_point(fighter.team, ++spawns_);
            step.teleport(entity);
            registry_.replace<kit::Motion>(entity);
            registry_.replace<kit::Health>(entity);
            registry_.replace<Ammunition>(entity);
            registry_.remove<Respawn>(entity);
        }
    }
}

void GameServer::rail_fired(Step& step, entt::entity shooter, const kit::Ray& ray) {
    // Lag compensation: the shot meets everything where the shooter saw it.
    const auto hit = trace(registry_, physics_, ray, [&](entt::entity target) {
        if (!registry_.all_of<entangle::Replicated>(target)) {
            return std::optional{registry_.get<kit::Transform>(target)};
        }
        return target == shooter ? std::nullopt : step.as_seen_by<kit::Transform>(shooter, target);
    });
    const glm::vec3 end = ray.at(hit ? hit->distance : ray.length);
    if (hit) {
        hurt(hit->entity, shooter, rail_damage);
        physics_.push(hit->entity, ray.direction * 50.0F,
                      registry_.get<kit::Transform>(hit->entity).position);
    }
    // The shooter drew its own beam when it fired.
    const auto* owner = registry_.try_get<entangle::Owner>(shooter);
    require(server_.send(owner != nullptr ? Recipients::all_but(owner->client) : Recipients::all(),
                         Beam{ray.origin, end}));
}

void GameServer::rocket_hit(Step& /*step*/, entt::entity rocket, glm::vec3 point) {
    for (const entt::entity entity : physics_.within(point, blast_radius)) {
        const glm::vec3 away = registry_.get<kit::Transform>(entity).position - point;
        const float strength = std::max(0.0F, 1 - length(away) / blast_radius);
        const glm::vec3 lifted{away.x, std::abs(away.y) + 0.8F, away.z};
        knock(entity, normalize(lifted) * blast_speed * strength, point);
        hurt(entity, registry_.get<Rocket>(rocket).shooter,
             static_cast<int>(blast_damage * strength));
    }
    require(server_.send(Recipients::observers_of(rocket), Blast{point}));
}

void GameServer::knock(entt::entity entity, glm::vec3 velocity, glm::vec3 point) {
    if (registry_.all_of<kit::Character>(entity)) {
        registry_.get<kit::Motion>(entity).linear += velocity;
    } else if (const auto* body = registry_.try_get<kit::RigidBody>(entity)) {
        // A little off centre, so that it tumbles. A car is only rocked.
        const glm::vec3 centre = registry_.get<kit::Transform>(entity).position;
        constexpr float most_thrown = 300;
        physics_.push(entity, velocity * std::min(body->mass, most_thrown),
                      mix(centre, point, 0.1F));
    }
}

void GameServer::hurt(entt::entity victim, entt::entity attacker, int damage) {
    const auto* target = registry_.try_get<Fighter>(victim);
    const auto* enemy = registry_.valid(attacker) ? registry_.try_get<Fighter>(attacker) : nullptr;
    if (!target || !enemy || target->team == enemy->team || is_down(registry_, victim)) {
        return;
    }
    auto& health = registry_.get<kit::Health>(victim);
    health.points = static_cast<std::uint16_t>(std::max(health.points - damage, 0));
    if (health.points == 0) {
        Score& score = *server_.singleton<Score>();
        ++(enemy->team == Team::red ? score.red : score.blue);
        registry_.emplace<Respawn>(victim, server_.tick() + respawn_ticks);
    }
}

} // namespace arena
