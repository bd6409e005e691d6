#include "game/seats.hpp"

#include "game/rules.hpp"

namespace arena {

namespace {

void get_in(entt::registry& registry, entt::entity fighter, glm::vec3 from) {
    for (const auto [car, settings, pose] : registry.view<kit::Vehicle, kit::Transform>().each()) {
        if (const auto seat = free_seat(registry, car);
            seat && distance(pose.position, from) < boarding_reach) {
            registry.emplace<kit::Seated>(fighter, car, *seat);
            return;
        }
    }
}

void hand_over_cars(entt::registry& registry) {
    for (const entt::entity car : registry.view<kit::Vehicle>()) {
        const entangle::Owner* driver = nullptr;
        for (const entt::entity fighter : registry.view<kit::Seated>()) {
            if (car_driven_by(registry, fighter) == car) {
                driver = registry.try_get<entangle::Owner>(fighter);
            }
        }
        if (driver != nullptr) {
            registry.emplace_or_replace<entangle::Owner>(car, driver->client);
        } else {
            registry.remove<entangle::Owner>(car);
        }
    }
}

} // namespace

std::optional<std::uint8_t> free_seat(const entt::registry& registry, entt::entity car) {
    const auto sitters = registry.view<kit::Seated>();
    const std::size_t seats = registry.get<kit::Vehicle>(car).seats.size();
    for (std::size_t seat = 0; seat < seats; ++seat) {
        if (std::ranges::none_of(sitters, [&](entt::entity sitter) {
                const auto& seated = sitters.get<kit::Seated>(sitter);
                return seated.vehicle == car && seated.seat == seat;
            })) {
            return static_cast<std::uint8_t>(seat);
        }
    }
    return std::nullopt;
}

void change_seats(entangle::Step& step) {
    entt::registry& registry = step.registry();
    for (auto [fighter, trigger, pose] : step.view<Trigger, kit::Transform>().each()) {
        const bool is_seated = registry.all_of<kit::Seated>(fighter);
        if (is_seated && (trigger.board || is_down(registry, fighter))) {
            registry.remove<kit::Seated>(fighter);
            // Up onto the car, where no wall can be in the way.
            pose.position.y += 0.5F;
        } else if (trigger.board && !is_down(registry, fighter)) {
            get_in(registry, fighter, pose.position);
        }
    }
    hand_over_cars(registry);
}

} // namespace arena
