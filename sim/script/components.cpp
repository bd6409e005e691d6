// Inserts, removes and writes components.

#include "script/operations.hpp"

namespace sim {
namespace {

using Editable = entt::type_list<Position, Pose, Stats, Cargo, Blob, Link, Tether, Secret, Rumour,
                                 Birthmark, Origin>;

entt::entity random_target(Stage& stage) {
    return stage.dice.chance(0.1) ? entt::null : pick_entity(stage).entity();
}

template <typename Integer>
Integer random_integer(Dice& dice, Integer near) {
    using Limits = std::numeric_limits<Integer>;
    const std::uint64_t nudged = static_cast<std::uint64_t>(near) + dice.bits() % 7 - 3;
    return dice.one_of({static_cast<Integer>(nudged), static_cast<Integer>(nudged),
                        static_cast<Integer>(dice.bits()), Limits::min(), Limits::max()});
}

void scramble(Stage& stage, Position& position) {
    const glm::vec3 place = random_place(stage.dice);
    position.value = stage.dice.chance(0.3) ? place : position.value * 0.98F + place * 0.02F;
}

void scramble(Stage& stage, Pose& pose) {
    Dice& dice = stage.dice;
    pose.yaw = dice.chance(0.5) ? dice.real(-10, 10) : pose.yaw + 0.05F;
    if (dice.chance(0.5)) {
        pose.rotation = glm::normalize(
            glm::quat{dice.real(-1, 1), dice.real(-1, 1), dice.real(-1, 1), dice.real(-1, 1)});
    }
    using Limits = std::numeric_limits<float>;
    const float aim = dice.chance(0.1) ? dice.one_of({Limits::quiet_NaN(), -Limits::infinity()})
                                       : dice.real(-1.2F * aim_limit, 1.2F * aim_limit);
    pose.aim[dice.between(0, 1)] = aim;
}

void scramble(Stage& stage, Stats& stats) {
    Dice& dice = stage.dice;
    const auto sometimes = [&]<typename Field>(Field& field, Field value) {
        field = dice.chance(0.3) ? value : field;
    };
    sometimes(stats.alert, !stats.alert);
    sometimes(stats.level, dice.between<std::int16_t>(lowest_level - 9, highest_level + 9));
    sometimes(stats.balance, random_integer(dice, stats.balance));
    sometimes(stats.token, random_integer(dice, stats.token));
    sometimes(stats.mood, dice.between<Mood>(0, 2));
    sometimes(stats.ratio, dice.real(-1e9F, 1e9F));
    sometimes(stats.mass, dice.fraction());
    sometimes(stats.extent, Extent{dice.real(0, 1), dice.real(-1e-30F, 1e-30F)});
}

void scramble(Stage& stage, Cargo& cargo) {
    Dice& dice = stage.dice;
    if (dice.chance(0.4)) {
        cargo.label = random_text(dice, longest_label);
    }
    if (dice.chance(0.4)) {
        cargo.items.resize(dice.between<std::size_t>(0, most_items));
    }
    if (!cargo.items.empty()) {
        const Item item{dice.between<std::uint8_t>(0, 255), random_target(stage)};
        dice.among(cargo.items) = item;
    }
    cargo.price = random_integer(dice, cargo.price.value_or(0));
    if (dice.chance(0.4)) {
        cargo.price.reset();
    }
    ++dice.among(cargo.slots);
}

void scramble(Stage& stage, Blob& blob) {
    blob.bytes = random_text(stage.dice, 16);
}

void scramble(Stage& stage, Link& link) {
    link.target = random_target(stage);
}

void scramble(Stage& stage, Tether& tether) {
    const entt::entity end = random_target(stage);
    stage.dice.among(tether.ends) = end;
}

void scramble(Stage& stage, auto& counter) {
    counter.value = random_integer(stage.dice, counter.value);
}

bool is_kind(entt::handle entity, Kind kind) {
    const auto* identity = entity.try_get<entangle::Identity>();
    return identity != nullptr && identity->archetype == kind;
}

/// Calls `function` with a default value of a random component.
template <typename Function, typename... Components>
bool with_any(Stage& stage, entt::type_list<Components...> /*list*/, Function function) {
    int skipped = stage.dice.between(0, sizeof...(Components) - 1);
    const auto call = [&]<typename Component>(const Component& blank) {
        stage.trace("  picks {}", part_name(part_of<Component>));
        return function(blank);
    };
    return ((skipped-- == 0 && call(Components{})) || ...);
}

bool insert_any(Stage& stage, entt::handle entity) {
    return with_any(stage, Editable{}, [&]<typename Component>(Component component) {
        if (entity.all_of<Component>() ||
            (std::is_same_v<Component, Position> && is_kind(entity, Kind::ledger))) {
            return false;
        }
        if constexpr (std::is_same_v<Component, Birthmark>) {
            component.insertion = ++stage.stamp;
        }
        scramble(stage, component);
        entity.emplace<Component>(std::move(component));
        return true;
    });
}

bool insert_component(Stage& stage) {
    const entt::handle entity = pick_entity(stage);
    return entity && insert_any(stage, entity);
}

bool remove_component(Stage& stage) {
    const entt::handle entity = pick_entity(stage);
    return entity && with_any(stage, Editable{}, [&]<typename Component>(const Component&) {
               const bool fixed = std::is_same_v<Component, Origin> && is_kind(entity, Kind::prop);
               return !fixed && entity.remove<Component>() != 0;
           });
}

enum class Access : std::uint8_t { get, view, patch };

template <Access access>
bool write_component(Stage& stage) {
    const entt::handle entity = pick_entity(stage);
    if (!entity || (access != Access::patch && is_kind(entity, Kind::ledger))) {
        return false;
    }
    const auto write = [&]<typename Component>(const Component&) {
        if (!entity.all_of<Component>()) {
            return false;
        }
        if constexpr (access == Access::get) {
            scramble(stage, entity.get<Component>());
        } else if constexpr (access == Access::view) {
            scramble(stage, stage.registry.view<Component>()[entity.entity()]);
        } else {
            entity.patch<Component>([&](Component& component) { scramble(stage, component); });
        }
        return true;
    };
    // An entity has few of the components, and a write to two at once can be torn.
    int written = 0;
    for (int attempt = 0; attempt < 4; ++attempt) {
        written += with_any(stage, Editable{}, write) ? 1 : 0;
    }
    return written > 0;
}

bool write_large_value(Stage& stage) {
    constexpr std::size_t most_large_values = 3;
    const entt::handle entity = pick_entity(stage);
    const auto is_large = [](const Blob& blob) { return blob.bytes.size() > 100; };
    auto& blobs = stage.registry.storage<Blob>();
    if (!entity || std::cmp_greater_equal(std::count_if(blobs.begin(), blobs.end(), is_large),
                                          most_large_values)) {
        return false;
    }
    entity.emplace_or_replace<Blob>(random_text(stage.dice, largest_value));
    return true;
}

bool write_singleton(Stage& stage) {
    scramble(stage, *stage.server.singleton<Score>());
    return true;
}

bool teleport(Stage& stage) {
    const entt::handle entity = pick_entity(stage);
    if (!entity || !entity.all_of<Position>()) {
        return false;
    }
    entity.get<Position>().value = random_place(stage.dice);
    if (stage.step != nullptr) {
        stage.step->teleport(entity);
    } else {
        stage.server.teleport(entity);
    }
    return true;
}

bool start_or_stop_moving(Stage& stage) {
    const entt::handle entity = pick_entity(stage);
    if (entity && entity.remove<Drift>() == 0) {
        entity.emplace<Drift>(random_place(stage.dice) * 0.4F);
    }
    return static_cast<bool>(entity);
}

bool spoil_rockets(Stage& stage) {
    const auto rockets = stage.registry.view<Flight>();
    for (const entt::entity rocket : rockets) {
        stage.registry.emplace_or_replace<Dud>(rocket);
    }
    return !rockets.empty();
}

} // namespace

void furnish(Stage& stage, entt::handle entity) {
    for (int count = stage.dice.between(0, 6); count > 0; --count) {
        insert_any(stage, entity);
    }
    if (stage.dice.chance(0.25)) {
        entity.emplace_or_replace<Drift>(random_place(stage.dice) * 0.4F);
    }
}

std::vector<Operation> component_operations() {
    return {{"insert component", 80, insert_component},
            {"remove component", 80, remove_component},
            {"toggle tag", 15, toggle<Flag>},
            {"write by get", 80, write_component<Access::get>},
            {"write by view", 60, write_component<Access::view>},
            {"write by patch", 60, write_component<Access::patch>},
            {"write large value", 4, write_large_value},
            {"write singleton", 10, write_singleton},
            {"teleport", 15, teleport},
            {"start or stop moving", 15, start_or_stop_moving},
            {"refuse shots", 20, toggle<Jammed>},
            {"refuse despawns", 10, spoil_rockets}};
}

} // namespace sim
