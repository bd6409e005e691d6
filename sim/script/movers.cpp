// Entities with a part of their own to play: a crowd, hoppers, and those that nobody may see.

#include "script/operations.hpp"

namespace sim {
namespace {

struct InCrowd {};

/// Teleports in each of so many ticks.
struct Hopper {
    int hops = 0;
};

/// Visible to all, with a reference to one of two entities that nobody sees, and a secret.
struct Herald {
    std::array<entt::entity, 2> ghosts{};
    Random hidden;
};

template <typename... Components>
entt::entity spawn_mover(Fixture& fixture, const Components&... components) {
    const Position place{random_place(fixture.random)};
    const auto mover = fixture.server.spawn_now(Kind::mover, place, components...);
    require(mover, "Server::spawn_now");
    return *mover;
}

Motion level_motion(Random& random) {
    return {random_place(random) * glm::vec3{0.2F, 0, 0.2F}};
}

bool spawn_hopper(Fixture& fixture) {
    constexpr std::size_t most_hoppers = 2;
    if (fixture.registry.storage<Hopper>().size() >= most_hoppers) {
        return false;
    }
    const Motion motion = level_motion(fixture.random);
    spawn_mover(fixture, motion, Hopper{}, Badge{}, entangle::AlwaysRelevant{});
    return true;
}

/// The height, the parent and the badge change together, as when a rider boards a ferry.
void hop(Fixture& fixture, entt::handle hopper) {
    hopper.get<Position>().value = random_place(fixture.random);
    hopper.get<Badge>().rank = fixture.random.between<std::int16_t>(0, 9999);
    if (fixture.random.chance(0.3)) {
        const entt::entity ferry = pick_entity(fixture).entity();
        if (hopper.remove<entangle::Parent>() == 0 && ferry != entt::null) {
            hopper.emplace<entangle::Parent>(ferry);
        }
    }
    note_teleport(fixture, hopper);
}

/// The ghosts' places are the same for any hidden seed, since they affect the order in which other
/// entities come into view.
void haunt(Fixture& fixture, entt::handle entity, Herald& herald) {
    for (const entt::entity ghost : herald.ghosts) {
        fixture.registry.get<Position>(ghost).value = random_place(fixture.random);
        fixture.registry.get<Badge>(ghost).rank = herald.hidden.between<std::int16_t>(0, 9999);
    }
    if (entt::entity& target = entity.get<Link>().target; fixture.random.chance(0.1)) {
        target = herald.ghosts[target == herald.ghosts[0] ? 1 : 0];
    }
    entity.get<Secret>().value += 1U << herald.hidden.between<unsigned>(0, 20);
}

} // namespace

void spawn_movers(Fixture& fixture) {
    entt::entity leader = entt::null;
    for (std::size_t count = 0; count < fixture.plan.crowd; ++count) {
        const Motion motion = level_motion(fixture.random);
        const entt::entity mover = spawn_mover(fixture, motion, InCrowd{});
        if (fixture.plan.crowd_is_owned) {
            fixture.registry.emplace<entangle::OwnerOnly>(mover);
        } else if (count == 0) {
            leader = mover;
            fixture.registry.emplace<entangle::AlwaysRelevant>(leader);
        } else {
            fixture.registry.emplace<entangle::Group>(mover, leader);
        }
    }
    if (const auto seed = fixture.plan.hidden_seed) {
        const Badge badge{marked_text(fixture, longest_label)};
        const Herald herald{{spawn_mover(fixture, badge, entangle::OwnerOnly{}),
                             spawn_mover(fixture, badge, entangle::Rooms{{entangle::RoomId{77}}})},
                            Random{*seed}};
        spawn_mover(fixture, herald, Link{herald.ghosts[*seed % 2]}, Secret{},
                    entangle::AlwaysRelevant{});
    }
}

void offer_crowd(Fixture& fixture, ClientId client) {
    for (const entt::entity mover : fixture.registry.view<InCrowd, entangle::OwnerOnly>()) {
        if (!fixture.sessions.contains(fixture.server.owner_of(mover))) {
            fixture.registry.emplace_or_replace<entangle::Owner>(mover, client);
            fixture.registry.get_or_emplace<Marks>(mover).reassigned = fixture.coming_tick();
        }
    }
}

void stir_movers(Fixture& fixture) {
    for (auto [entity, hopper] : fixture.registry.view<Hopper>().each()) {
        if (hopper.hops == 0 && fixture.random.chance(2.0 / fixture.plan.tick_rate)) {
            hopper.hops = fixture.random.one_of({1, 1, 1, 2, 3, 4, 8, 16, 32});
        }
        if (hopper.hops > 0) {
            --hopper.hops;
            hop(fixture, {fixture.registry, entity});
        }
    }
    for (auto [entity, herald] : fixture.registry.view<Herald>().each()) {
        haunt(fixture, {fixture.registry, entity}, herald);
    }
}

std::vector<Operation> mover_operations() {
    return {{"spawn hopper", 25, spawn_hopper, false}};
}

} // namespace sim
