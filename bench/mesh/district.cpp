#include "mesh/district.hpp"

#include <numbers>

namespace bench {

namespace {

struct Walk {
    float heading = 0;
    float speed = 0;
    float turn = 0;
    /// The square that it stays in.
    glm::vec2 corner{};
    float side = 0;
};

float draw(Random& random, double low, double high) {
    return static_cast<float>(random.between(low, high));
}

} // namespace

entangle::Schema District::make_schema() {
    return body_schema({.spatial = true}, [](entangle::SchemaBuilder& types) {
        types.saved<Walk>(4, "Walk")
            .field("heading", &Walk::heading)
            .field("speed", &Walk::speed)
            .field("turn", &Walk::turn)
            .field("corner", &Walk::corner)
            .field("side", &Walk::side);
    });
}

District::District(const entangle::Schema& schema, entangle::Server& server, glm::vec2 corner,
                   float world_side, std::uint32_t seed, const MayRoam& may_roam)
    : schema_{&schema}, server_{&server}, random_{seed} {
    for (std::size_t index = 0; index < crowd_scene.movers; ++index) {
        const glm::vec2 start = corner + glm::vec2{draw(random_, 0, side), draw(random_, 0, side)};
        const bool is_player = index < crowd_scene.clients;
        const bool roams = !is_player || may_roam(start);
        const Walk walk{draw(random_, -std::numbers::pi, std::numbers::pi), draw(random_, 1, 6),
                        draw(random_, -1.5, 1.5), roams ? glm::vec2{} : corner,
                        roams ? world_side : side};
        const entt::entity mover = must(server.spawn_now(body_archetype, Position{{start, 0}},
                                                         Yaw{walk.heading}, Health{100}, walk));
        if (is_player) {
            players_.push_back({mover, roams});
        }
    }
}

void District::walk(entangle::Step& step) {
    constexpr float pi = std::numbers::pi_v<float>;
    step.view<Walk, Position, Yaw>().each([&](Walk& walk, Position& position, Yaw& yaw) {
        walk.heading += walk.turn * step.dt();
        const glm::vec2 way =
            glm::vec2{std::cos(walk.heading), std::sin(walk.heading)} * walk.speed * step.dt();
        const glm::vec2 next = glm::vec2{position.value} + way - walk.corner;
        if (next.x < 0 || next.x > walk.side) {
            walk.heading = pi - walk.heading;
        } else if (next.y < 0 || next.y > walk.side) {
            walk.heading = -walk.heading;
        } else {
            position.value += glm::vec3{way, 0};
        }
        walk.heading -= 2 * pi * std::floor(walk.heading / (2 * pi) + 0.5F);
        yaw.radians = walk.heading;
    });
}

void District::step(entangle::Step& step) {
    step.view<Walk, Health>().each([&](Walk& walk, Health& health) {
        walk.turn = random_.chance(1.0 / 30) ? draw(random_, -1.5, 1.5) : walk.turn;
        if (random_.chance(0.01)) {
            health.points = static_cast<std::uint8_t>(health.points + 1 + random_.below(255));
        }
    });
    walk(step);
}

bool District::admit(const Dial& dial) {
    constexpr std::size_t joins_per_tick = 100;
    for (const std::size_t end = std::min(dialled_ + joins_per_tick, players_.size());
         dialled_ < end; ++dialled_) {
        Player& player = players_[dialled_];
        player.end = dial();
        if (player.roams) {
            player.registry = std::make_unique<entt::registry>();
            player.full =
                std::make_unique<entangle::Client>(*player.registry, *schema_, *player.end);
        } else {
            player.load.emplace(*schema_, *player.end);
        }
    }
    for (; joined_ < dialled_; ++joined_) {
        const Player& player = players_[joined_];
        const entangle::ClientId id = player.full ? player.full->id() : player.load->id();
        if (id == entangle::ClientId::none) {
            break;
        }
        server_->registry().emplace<entangle::Viewpoint>(player.eyes, id,
                                                         static_cast<float>(crowd_scene.radius));
    }
    return joined_ == players_.size();
}

void District::update_clients(Time now) {
    for (Player& player : std::span{players_}.first(dialled_)) {
        player.full ? player.full->update(now) : player.load->update(now);
    }
}

bool District::is_whole() const {
    return std::ranges::all_of(players_, [](const Player& player) {
        return (player.full ? player.full->state() : player.load->state()) ==
               entangle::ClientState::playing;
    });
}

bool is_near_border(glm::vec2 point) {
    const glm::vec2 offset = glm::abs(point - District::side / 2);
    return std::abs(std::max(offset.x, offset.y) - District::side / 2) < 72;
}

} // namespace bench
