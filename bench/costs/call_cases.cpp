// Messages, spawns, exports, long round trips and physics.

#include "costs/cases.hpp"

#include <entangle/kit.hpp>

namespace bench::costs {
namespace {

using entangle::Recipients;

/// The send that queues 200 kB for every client.
Cost broadcast(std::size_t size) {
    Rig rig;
    rig.join(size);
    must(rig.server.send(Recipients::all(), Letter{std::string(200'000, 'x')}));
    return {rig.run(1).server};
}

/// Each message names an entity that is new.
Cost waiting_messages(std::size_t size) {
    Rig rig;
    rig.join_fully();
    for (; size > 0; --size) {
        must(rig.server.send(Recipients::all(), Letter{"new", rig.make(Kind::item)}));
    }
    return rig.run(60);
}

Cost spawns_and_despawns(std::size_t size) {
    Rig rig;
    rig.join_fully();
    std::vector<entt::entity> entities(size);
    const double calls =
        time_of([&] { std::ranges::generate(entities, [&] { return rig.make(Kind::item); }); });
    const Cost coming = rig.catch_up();
    std::ranges::for_each(entities, [&](entt::entity entity) { rig.server.despawn(entity); });
    const Cost going = rig.catch_up();
    return {calls + coming.server + going.server, coming.client + going.client};
}

/// Half of the queued spawns are taken back.
Cost cancelled_spawns(std::size_t size) {
    Rig rig;
    return {time_of([&] {
        for (; size > 0; --size) {
            must(rig.server.spawn(Kind::item));
            rig.server.despawn(must(rig.server.spawn(Kind::item)));
        }
    })};
}

/// A client predicts many entities, which end.
Cost predicted_units(std::size_t size) {
    Rig rig;
    const entangle::Owner owner{rig.join_fully().id()};
    std::vector<entt::entity> units(size);
    std::ranges::generate(units, [&] { return rig.make(Kind::unit, owner); });
    rig.catch_up();
    std::ranges::for_each(units, [&](entt::entity unit) { rig.server.despawn(unit); });
    return rig.catch_up();
}

Cost teleports(std::size_t size) {
    Rig rig;
    const std::vector<entt::entity> entities = add_bodies(rig, size);
    rig.look(rig.join_fully().id(), {}, 1e6F);
    rig.catch_up();
    std::ranges::for_each(entities, [&](entt::entity entity) { rig.server.teleport(entity); });
    return rig.catch_up();
}

Cost migration(std::size_t size) {
    Rig from;
    Rig to;
    const std::vector<entt::entity> entities = add_bodies(from, size);
    add_names_and_links(from, entities);
    return {time_of([&] { must(to.server.adopt(must(from.server.export_entities(entities)))); })};
}

/// 2,000 movers at 60 Hz. The size is the round trip, in milliseconds.
Cost long_trip(std::size_t size) {
    Rig rig{{}, 60};
    const std::vector<entt::entity> movers = add_bodies(rig, 2000);
    const Duration trip = std::chrono::milliseconds{size};
    rig.look(rig.join_fully({}, entangle::LinkFaults::symmetric(trip)).id(), {}, 1e6F);
    const auto walk = [&] {
        for (const entt::entity mover : movers) {
            rig.registry.get<Position>(mover).value.x += 0.05F;
        }
    };
    rig.settle(600, walk);
    return rig.steady(walk);
}

/// One body falls among fixed ones.
Cost static_colliders(std::size_t size) {
    namespace kit = entangle::kit;
    Rig rig;
    kit::Physics physics{rig.registry};
    rig.systems = [&](entangle::Step& step) { physics.step(step); };
    Random random{1};
    for (std::size_t index = 0; index <= size; ++index) {
        const entt::handle body{rig.registry, rig.registry.create()};
        body.emplace<kit::Transform>(scatter(random, side_for(size)));
        body.emplace<kit::Collider>(kit::Shape{.half_extents = {1, 1, 1}});
        if (index == size) {
            body.emplace<kit::RigidBody>();
            body.emplace<entangle::Authority>();
        }
    }
    // Bullet spreads the balancing of its tree over a hundred steps.
    rig.settle(120);
    return rig.steady();
}

} // namespace

std::span<const Case> call_cases() {
    static constexpr std::array<Case, 9> cases{{{"broadcast", 100, broadcast},
                                                {"waiting_messages", 500, waiting_messages},
                                                {"spawns_and_despawns", 2000, spawns_and_despawns},
                                                {"cancelled_spawns", 2000, cancelled_spawns},
                                                {"predicted_units", 500, predicted_units},
                                                {"teleports", 1000, teleports},
                                                {"migration", 2000, migration},
                                                {"long_trip", 60, long_trip},
                                                {"static_colliders", 2000, static_colliders}}};
    return cases;
}

} // namespace bench::costs
