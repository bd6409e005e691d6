#pragma once

#include "mesh/host.hpp"

#include <glm/common.hpp>

namespace sim::mesh {

/// A player that runs about, presses and shouts, and checks the news that it gets.
class Bot {
public:
    Bot(const Ledger& ledger, MeshHarness::Player& its_player, std::uint64_t seed)
        : player{&its_player}, ledger_{&ledger}, random_{seed} {
        player->systems = [this](Step& step) {
            if (!ledger_->is_resting) {
                realm::move(step);
            }
        };
        player->after_update = [this] { update(); };
    }

    MeshHarness::Player* player;
    /// While set, it gives no press and no shout.
    bool is_quiet = false;
    bool is_kicked = false;
    int joins = 0;
    int presses = 0;
    std::uint32_t shouts = 0;
    /// By stream: the number of the last news, and how many have come.
    std::map<std::uint32_t, std::pair<std::uint32_t, std::uint32_t>> news;

private:
    void update() {
        Client& client = player->client;
        for (const Event& event : client.events()) {
            joins += event.kind == Event::Kind::joined ? 1 : 0;
            if (const auto item = event.message<realm::News>()) {
                auto& [last, count] = news[item->stream];
                if (std::exchange(last, item->number) >= item->number) {
                    fail(promise::messages, "client {} got news {} of stream {} twice or late",
                         number(client.id()), item->number, item->stream);
                }
                ++count;
            }
        }
        const entt::entity pawn = client.find_own<realm::Presses>();
        if (pawn == entt::null || client.state() != ClientState::playing) {
            return;
        }
        if (random_.chance(0.02) || direction_ == glm::vec2{}) {
            const float x = random_.real(0, realm::side);
            const glm::vec2 goal{x, random_.real(0, realm::side)};
            direction_ =
                glm::clamp(goal - player->registry.get<realm::Position>(pawn).value, -1.0F, 1.0F);
        }
        const bool acts = ledger_->has_news && !is_quiet;
        // Two presses before one tick would count as one.
        const bool press = acts && client.tick() > last_press_ + 1 && random_.chance(0.1);
        require(client.set_input(pawn, realm::Steer{direction_, press}), "set_input");
        presses += press ? 1 : 0;
        last_press_ = press ? client.tick() : last_press_;
        if (acts && random_.chance(0.2)) {
            require(client.send(realm::Shout{++shouts}), "send");
        }
    }

    const Ledger* ledger_;
    Random random_;
    glm::vec2 direction_{};
    Tick last_press_{};
};

} // namespace sim::mesh
