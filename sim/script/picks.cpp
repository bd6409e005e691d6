#include "oracle/likeness.hpp"
#include "script/operations.hpp"

namespace sim {

entt::handle pick_entity(Stage& stage) {
    const entt::sparse_set& entities = stage.registry.storage<Scripted>();
    if (entities.empty()) {
        return {};
    }
    const entt::entity entity = stage.dice.among(entities);
    if (stage.registry.all_of<entangle::Despawning>(entity)) {
        return {};
    }
    stage.trace("  picks entity {}", name(identity_of(stage.registry, entity)));
    return {stage.registry, entity};
}

ClientId pick_client(Stage& stage) {
    const std::span<const ClientId> clients = stage.server.clients();
    const ClientId client = clients.empty() ? ClientId::none : stage.dice.among(clients);
    stage.trace("  picks client {}", number(client));
    return stage.sessions.contains(client) ? client : ClientId::none;
}

Seat* pick_seat(Stage& stage) {
    Seat& seat = stage.dice.among(stage.seats);
    if (seat.is_gone() || seat.player.frozen || seat.player.client.id() == ClientId::none) {
        return nullptr;
    }
    stage.trace("  picks client {}", number(seat.player.client.id()));
    return &seat;
}

entt::entity pick_copy(Stage& stage, const entangle::Client& client) {
    const entt::sparse_set& entities = client.registry().storage<entangle::Identity>();
    if (entities.empty()) {
        return entt::null;
    }
    const NetRef ref = identity_of(client.registry(), stage.dice.among(entities));
    stage.trace("  picks entity {}", name(ref));
    return copy_in_view(client, ref);
}

glm::vec3 random_place(Dice& dice) {
    return {dice.real(-world_edge, world_edge), dice.real(-10, 10),
            dice.real(-world_edge, world_edge)};
}

std::string random_text(Dice& dice, std::size_t longest) {
    std::string text(dice.chance(0.1) ? longest : dice.bits() % (longest + 1), '\0');
    for (char& letter : text) {
        letter = static_cast<char>(dice.bits());
    }
    return text;
}

} // namespace sim
