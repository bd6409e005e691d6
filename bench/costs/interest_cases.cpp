// The rules of who sees what.

#include "costs/cases.hpp"

namespace bench::costs {
namespace {

using entangle::ClientId;
using entangle::RoomId;

/// Enough for all to have entered view, and for the records to have become steady.
constexpr std::size_t settling_ticks = 40;

RoomId room_of(std::size_t index) {
    return RoomId{static_cast<std::uint32_t>(index)};
}

/// `crowd`, with one client for every ten movers.
std::function<void()> add_crowd(Rig& rig, std::size_t size, Kind kind = Kind::body) {
    const std::vector<entt::entity> movers = add_bodies(rig, size, kind);
    for (std::size_t index = 0; const ClientId client : rig.join(size / 10)) {
        rig.registry.emplace<entangle::Viewpoint>(movers[index++], client, 50.0F);
    }
    return pace_about(rig, movers);
}

Cost resting_rules(std::size_t size) {
    Rig rig;
    for (std::size_t index = 0; const entt::entity entity : add_bodies(rig, size)) {
        rig.registry.emplace<entangle::Importance>(entity, 2.0F);
        rig.registry.emplace<entangle::Rooms>(entity, std::vector{room_of(index++ % 100)});
    }
    return rig.steady();
}

/// Ten entities in each room, and a client in every tenth.
Cost rooms(std::size_t size) {
    Rig rig;
    for (std::size_t index = 0; const ClientId client : rig.join(size / 10)) {
        must(rig.server.join_room(client, room_of(10 * index++)));
    }
    for (std::size_t index = 0; index < 10 * size; ++index) {
        rig.make(Kind::item, entangle::Rooms{{room_of(index % size)}});
    }
    return rig.run(5);
}

Cost instances(std::size_t size) {
    Rig rig;
    const std::vector<ClientId> clients = rig.join(4 * size);
    std::vector<entt::entity> movers;
    for (std::size_t instance = 0; instance < size; ++instance) {
        const std::vector<entt::entity> own = add_bodies(rig, 100);
        for (std::size_t index = 0; index < own.size(); ++index) {
            rig.registry.emplace<entangle::Rooms>(own[index], std::vector{room_of(instance)});
            if (index < 4) {
                must(rig.server.join_room(clients[4 * instance + index], room_of(instance)));
                rig.registry.emplace<entangle::Viewpoint>(own[index], clients[4 * instance + index],
                                                          50.0F);
            }
        }
        movers.insert(movers.end(), own.begin(), own.end());
    }
    return rig.run(settling_ticks, pace_about(rig, movers));
}

/// Each client has a hundred things that nobody else sees.
Cost private_items(std::size_t size) {
    Rig rig;
    for (const ClientId client : rig.join(size)) {
        for (int count = 0; count < 100; ++count) {
            rig.make(Kind::item, entangle::Owner{client}, entangle::OwnerOnly{});
        }
    }
    Cost cost = rig.run(5);
    Cost joining;
    rig.join(size, &joining);
    cost.server += joining.server;
    return cost;
}

Cost own_ranges(std::size_t size) {
    Rig rig;
    const std::function<void()> walk = add_crowd(rig, size / 10);
    Random random{4};
    for (const entt::entity entity : add_bodies(rig, size / 10)) {
        rig.registry.emplace<entangle::VisibleRange>(entity,
                                                     static_cast<float>(random.between(2, 60)));
    }
    return rig.steady(walk);
}

/// A noise has died away. The size is how many times its range has shrunk by a tenth.
Cost faded_range(std::size_t size) {
    Rig rig;
    const std::function<void()> walk = add_crowd(rig, 1000);
    const entt::entity noise = rig.make(Kind::body, entangle::VisibleRange{200});
    rig.settle(size, [&] { rig.registry.get<entangle::VisibleRange>(noise).distance *= 0.9F; });
    rig.server.despawn(noise);
    return rig.steady(walk);
}

Cost odd_viewpoint(std::size_t size) {
    Rig rig;
    const std::function<void()> walk = add_crowd(rig, size);
    entt::entity eye = entt::null;
    return rig.steady([&] {
        walk();
        eye = eye == entt::null ? rig.look(rig.server.clients()[0], {}, 5)
                                : (rig.registry.destroy(eye), entt::entity{entt::null});
    });
}

template <bool Remembers>
Cost predicate(std::size_t size) {
    const auto is_even = [](ClientId /*client*/, entt::const_handle entity) {
        return entt::to_entity(entity.entity()) % 2 == 0;
    };
    Rig rig{{.interest = {.predicate = is_even, .remember_answers = Remembers}}};
    return rig.steady(add_crowd(rig, size));
}

Cost send_intervals(std::size_t size) {
    Rig rig;
    return rig.steady(add_crowd(rig, size, Kind::herd));
}

/// The worst tick, when all clients come to see the same thousand movers.
Cost gathering(std::size_t size) {
    Rig rig;
    const std::function<void()> walk = pace_about(rig, add_bodies(rig, 1000));
    for (const ClientId client : rig.join(size)) {
        rig.look(client, {}, 300);
    }
    Cost worst;
    for (std::size_t tick = 0; tick < 2 * settling_ticks; ++tick) {
        worst.server = std::max(worst.server, rig.run(1, walk).server);
    }
    return worst;
}

Cost loaded_level(std::size_t size) {
    Rig rig;
    const ClientId client = rig.join_fully().id();
    rig.look(client, {}, 1e6F);
    add_bodies(rig, size);
    must(rig.server.start_level(client));
    return rig.catch_up();
}

/// A chain is made, seen, kept and despawned.
template <typename Link>
Cost chain(std::size_t size) {
    Rig rig;
    rig.join(4);
    std::vector<entt::entity> links{rig.make(Kind::item)};
    while (links.size() < size) {
        links.push_back(rig.make(Kind::item, Link{links.back()}));
    }
    Cost cost = rig.run(10);
    for (const entt::entity link : links) {
        rig.server.despawn(link);
    }
    cost.server += rig.run(10).server;
    return {cost.server};
}

/// In each tick, one child of many gets another parent.
Cost changing_parents(std::size_t size) {
    Rig rig;
    const std::vector<entt::entity> entities = add_bodies(rig, size);
    add_names_and_links(rig, entities);
    Random random{5};
    return rig.steady([&] {
        rig.registry.get<entangle::Parent>(entities[1]).entity =
            entities[10 * random.below(size / 10)];
    });
}

/// A team of four shares the sight of all its units, on a map that grows with them.
Cost army(std::size_t size) {
    Rig rig;
    for (const ClientId client : rig.join(4)) {
        must(rig.server.join_room(client, room_of(0)));
    }
    const std::vector<entt::entity> units = add_bodies(rig, size);
    for (const entt::entity unit : units) {
        rig.registry.emplace<entangle::RoomViewpoint>(unit, room_of(0), 30.0F);
    }
    return rig.run(settling_ticks, pace_about(rig, units));
}

/// The same army on a map that does not grow, in its first ticks.
Cost packed_army(std::size_t size) {
    Rig rig;
    for (const ClientId client : rig.join(4)) {
        must(rig.server.join_room(client, room_of(0)));
    }
    for (Random random{1}; size > 0; --size) {
        rig.make(Kind::body, Position{scatter(random, 200)},
                 entangle::RoomViewpoint{room_of(0), 30});
    }
    return rig.run(2);
}

/// A client at its limit drops as many frozen copies as it is sent new ones.
Cost dropped_copies(std::size_t size) {
    Rig rig;
    add_bodies(rig, size, Kind::statue);
    const entt::entity eye =
        rig.look(rig.join_fully({.limits = {.max_entities = size}}).id(), {}, 1e6F);
    rig.catch_up();
    rig.registry.destroy(eye);
    rig.catch_up();
    for (; size > 0; --size) {
        rig.make(Kind::item);
    }
    return rig.catch_up();
}

} // namespace

std::span<const Case> interest_cases() {
    static constexpr std::array<Case, 18> cases{{{"resting_rules", 10'000, resting_rules},
                                                 {"rooms", 1000, rooms},
                                                 {"instances", 25, instances},
                                                 {"private_items", 50, private_items},
                                                 {"own_ranges", 20'000, own_ranges},
                                                 {"faded_range", 10, faded_range},
                                                 {"odd_viewpoint", 1000, odd_viewpoint},
                                                 {"predicate", 1000, predicate<false>},
                                                 {"remembered_predicate", 1000, predicate<true>},
                                                 {"send_intervals", 1000, send_intervals},
                                                 {"gathering", 50, gathering},
                                                 {"loaded_level", 5000, loaded_level},
                                                 {"group_chain", 400, chain<entangle::Group>},
                                                 {"parent_chain", 1000, chain<entangle::Parent>},
                                                 {"changing_parents", 5000, changing_parents},
                                                 {"army", 200, army},
                                                 {"packed_army", 200, packed_army},
                                                 {"dropped_copies", 1000, dropped_copies}}};
    return cases;
}

} // namespace bench::costs
