#include "game.hpp"

#include <glm/common.hpp>
#include <glm/geometric.hpp>

namespace coins {
namespace {

using namespace entangle;

constexpr float speed = 20;
constexpr float arms_length = 12;

/// It has given its coins away, and goes with the next step.
constexpr int ended = -1;

void drop(Server& server, glm::vec2 position, int coins) {
    if (coins > 0) {
        server.spawn(pile, Position{position}, Purse{coins}).value();
    }
}

int end(Server& server, entt::entity entity) {
    server.despawn(entity);
    return std::exchange(server.registry().get<Purse>(entity).coins, ended);
}

} // namespace

Schema make_schema() {
    SchemaBuilder types;
    types.tick_rate(30);
    types.component<Position>(1, "Position")
        .interest_position("value", &Position::value, precision(0.01F),
                           predicted_at(precision(0.001F)))
        .predicted()
        .interpolated();
    types.component<Purse>(2, "Purse").field("coins", &Purse::coins);
    types.saved<Errand>(3, "Errand").field("goal", &Errand::goal);
    types.input<Stick>(1, "Stick").field("tilt", &Stick::tilt, precision(0.01F), range(-1, 1));
    types.message<Reach>(1, "Reach").field("taker", &Reach::taker);
    types.message<Payment>(2, "Payment").field("coins", &Payment::coins);
    types.archetype(player, "Player").updates<Position, Purse>();
    types.archetype(merchant, "Merchant").updates<Position, Purse>();
    types.archetype(pile, "Pile").updates<Position, Purse>();
    return types.build().value();
}

void walk(Step& step) {
    for (auto [entity, position, stick] : step.view<Position, const Stick>().each()) {
        position.value = glm::clamp(position.value + stick.tilt * speed * step.dt(), 0.0F, side);
    }
}

void Economy::move(Step& step) const {
    walk(step);
    if (is_resting) {
        return;
    }
    for (auto [entity, position, errand] : step.view<Position, const Errand>().each()) {
        position.value += glm::clamp(errand.goal - position.value, -1.0F, 1.0F) * speed * step.dt();
    }
}

glm::vec2 Economy::anywhere() {
    std::uniform_real_distribution<float> along{0, side};
    return {along(random_), along(random_)};
}

void Economy::populate(Server& server) {
    for (int count = 0; count < merchants; ++count) {
        server.spawn(merchant, Position{anywhere()}, Purse{merchants_coins}, Errand{anywhere()})
            .value();
    }
    for (int count = 0; count < coins_on_the_ground; ++count) {
        drop(server, anywhere(), 1);
    }
}

void Economy::take_events(Server& server) {
    entt::registry& registry = server.registry();
    for (const Event& event : server.events()) {
        // Null if the message is `undelivered`.
        Purse* purse = event.entity != entt::null ? registry.try_get<Purse>(event.entity) : nullptr;
        const bool is_open = purse != nullptr && purse->coins != ended;
        if (event.kind == Event::Kind::joined) {
            server
                .spawn_now(player, Position{anywhere()}, Owner{event.client},
                           Viewpoint{event.client, view_radius})
                .value();
        } else if (event.kind == Event::Kind::disconnected) {
            for (const entt::entity owned : server.owned_by(event.client)) {
                drop(server, registry.get<Position>(owned).value, end(server, owned));
            }
        } else if (const auto reach = event.message<Reach>();
                   reach && is_open && server.ref(reach->taker)) {
            server.send(Recipients::authority_of(reach->taker), Payment{end(server, event.entity)})
                .value();
        } else if (const auto payment = event.message<Payment>(); payment && is_open) {
            purse->coins += payment->coins;
        } else if (payment) {
            drop(server, anywhere(), payment->coins);
        }
    }
}

void Economy::run(Step& step) {
    move(step);
    if (is_resting) {
        return;
    }
    for (auto [entity, position, errand] : step.view<const Position, Errand>().each()) {
        if (glm::distance(position.value, errand.goal) < 1) {
            errand.goal = anywhere();
        }
    }
    for (const entt::entity entity : step.view<const Purse>()) {
        if (step.registry().any_of<Errand, Owner>(entity) && chance(step.dt())) {
            deal(*step.server(), entity);
        }
    }
}

void Economy::deal(Server& server, entt::entity dealer) {
    entt::registry& registry = server.registry();
    const glm::vec2 here = registry.get<Position>(dealer).value;
    std::pair<float, entt::entity> nearest{arms_length, entt::null};
    for (const auto [other, position] :
         registry.view<const Position>(entt::exclude<Despawning>).each()) {
        if (other != dealer) {
            nearest = std::min(nearest, {glm::distance(here, position.value), other});
        }
    }
    int& coins = registry.get<Purse>(dealer).coins;
    if (nearest.second != entt::null && server.entities(pile).contains(nearest.second)) {
        server.send(Recipients::authority_of(nearest.second), Reach{dealer}).value();
    } else if (coins > 0) {
        --coins;
        nearest.second != entt::null&& chance(0.5F)
            ? server.send(Recipients::authority_of(nearest.second), Payment{1}).value()
            : drop(server, here, 1);
    }
}

} // namespace coins
