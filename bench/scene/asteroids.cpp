#include "scene/asteroids.hpp"

#include <algorithm>
#include <numbers>

namespace bench {

namespace {

constexpr std::size_t body_count = 250;
constexpr double ball_radius = 31.5;
constexpr double max_spin = std::numbers::pi / 4;
/// In metres a second squared.
constexpr double regain = 5;
constexpr double pull = 10;

} // namespace

Asteroids::Asteroids(std::uint32_t seed) : random_{seed}, bodies_(body_count) {
    for (Body& body : bodies_) {
        body.position = draw_direction();
        body.position *= ball_radius * std::cbrt(random_.between(0, 1));
        const double angle = random_.between(0, 2 * std::numbers::pi);
        body.rotation = glm::angleAxis(angle, draw_direction());
        body.radius = random_.between(0.4, 1.5);
        body.speed = random_.between(1, 4);
        body.velocity = draw_direction() * body.speed;
        body.spin = draw_spin();
    }
}

glm::dvec3 Asteroids::draw_direction() {
    const double z = random_.between(-1, 1);
    const double around = random_.between(0, 2 * std::numbers::pi);
    const double across = std::sqrt(1 - z * z);
    return {across * std::cos(around), across * std::sin(around), z};
}

glm::dvec3 Asteroids::draw_spin() {
    const double rate = random_.between(0, max_spin);
    return draw_direction() * rate;
}

void Asteroids::bounce(Body& one, Body& other) {
    const glm::dvec3 apart = other.position - one.position;
    const double reach = one.radius + other.radius;
    const double closing = glm::dot(one.velocity - other.velocity, apart);
    if (glm::dot(apart, apart) >= reach * reach || closing <= 0) {
        return;
    }
    const double mass = std::pow(one.radius, 3);
    const double other_mass = std::pow(other.radius, 3);
    const glm::dvec3 push = apart * (2 * closing / glm::dot(apart, apart) / (mass + other_mass));
    one.velocity -= push * other_mass;
    other.velocity += push * mass;
    one.spin = draw_spin();
    other.spin = draw_spin();
}

void Asteroids::step() {
    constexpr double time = 1.0 / tick_rate;
    for (Body& body : bodies_) {
        if (glm::length(body.position) > ball_radius) {
            body.velocity -= glm::normalize(body.position) * pull * time;
        }
        if (const double speed = glm::length(body.velocity); speed > 0) {
            body.velocity *=
                1 + std::clamp(body.speed - speed, -regain * time, regain * time) / speed;
        }
        body.position += body.velocity * time;
        if (const double rate = glm::length(body.spin); rate > 0) {
            body.rotation =
                glm::normalize(glm::angleAxis(rate * time, body.spin / rate) * body.rotation);
        }
    }
    for (std::size_t first = 0; first < bodies_.size(); ++first) {
        for (Body& other : std::span{bodies_}.subspan(first + 1)) {
            bounce(bodies_[first], other);
        }
    }
}

} // namespace bench
