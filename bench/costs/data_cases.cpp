// What entities hold, at rest and changing.

#include "costs/cases.hpp"

#include <fmt/format.h>

namespace bench::costs {

double side_for(std::size_t count) {
    return 10 * std::sqrt(static_cast<double>(count));
}

std::vector<entt::entity> add_bodies(Rig& rig, std::size_t count, Kind kind) {
    Random random{1};
    std::vector<entt::entity> entities(count);
    std::ranges::generate(
        entities, [&] { return rig.make(kind, Position{scatter(random, side_for(count))}); });
    return entities;
}

std::function<void()> pace_about(Rig& rig, std::vector<entt::entity> entities) {
    return [&rig, entities = std::move(entities), tick = std::size_t{0}]() mutable {
        ++tick;
        for (std::size_t index = 0; index < entities.size(); ++index) {
            rig.registry.get<Position>(entities[index]).value[static_cast<int>(index % 2)] +=
                (tick + index) % 200 < 100 ? 0.15F : -0.15F;
        }
    };
}

void add_names_and_links(Rig& rig, std::span<const entt::entity> entities) {
    Random random{2};
    for (std::size_t index = 0; index < entities.size(); ++index) {
        // Every second name is too long to lie inside its string.
        rig.registry.emplace<Name>(
            entities[index],
            fmt::format("{}Crate {}", index % 2 == 0 ? "" : "Battered old ", index));
        rig.registry.emplace<Target>(entities[index], entities[random.below(entities.size())]);
        rig.registry.emplace<entangle::Parent>(
            entities[index], index % 10 == 0 ? entt::null : entities[index - index % 10]);
    }
}

namespace {

Cost resting_names(std::size_t size) {
    Rig rig;
    add_names_and_links(rig, add_bodies(rig, size));
    return rig.steady();
}

Cost resting_chests(std::size_t size) {
    Rig rig;
    for (Random random{1}; size > 0; --size) {
        rig.make(Kind::item, random_bag(random, 200));
    }
    return rig.steady();
}

Ledger ledger_of(std::size_t size) {
    Ledger ledger;
    for (std::uint32_t key = 0; key < size; ++key) {
        ledger.amounts[key * 7] = 1;
    }
    return ledger;
}

Cost resting_maps(std::size_t size) {
    Rig rig;
    for (; size > 0; --size) {
        rig.make(Kind::item, ledger_of(20));
    }
    return rig.steady();
}

/// One change in each tick, which a client follows.
template <typename Component>
Cost follow_changes(Rig& rig, const Component& start, const auto& change) {
    const entt::entity holder = rig.make(Kind::item, start);
    rig.join_fully();
    Random random{3};
    return rig.steady([&] { change(rig.registry.get<Component>(holder), random); });
}

Cost edited_vector(std::size_t size) {
    Rig rig;
    Random first{1};
    return follow_changes(rig, random_bag(first, size), [&](Bag& bag, Random& random) {
        bag.slots[random.below(size)] = random_slot(random);
    });
}

Cost shifted_vector(std::size_t size) {
    Rig rig;
    Random first{1};
    return follow_changes(rig, random_bag(first, size), [&](Bag& bag, Random& random) {
        bag.slots.erase(bag.slots.begin() + static_cast<std::ptrdiff_t>(random.below(size)));
        bag.slots.push_back(random_slot(random));
    });
}

Cost rewritten_vector(std::size_t size) {
    Rig rig;
    return follow_changes(rig, Bag{},
                          [&](Bag& bag, Random& random) { bag = random_bag(random, size); });
}

Cost edited_map(std::size_t size) {
    Rig rig;
    return follow_changes(rig, ledger_of(size), [&](Ledger& ledger, Random& random) {
        ++ledger.amounts[static_cast<std::uint32_t>(random.below(size)) * 7];
    });
}

Cost edited_references(std::size_t size) {
    Rig rig;
    Crew all{std::vector<entt::entity>(size)};
    std::ranges::generate(all.members, [&] { return rig.make(Kind::item); });
    return follow_changes(rig, all, [&](Crew& crew, Random& random) {
        crew.members[random.below(size)] = all.members[random.below(size)];
    });
}

Cost spawned_chunks(std::size_t size) {
    Rig rig;
    rig.join_fully();
    for (Random random{1}; size > 0; --size) {
        fill_with_ground(rig.registry.emplace<Voxels>(rig.make(Kind::item)), random);
    }
    return rig.catch_up();
}

/// All name one entity, which ends.
Cost common_target(std::size_t size) {
    Rig rig;
    const entt::entity target = rig.make(Kind::item);
    for (; size > 0; --size) {
        rig.make(Kind::item, Target{target});
    }
    rig.join_fully();
    rig.server.despawn(target);
    return rig.catch_up();
}

/// One names all, which end.
Cost ended_targets(std::size_t size) {
    Rig rig;
    Crew all{std::vector<entt::entity>(size)};
    std::ranges::generate(all.members, [&] { return rig.make(Kind::item); });
    rig.make(Kind::item, all);
    rig.join_fully();
    std::ranges::for_each(all.members, [&](entt::entity member) { rig.server.despawn(member); });
    return rig.catch_up();
}

Cost resting_groups(std::size_t size) {
    Rig rig;
    rig.join(20);
    for (; size > 0; --size) {
        rig.make(Kind::item, entangle::Group{rig.make(Kind::item)});
    }
    rig.settle(150);
    return rig.steady();
}

Cost resting_picture(std::size_t size) {
    Rig rig;
    add_bodies(rig, size);
    rig.look(rig.join_fully().id(), {}, 1e6F);
    rig.catch_up();
    return rig.steady();
}

} // namespace

std::span<const Case> data_cases() {
    static constexpr std::array<Case, 13> cases{{{"resting_names", 5000, resting_names},
                                                 {"resting_chests", 200, resting_chests},
                                                 {"resting_maps", 200, resting_maps},
                                                 {"edited_vector", 200, edited_vector},
                                                 {"shifted_vector", 200, shifted_vector},
                                                 {"rewritten_vector", 100, rewritten_vector},
                                                 {"edited_map", 200, edited_map},
                                                 {"edited_references", 200, edited_references},
                                                 {"spawned_chunks", 20, spawned_chunks},
                                                 {"common_target", 1000, common_target},
                                                 {"ended_targets", 2000, ended_targets},
                                                 {"resting_groups", 1000, resting_groups},
                                                 {"resting_picture", 4400, resting_picture}}};
    return cases;
}

} // namespace bench::costs
