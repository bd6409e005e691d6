// Calls and sends that must find a few things among many.

#include "costs/cases.hpp"

namespace bench::costs {
namespace {

using entangle::ClientId;

/// A game may write to any entity between two calls, so some calls have to look at all. Their cases
/// make this many at either size.
constexpr std::size_t calls = 100;

std::vector<std::byte> export_of(const Rig& rig, entt::entity entity) {
    return must(rig.server.export_entities(std::span{&entity, 1}));
}

double time_to_adopt(Rig& rig, std::span<const std::vector<std::byte>> exports) {
    return time_of([&] {
        for (const std::vector<std::byte>& exported : exports) {
            must(rig.server.adopt(exported));
        }
    });
}

/// Each client owns ten entities.
Cost owned_entities(std::size_t size) {
    Rig rig;
    const std::vector<ClientId> clients = rig.join(size / 10);
    for (std::size_t index = 0; index < size; ++index) {
        rig.make(Kind::item, entangle::Owner{clients[index % clients.size()]});
    }
    return {time_of([&] {
        for (const ClientId client : std::span{clients}.first(calls)) {
            if (rig.server.owned_by(client).size() != 10) {
                throw std::runtime_error{"a client has lost an entity"};
            }
        }
    })};
}

/// One family at a time leaves a world of many.
Cost single_exports(std::size_t size) {
    Rig rig;
    const std::vector<entt::entity> entities = add_bodies(rig, size);
    add_names_and_links(rig, entities);
    return {time_of([&] {
        for (std::size_t family = 0; family < calls; ++family) {
            export_of(rig, entities[10 * family]);
        }
    })};
}

/// One entity at a time comes back to a world of many, which still has its earlier life.
Cost returning_entities(std::size_t size) {
    Rig rig;
    const std::vector<entt::entity> entities = add_bodies(rig, size);
    add_names_and_links(rig, entities);
    std::vector<std::vector<std::byte>> exports;
    while (exports.size() < calls) {
        exports.push_back(export_of(rig, entities[10 * exports.size() + 1]));
    }
    return {time_to_adopt(rig, exports)};
}

/// Entities arrive one at a time. Each of the first half names one of the second.
Cost awaited_entities(std::size_t size) {
    Rig from;
    Rig to;
    const std::vector<entt::entity> entities = add_bodies(from, size);
    std::vector<std::vector<std::byte>> exports;
    for (std::size_t index = 0; index < size; ++index) {
        from.registry.emplace<Target>(entities[index], entities[(index + size / 2) % size]);
        exports.push_back(export_of(from, entities[index]));
    }
    return {time_to_adopt(to, exports)};
}

/// The server stops while ten messages wait for each client.
Cost parting_messages(std::size_t size) {
    Rig rig;
    for (std::uint32_t room = 0; const ClientId client : rig.join(size)) {
        must(rig.server.join_room(client, entangle::RoomId{++room}));
        for (int count = 0; count < 5; ++count) {
            must(rig.server.send(client, Letter{"bye"}));
            must(rig.server.send(entangle::Recipients::in_room(entangle::RoomId{room}),
                                 Letter{"bye"}));
        }
    }
    return {time_of([&] { rig.server.stop(); })};
}

/// Ten clients see many entities that name one which they cannot see, and something new appears in
/// each tick.
Cost hidden_targets(std::size_t size) {
    Rig rig;
    rig.join(10);
    const entt::entity secret = rig.make(Kind::item, entangle::OwnerOnly{});
    for (; size > 0; --size) {
        rig.make(Kind::item, Target{secret});
    }
    rig.settle(30);
    return rig.steady([&] { rig.make(Kind::item); });
}

/// Twenty clients on a tight budget have a whole level in view, and most of it is yet to be sent.
Cost slow_sync(std::size_t size) {
    Rig rig{{.budget = 200}};
    const std::vector<ClientId> clients = rig.join(20);
    for (const ClientId client : clients) {
        rig.look(client, {}, 1e6F);
    }
    add_bodies(rig, size);
    for (const ClientId client : clients) {
        while (rig.server.statistics(client).value().visible_entities < size) {
            rig.settle(1);
        }
    }
    return rig.steady();
}

/// All the ticks in which a client is sent a level, at a datagram each.
Cost whole_sync(std::size_t size) {
    Rig rig{{.budget = 1200}};
    rig.look(rig.join_fully().id(), {}, 1e6F);
    add_bodies(rig, size);
    return rig.catch_up();
}

} // namespace

std::span<const Case> search_cases() {
    static constexpr std::array<Case, 8> cases{{{"owned_entities", 1000, owned_entities},
                                                {"single_exports", 5000, single_exports},
                                                {"returning_entities", 5000, returning_entities},
                                                {"awaited_entities", 500, awaited_entities},
                                                {"parting_messages", 100, parting_messages},
                                                {"hidden_targets", 1000, hidden_targets},
                                                {"slow_sync", 2000, slow_sync},
                                                {"whole_sync", 1000, whole_sync}}};
    return cases;
}

} // namespace bench::costs
