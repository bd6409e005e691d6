// Rooms and radii that suit no one grid.

#include "costs/cases.hpp"

namespace bench::costs {
namespace {

using entangle::ClientId;
using entangle::RoomId;
using entangle::Rooms;

constexpr RoomId zone{0};

/// One large room, with a client for every fifty entities.
struct Zone {
    explicit Zone(std::size_t size) : clients{rig.join(size / 50)}, bodies{add_bodies(rig, size)} {
        for (const entt::entity body : bodies) {
            rig.registry.emplace<Rooms>(body, std::vector{zone});
        }
        for (std::size_t index = 0; const ClientId client : clients) {
            must(rig.server.join_room(client, zone));
            rig.registry.emplace<entangle::Viewpoint>(bodies[index++], client, 50.0F);
        }
    }

    /// While the clients walk.
    Cost steady() {
        const auto walk = pace_about(rig, {bodies.begin(), bodies.begin() + std::ssize(clients)});
        rig.settle(50, walk);
        return rig.steady(walk);
    }

    Rig rig;
    std::vector<ClientId> clients;
    std::vector<entt::entity> bodies;
};

/// Each client also has two small cameras.
Cost two_radii(std::size_t size) {
    Zone world{size};
    Random random{2};
    for (std::size_t index = 0; index < 2 * world.clients.size(); ++index) {
        world.rig.look(world.clients[index / 2], scatter(random, side_for(size)), 10);
    }
    return world.steady();
}

/// Each player is in the zone, and in a party of its own.
Cost parties(std::size_t size) {
    Zone world{size};
    for (std::uint32_t index = 0; index < world.clients.size(); ++index) {
        world.rig.registry.get<Rooms>(world.bodies[index]).ids.push_back(RoomId{1 + index});
    }
    return world.steady();
}

/// Each client is in twenty more rooms, which hold little.
Cost side_rooms(std::size_t size) {
    Zone world{size};
    for (std::uint32_t room = 1; room <= 20; ++room) {
        world.rig.make(Kind::body, Rooms{{RoomId{room}}});
        for (const ClientId client : world.clients) {
            must(world.rig.server.join_room(client, RoomId{room}));
        }
    }
    return world.steady();
}

/// All come back into a zone whose entities have children with rooms of their own.
Cost roomed_children(std::size_t size) {
    Zone world{size};
    for (const entt::entity body : world.bodies) {
        world.rig.make(Kind::item, entangle::Parent{body}, Rooms{{zone}});
    }
    for (const ClientId client : world.clients) {
        must(world.rig.server.leave_room(client, zone));
    }
    world.rig.settle(70);
    for (const ClientId client : world.clients) {
        must(world.rig.server.join_room(client, zone));
    }
    return world.rig.run(10);
}

/// A client in very many rooms leaves one, or comes back, in each tick.
Cost many_rooms(std::size_t size) {
    Rig rig;
    const ClientId client = rig.join(1)[0];
    for (std::uint32_t room = 0; const entt::entity body : add_bodies(rig, size)) {
        rig.registry.emplace<Rooms>(body, std::vector{RoomId{room}});
        must(rig.server.join_room(client, RoomId{room++}));
    }
    rig.look(client, {}, 50);
    return rig.steady([&, inside = true]() mutable {
        must((inside = !inside) ? rig.server.join_room(client, zone)
                                : rig.server.leave_room(client, zone));
    });
}

Cost team_sight(std::size_t clients, std::size_t units) {
    Rig rig;
    const std::vector<entt::entity> movers = add_bodies(rig, 1000);
    for (const ClientId client : rig.join(clients)) {
        must(rig.server.join_room(client, zone));
    }
    for (const entt::entity unit : std::span{movers}.first(units)) {
        rig.registry.emplace<entangle::RoomViewpoint>(unit, zone, 30.0F);
    }
    return rig.steady(pace_about(rig, movers));
}

/// The clients of a team share the sight of forty units.
Cost shared_sight(std::size_t size) {
    return team_sight(size, 40);
}

/// A team of a hundred clients gets more such units.
Cost massed_sight(std::size_t size) {
    return team_sight(100, size);
}

/// Eight clients are in a zone, and each tick brings one more entity that also has its own room.
Cost new_room_sets(std::size_t size) {
    Rig rig;
    for (const ClientId client : rig.join(8)) {
        must(rig.server.join_room(client, zone));
        rig.look(client, {}, 50);
    }
    Random random{3};
    std::uint32_t room = 0;
    const auto add = [&] {
        rig.make(Kind::body, Position{scatter(random, side_for(size))},
                 Rooms{{zone, RoomId{++room}}});
    };
    while (room < size) {
        add();
    }
    return rig.steady(add);
}

} // namespace

std::span<const Case> room_cases() {
    static constexpr std::array<Case, 8> cases{{{"two_radii", 5000, two_radii},
                                                {"parties", 5000, parties},
                                                {"side_rooms", 5000, side_rooms},
                                                {"roomed_children", 5000, roomed_children},
                                                {"many_rooms", 1000, many_rooms},
                                                {"shared_sight", 100, shared_sight},
                                                {"massed_sight", 4, massed_sight},
                                                {"new_room_sets", 500, new_room_sets}}};
    return cases;
}

} // namespace bench::costs
