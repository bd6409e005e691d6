// Changes who may see what.

#include "script/operations.hpp"

namespace sim {
namespace {

entangle::RoomId random_room(Random& random) {
    return random.one_of(
        {entangle::RoomId{0}, entangle::RoomId{1}, entangle::RoomId{4'000'000'000}});
}

/// Sets the component on an entity, or as often as `removal` says takes it away.
template <typename Component>
bool set_or_remove(Fixture& fixture, double removal, Component component) {
    const entt::handle entity = pick_entity(fixture);
    if (!entity) {
        return false;
    }
    if constexpr (std::is_same_v<Component, entangle::Owner>) {
        entity.get_or_emplace<Marks>().reassigned = fixture.coming_tick();
    }
    if constexpr (std::is_same_v<Component, Fog>) {
        fixture.server.reconsider(entity.entity());
    }
    if (fixture.random.chance(removal)) {
        fixture.trace("  removes it");
        return entity.remove<Component>() != 0;
    }
    if (entity.all_of<Component>() && fixture.random.chance(0.5)) {
        entity.patch<Component>([&](Component& held) { held = std::move(component); });
    } else {
        entity.emplace_or_replace<Component>(std::move(component));
    }
    return true;
}

bool change_owner(Fixture& fixture) {
    const ClientId client = pick_client(fixture);
    return client != ClientId::none && set_or_remove(fixture, 0.4, entangle::Owner{client});
}

/// Gets another owner or parent in each of so many ticks.
struct Juggled {
    int ticks = 0;
};

bool start_juggling(Fixture& fixture) {
    const entt::sparse_set& pawns = fixture.server.entities(Kind::pawn);
    const entt::entity entity = !pawns.empty() && fixture.random.chance(0.5)
                                    ? fixture.random.among(pawns)
                                    : pick_entity(fixture).entity();
    if (entity != entt::null) {
        fixture.registry.emplace_or_replace<Juggled>(entity, fixture.random.between(2, 5));
    }
    return entity != entt::null;
}

bool change_rooms(Fixture& fixture) {
    entangle::Rooms rooms;
    for (int count = fixture.random.between(0, 3); count > 0; --count) {
        rooms.ids.push_back(random_room(fixture.random));
    }
    return set_or_remove(fixture, 0.6, std::move(rooms));
}

bool join_or_leave_room(Fixture& fixture) {
    const ClientId client = pick_client(fixture);
    if (client == ClientId::none) {
        return false;
    }
    const entangle::RoomId room = random_room(fixture.random);
    std::set<entangle::RoomId>& rooms = fixture.sessions.at(client).rooms;
    if (rooms.insert(room).second) {
        require(fixture.server.join_room(client, room), "Server::join_room");
    } else {
        rooms.erase(room);
        require(fixture.server.leave_room(client, room), "Server::leave_room");
    }
    return true;
}

bool change_viewpoint(Fixture& fixture) {
    const entangle::Viewpoint viewpoint{pick_client(fixture), fixture.random.real(1, 70)};
    return viewpoint.client != ClientId::none && set_or_remove(fixture, 0.4, viewpoint);
}

bool change_fog(Fixture& fixture) {
    return fixture.plan.fog &&
           set_or_remove(fixture, 0.5, Fog{fixture.random.between<std::uint8_t>(0, 255)});
}

/// Any entity will do, so chains and cycles come about by themselves.
template <typename Relation>
bool relate(Fixture& fixture) {
    return set_or_remove(fixture, 0.45, Relation{pick_entity(fixture).entity()});
}

bool change_importance(Fixture& fixture) {
    return set_or_remove(fixture, 0.3,
                         entangle::Importance{fixture.random.one_of({0.F, 0.25F, 4.F, 1000.F})});
}

bool change_budget(Fixture& fixture) {
    const ClientId client = pick_client(fixture);
    if (client == ClientId::none) {
        return false;
    }
    const std::size_t budget = random_budget(fixture.plan, fixture.random);
    fixture.trace("  to {} bytes", budget);
    fixture.sessions.at(client).budget = budget;
    require(fixture.server.set_budget(client, budget), "Server::set_budget");
    return true;
}

} // namespace

void juggle(Fixture& fixture) {
    for (auto [entity, juggled] : fixture.registry.view<Juggled>().each()) {
        const entt::handle handle{fixture.registry, entity};
        fixture.trace("juggles entity {}", name(identity_of(fixture.registry, entity)));
        if (const ClientId client = pick_client(fixture); client != ClientId::none) {
            handle.get_or_emplace<Marks>().reassigned = fixture.coming_tick();
            handle.emplace_or_replace<entangle::Owner>(client);
        }
        if (fixture.random.chance(0.3) && handle.remove<entangle::Parent>() == 0) {
            handle.emplace<entangle::Parent>(pick_entity(fixture).entity());
        }
        if (auto* position = handle.try_get<Position>(); position && fixture.random.chance(0.3)) {
            position->value = random_place(fixture.random);
            note_teleport(fixture, handle);
        }
        if (--juggled.ticks == 0) {
            handle.remove<Juggled>();
        }
    }
}

std::vector<Operation> interest_operations() {
    return {{"change owner", 35, change_owner},
            {"juggle owners and parents", 8, start_juggling},
            {"change rooms", 20, change_rooms},
            {"join or leave room", 15, join_or_leave_room},
            {"change viewpoint", 15, change_viewpoint},
            {"change fog", 25, change_fog},
            {"toggle always relevant", 15, toggle<entangle::AlwaysRelevant>},
            {"toggle owner only", 10, toggle<entangle::OwnerOnly>},
            {"change parent", 20, relate<entangle::Parent>},
            {"change group", 20, relate<entangle::Group>},
            {"change importance", 5, change_importance},
            {"change budget", 2, change_budget}};
}

} // namespace sim
