#include "game.hpp"

#include <entangle/udp.hpp>

#include <cstdio>

namespace crossplay {
namespace {

bool has_its_neighbour(const entangle::Client& client, entt::entity entity) {
    entangle::NetRef before = client.ref(entity);
    before.id = entangle::NetId{to_number(before.id) - 1};
    return client.registry().get<Neighbour>(entity).entity == client.resolve(before);
}

/// Checks all that a client receives, and keeps it sending.
struct Checker {
    void expect(bool holds) { mismatches += holds ? 0U : 1U; }
    [[nodiscard]] bool is_done() const {
        return states >= wanted_states && returned == wanted_letters;
    }

    void after_update(entangle::Client& client) {
        const entt::entity planet = client.find_own<Orbit>();
        for (const entangle::Event& event : client.events()) {
            if (const std::optional<Letter> letter = event.message<Letter>()) {
                expect(is_sound(*letter) && letter->seed == ++returned);
            } else if (event.kind == entangle::Event::Kind::component_changed &&
                       event.is<Sample>()) {
                states += planet != entt::null ? 1U : 0U;
                expect(is_sound(client.registry().get<Sample>(event.entity)) &&
                       has_its_neighbour(client, event.entity));
            }
        }
        if (planet == entt::null) {
            return;
        }
        expect(static_cast<bool>(client.set_input(planet, Echo{sample_for(++frames)})));
        if (frames <= wanted_letters) {
            expect(static_cast<bool>(client.send(Letter{sample_for(frames)})));
        }
    }

    std::size_t states = 0;
    std::size_t mismatches = 0;
    std::uint32_t returned = 0;
    std::uint32_t frames = 0;
};

} // namespace

bool join(std::uint16_t port, const std::string& fingerprint) {
    const auto transport =
        entangle::UdpClient::create({.host = "127.0.0.1", .port = port, .fingerprint = fingerprint})
            .value();
    entt::registry registry;
    entangle::Client client{registry, make_schema(), *transport};
    Checker checker;
    run_until([&](entangle::Time now) {
        client.update(now, play);
        checker.after_update(client);
        return checker.is_done() || client.state() == entangle::ClientState::disconnected;
    });
    const entangle::PredictionStatistics prediction = client.statistics().prediction;
    const std::string report = "client: " + std::to_string(checker.states) + " states, " +
                               std::to_string(checker.returned) + " messages, " +
                               std::to_string(prediction.ticks) + " ticks predicted, " +
                               std::to_string(prediction.rollbacks) + " rollbacks, " +
                               std::to_string(checker.mismatches) + " mismatches " +
                               client.disconnect_reason().message + "\n";
    std::fputs(report.c_str(), stderr);
    return checker.is_done() && checker.mismatches == 0 && prediction.rollbacks == 0;
}

} // namespace crossplay
