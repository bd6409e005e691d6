#include "oracle/state_check.hpp"
#include "script/operations.hpp"

namespace sim {

entt::handle pick_entity(Fixture& fixture) {
    const entt::sparse_set& entities = fixture.registry.storage<Scripted>();
    if (entities.empty()) {
        return {};
    }
    const entt::entity entity = fixture.random.among(entities);
    if (fixture.registry.all_of<entangle::Despawning>(entity)) {
        return {};
    }
    fixture.trace("  picks entity {}", name(identity_of(fixture.registry, entity)));
    return {fixture.registry, entity};
}

ClientId pick_client(Fixture& fixture) {
    const std::span<const ClientId> clients = fixture.server.clients();
    const ClientId client = clients.empty() ? ClientId::none : fixture.random.among(clients);
    fixture.trace("  picks client {}", number(client));
    return fixture.sessions.contains(client) && !fixture.draining.contains(client) ? client
                                                                                   : ClientId::none;
}

Participant* pick_participant(Fixture& fixture) {
    Participant& participant = fixture.random.among(fixture.participants);
    if (participant.is_gone() || participant.is_parting ||
        fixture.draining.contains(participant.player.client.id()) || participant.player.frozen ||
        participant.player.client.id() == ClientId::none) {
        return nullptr;
    }
    fixture.trace("  picks client {}", number(participant.player.client.id()));
    return &participant;
}

entt::entity pick_copy(Fixture& fixture, const entangle::Client& client) {
    const entt::sparse_set& entities = client.registry().storage<entangle::Identity>();
    if (entities.empty()) {
        return entt::null;
    }
    const NetRef ref = identity_of(client.registry(), fixture.random.among(entities));
    fixture.trace("  picks entity {}", name(ref));
    return copy_in_view(client, ref);
}

glm::vec3 random_place(Random& random) {
    return {random.real(-world_edge, world_edge), random.real(-10, 10),
            random.real(-world_edge, world_edge)};
}

std::string random_text(Random& random, std::size_t longest) {
    std::string text(random.chance(0.1)
                         ? longest
                         : random.between<std::size_t>(0, static_cast<std::int64_t>(longest)),
                     '\0');
    for (char& character : text) {
        character = static_cast<char>(random.bits());
    }
    return text;
}

std::string marked_text(Fixture& fixture, std::size_t longest) {
    fixture.watermark = Watermark{number(fixture.watermark) + 1};
    fixture.trace("  makes text {}", number(fixture.watermark));
    return watermarked(random_text(fixture.random, longest), fixture.watermark);
}

} // namespace sim
