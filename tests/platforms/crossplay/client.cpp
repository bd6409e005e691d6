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

} // namespace

bool join(std::uint16_t port, const std::string& fingerprint) {
    const auto transport =
        entangle::UdpClient::create({.host = "127.0.0.1", .port = port, .fingerprint = fingerprint})
            .value();
    entt::registry registry;
    entangle::Client client{registry, make_schema(), *transport};
    std::size_t states = 0;
    std::size_t mismatches = 0;
    std::uint32_t sent = 0;
    std::uint32_t returned = 0;
    std::uint32_t frames = 0;
    const auto is_done = [&] { return states >= wanted_states && returned == wanted_letters; };
    run_until([&](entangle::Time now) {
        client.update(now, play);
        const entt::entity planet = client.find_own<Orbit>();
        for (const entangle::Event& event : client.events()) {
            if (const std::optional<Letter> letter = event.message<Letter>()) {
                mismatches += is_sound(*letter) && letter->seed == ++returned ? 0U : 1U;
            } else if (event.kind == entangle::Event::Kind::component_changed &&
                       event.is<Sample>()) {
                states += planet != entt::null ? 1U : 0U;
                mismatches += is_sound(registry.get<Sample>(event.entity)) &&
                                      has_its_neighbour(client, event.entity)
                                  ? 0U
                                  : 1U;
            }
        }
        if (planet != entt::null) {
            mismatches += client.set_input(planet, Echo{sample_for(++frames)}) ? 0U : 1U;
            if (sent < wanted_letters) {
                mismatches += client.send(Letter{sample_for(++sent)}) ? 0U : 1U;
            }
        }
        return is_done() || client.state() == entangle::ClientState::disconnected;
    });
    const entangle::PredictionStatistics prediction = client.statistics().prediction;
    const std::string report =
        "client: " + std::to_string(states) + " states, " + std::to_string(returned) +
        " messages, " + std::to_string(prediction.ticks) + " ticks predicted, " +
        std::to_string(prediction.rollbacks) + " rollbacks, " + std::to_string(mismatches) +
        " mismatches " + client.disconnect_reason().message + "\n";
    std::fputs(report.c_str(), stderr);
    return is_done() && mismatches == 0 && prediction.rollbacks == 0;
}

} // namespace crossplay
