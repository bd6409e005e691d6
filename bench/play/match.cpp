#include "play/match.hpp"

#include <glm/geometric.hpp>

namespace bench::shooter {

Match::Match(entangle::LinkFaults faults) : link_{network_.server(), std::move(faults)} {
    serve(now_);
}

void Match::start() {
    while (client.state() != entangle::ClientState::playing ||
           client.resolve(player) == entt::null) {
        if (now_ > Time{60s}) {
            throw std::runtime_error{"the client did not get its world within a minute"};
        }
        play_frame();
    }
    for (const Time end = now_ + 2s; now_ < end;) {
        play_frame();
    }
}

Duration Match::play_frame() {
    now_ = Time{Duration{1s} * ++frame_ / frame_rate};
    while (server.next_tick_time() < now_) {
        serve(server.next_tick_time());
    }
    // The link moves only when the server polls it. Doing so on both sides of the client's update
    // keeps the frame rate from adding to the delays.
    serve(now_);
    const Time start = real_time();
    client.update(now_, [](entangle::Step& step) { play(step); });
    const Duration spent = real_time() - start;
    serve(now_);

    require_connected(client);
    client.present(now_);
    choose_controls();
    return spent;
}

double Match::server_time() const {
    return static_cast<double>(static_cast<std::int64_t>(server.tick()) + 1) -
           in_seconds(server.next_tick_time() - now_) * tick_rate;
}

void Match::serve(Time now) {
    server.update(now, [&](entangle::Step& step) {
        fly_drones(step);
        if (play(step) && on_shot) {
            on_shot(step);
        }
    });
    for (const entangle::Event& event : server.events()) {
        if (event.kind == entangle::Event::Kind::joined && !player) {
            player = must(server.spawn(Kind::player, entangle::Owner{event.client}));
        } else if (event.kind == entangle::Event::Kind::disconnected && player &&
                   event.client == client.id()) {
            throw std::runtime_error{"the server dropped the client: " + event.error().message};
        }
    }
}

void Match::choose_controls() {
    const entt::entity self = client.resolve(player);
    if (self == entt::null) {
        return;
    }
    if (now_ >= next_decision_) {
        // Runs toward some point near the origin, so that it never strays far.
        const glm::vec2 goal{random_.between(-8, 8), random_.between(-8, 8)};
        const glm::vec2 way = goal - glm::vec2{client_registry_.get<Place>(self).value};
        controls_.run = way / std::max(glm::length(way), 1.0F);
        controls_.jump = random_.chance(0.3);
        next_decision_ = now_ + std::chrono::round<Duration>(random_.between(0.2, 1) * 1s);
    }
    const entt::entity victim = client.resolve(target);
    const auto* shown = victim == entt::null
                            ? nullptr
                            : client_registry_.try_get<entangle::Presented<Place>>(victim);
    controls_.fire = shown != nullptr;
    if (shown) {
        controls_.aim = shown->value.value;
    }
    must(client.set_input(self, controls_));
}

} // namespace bench::shooter
