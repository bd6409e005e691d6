#pragma once

#include "game.hpp"

#include <entangle/link.hpp>
#include <entangle/udp.hpp>

#include <glm/common.hpp>
#include <glm/geometric.hpp>

namespace coins {

/// A client that walks from one place to the next, 60 ms from its server. It is an ordinary one:
/// the library takes it from server to server.
class Bot {
public:
    Bot(const entangle::Schema& schema, std::uint16_t port)
        : socket_{entangle::UdpClient::create({.port = port}).value()},
          client{registry, schema, link_, {.on_rollback = [this](const auto&) {
                     rollbacks.push_back(now_);
                 }}} {}

    /// Returns for how long the world has stood still for it.
    entangle::Duration update(entangle::Time now, bool is_resting) {
        now_ = now;
        client.update(now, walk);
        client.present(now);
        for (const entangle::Event& event : client.events()) {
            joins += event.kind == entangle::Event::Kind::joined ? 1 : 0;
        }
        const entt::entity own = client.find_own<Position>();
        if (own == entt::null || client.state() != entangle::ClientState::playing) {
            return now - last_news_.value_or(now);
        }
        const glm::vec2 here = registry.get<Position>(own).value;
        if (!goal_ || glm::distance(here, *goal_) < 5) {
            std::uniform_real_distribution<float> along{0, side};
            goal_ = {along(random_), along(random_)};
        }
        client
            .set_input(own, Stick{is_resting ? glm::vec2{}
                                             : glm::clamp((*goal_ - here) / 2.0F, -1.0F, 1.0F)})
            .value();
        if (std::exchange(last_tick_, client.server_tick()) != client.server_tick()) {
            last_news_ = now;
        }
        return now - last_news_.value_or(now);
    }

private:
    std::unique_ptr<entangle::UdpClient> socket_;
    entangle::FaultyTransport link_{*socket_,
                                    entangle::LinkFaults::symmetric(std::chrono::milliseconds{60})};
    std::mt19937 random_{std::random_device{}()};
    std::optional<glm::vec2> goal_;
    entangle::Time now_{};
    entangle::Tick last_tick_{};
    std::optional<entangle::Time> last_news_;

public:
    entt::registry registry;
    entangle::Client client;
    int joins = 0;
    /// When each happened.
    std::vector<entangle::Time> rollbacks;
    std::vector<entangle::Time> crossings;
};

} // namespace coins
