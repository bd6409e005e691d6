#include "scene/crowd.hpp"

#include <glm/geometric.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace bench {

namespace {

/// A local component. Each has its own generator, so the order of a view does not matter.
struct Mover {
    Mover(std::uint32_t number, std::uint32_t first_stream, double edge)
        : index{number},
          random{first_stream + number + 1},
          x{random.between(-edge, edge)},
          y{random.between(-edge, edge)},
          heading{random.between(-std::numbers::pi, std::numbers::pi)},
          speed{random.between(1, 6)},
          turn{draw_turn()} {}

    double draw_turn() { return random.between(-1.5, 1.5); }

    void step(double edge) {
        constexpr double pi = std::numbers::pi;
        if (random.chance(1.0 / 30)) {
            turn = draw_turn();
        }
        heading += turn / scene_rate;
        x += std::cos(heading) * speed / scene_rate;
        y += std::sin(heading) * speed / scene_rate;
        if (std::abs(x) > edge) {
            x = std::copysign(2 * edge, x) - x;
            heading = pi - heading;
        }
        if (std::abs(y) > edge) {
            y = std::copysign(2 * edge, y) - y;
            heading = -heading;
        }
        heading -= 2 * pi * std::floor(heading / (2 * pi) + 0.5);
    }

    void write(State& state) const {
        state.position = {static_cast<float>(x), static_cast<float>(y), 0};
        state.yaw = static_cast<float>(heading);
    }

    std::uint32_t index;
    Random random;
    double x;
    double y;
    double heading;
    double speed;
    double turn;
};

} // namespace

Crowd::Crowd(const Scene& scene, entangle::Server& server) : scene_{scene}, server_{server} {
    constexpr std::uint8_t full_health = 100;
    truth_.refs.reserve(scene.entities);
    truth_.states.reserve(scene.entities);
    for (std::uint32_t index = 0; index < scene.entities; ++index) {
        const Mover mover{index, first_stream(), scene.side / 2};
        State& state = truth_.states.emplace_back(State{.health = full_health});
        mover.write(state);
        truth_.refs.push_back(must(server.spawn(body_archetype, Position{state.position},
                                                Yaw{state.yaw}, Health{full_health})));
        server.commit_spawns();
        if (index < scene.movers) {
            entity(index).emplace<Mover>(mover);
        }
    }
}

void Crowd::advance() {
    walk();
    const auto healths = server_.registry().view<Health>();
    for (std::size_t wound = 0; wound < scene_.entities / 100; ++wound) {
        const std::size_t index = health_random_.below(scene_.entities);
        std::uint8_t& points = healths.get<Health>(entity(index).entity()).points;
        // Any value but the present one.
        points = static_cast<std::uint8_t>(points + 1 + health_random_.below(255));
        truth_.states[index].health = points;
    }
    shots_.advance(scene_.shots_per_tick, std::span{truth_.states}.first(scene_.movers));
}

void Crowd::walk() {
    server_.registry().view<const Steering, Mover>().each(
        [](const Steering& steering, Mover& mover) { mover.turn = steering.turn; });
    server_.registry().view<Mover, Position, Yaw>().each(
        [&](Mover& mover, Position& position, Yaw& yaw) {
            State& state = truth_.states[mover.index];
            mover.step(scene_.side / 2);
            mover.write(state);
            position.value = state.position;
            yaw.radians = state.yaw;
        });
}

void Crowd::gather(double side) {
    const double scale = side / std::exchange(scene_.side, side);
    for (Mover& mover : server_.registry().storage<Mover>()) {
        mover.x *= scale;
        mover.y *= scale;
    }
}

void Crowd::add_viewpoint(std::size_t index, entangle::ClientId client) {
    if (scene_.is_spatial()) {
        entity(index).emplace_or_replace<entangle::Viewpoint>(client,
                                                              static_cast<float>(scene_.radius));
    }
    if (scene_.has_players) {
        entity(index).emplace<Steering>();
        entity(index).emplace_or_replace<entangle::Owner>(client);
    }
}

Sight Crowd::sight(std::size_t index) const {
    return {truth_.states[index].position, scene_.radius};
}

std::uint64_t Crowd::movers_in_view() const {
    std::vector<glm::vec2> movers;
    movers.reserve(scene_.movers);
    for (const State& state : std::span{truth_.states}.first(scene_.movers)) {
        movers.emplace_back(state.position);
    }
    const auto x_of = [](glm::vec2 point) { return double{point.x}; };
    std::ranges::sort(movers, {}, x_of);

    std::uint64_t count = 0;
    for (std::size_t client = 0; client < scene_.clients; ++client) {
        const glm::vec2 centre{truth_.states[client].position};
        const auto is_inside = [&](glm::vec2 point) {
            return glm::dot(point - centre, point - centre) <= scene_.radius * scene_.radius;
        };
        count += static_cast<std::uint64_t>(std::count_if(
            std::ranges::lower_bound(movers, centre.x - scene_.radius, {}, x_of),
            std::ranges::upper_bound(movers, centre.x + scene_.radius, {}, x_of), is_inside));
    }
    return count;
}

double Crowd::checksum() const {
    double sum = 0;
    for (const State& state : truth_.states) {
        sum += double{state.position.x} + double{state.position.y} + state.health.value_or(0);
    }
    return sum;
}

entt::handle Crowd::entity(std::size_t index) const {
    return {server_.registry(), server_.resolve(truth_.refs[index])};
}

} // namespace bench
