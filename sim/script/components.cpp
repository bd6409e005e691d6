// Inserts, removes and writes components.

#include "script/operations.hpp"

#include <numbers>

namespace sim {
namespace {

using Editable = entt::type_list<Position, Pose, Stats, Cargo, Blob, Link, Tether, Secret, Rumour,
                                 Birthmark, Origin, Motion, Badge>;

entt::entity random_target(Fixture& fixture) {
    return fixture.random.chance(0.1) ? entt::null : pick_entity(fixture).entity();
}

template <typename Integer>
Integer random_integer(Random& random, Integer near) {
    using Limits = std::numeric_limits<Integer>;
    const std::uint64_t nudged = static_cast<std::uint64_t>(near) + random.bits() % 7 - 3;
    return random.one_of({static_cast<Integer>(nudged), static_cast<Integer>(nudged),
                          static_cast<Integer>(random.bits()), Limits::min(), Limits::max()});
}

void scramble(Fixture& fixture, Position& position) {
    const glm::vec3 place = random_place(fixture.random);
    position.value = fixture.random.chance(0.3) ? place : position.value * 0.98F + place * 0.02F;
    if (fixture.random.chance(0.2)) {
        position.value = (glm::floor(position.value / position_step) + 0.5F) * position_step;
    }
}

/// A rotation whose largest parts are equal, or nearly so.
glm::quat tied_rotation(Random& random) {
    std::array<float, 4> parts{};
    const float other = random.one_of({0.F, 0.268F, random.real(0, 1)});
    for (float& part : parts) {
        const float size = random.one_of({1.F, 1.F, 1.0001F, other});
        part = random.chance(0.5) ? size : -size;
    }
    random.among(parts) = 1;
    return glm::normalize(glm::quat{parts[0], {parts[1], parts[2], parts[3]}});
}

/// The values lie half way between two steps of the wire.
void scramble(Fixture& fixture, Motion& motion) {
    Random& random = fixture.random;
    motion.velocity = random.chance(0.4) ? glm::vec3{} : random_place(random) * 0.3F;
    motion.rotation = tied_rotation(random);
    constexpr int half_turn = 1 << (yaw_bits - 1);
    const int steps = random.chance(0.3) ? half_turn - 1 : random.between(-half_turn, half_turn);
    motion.yaw = (static_cast<float>(steps) + 0.5F) * std::numbers::pi_v<float> / half_turn;
}

void scramble(Fixture& fixture, Badge& badge) {
    switch (fixture.random.between(0, 2)) {
    case 0:
        badge.title = marked_text(fixture, longest_label);
        break;
    case 1:
        badge.mate = random_target(fixture);
        break;
    default:
        badge.rank = random_integer(fixture.random, badge.rank);
    }
}

void scramble(Fixture& fixture, Pose& pose) {
    Random& random = fixture.random;
    pose.yaw = random.chance(0.5) ? random.real(-10, 10) : pose.yaw + 0.05F;
    if (random.chance(0.5)) {
        pose.rotation = glm::normalize(glm::quat{
            random.real(-1, 1), {random.real(-1, 1), random.real(-1, 1), random.real(-1, 1)}});
    }
    using Limits = std::numeric_limits<float>;
    const float aim = random.chance(0.1) ? random.one_of({Limits::quiet_NaN(), -Limits::infinity()})
                                         : random.real(-1.2F * aim_limit, 1.2F * aim_limit);
    pose.aim[random.between(0, 1)] = aim;
}

void scramble(Fixture& fixture, Stats& stats) {
    Random& random = fixture.random;
    const auto sometimes = [&]<typename Field>(Field& field, Field value) {
        field = random.chance(0.3) ? value : field;
    };
    sometimes(stats.alert, !stats.alert);
    sometimes(stats.level, random.between<std::int16_t>(lowest_level - 9, highest_level + 9));
    sometimes(stats.balance, random_integer(random, stats.balance));
    sometimes(stats.token, random_integer(random, stats.token));
    sometimes(stats.mood, random.between<Mood>(0, 2));
    sometimes(stats.ratio, random.real(-1e9F, 1e9F));
    sometimes(stats.mass, random.fraction());
    sometimes(stats.extent, Extent{random.real(0, 1), random.real(-1e-30F, 1e-30F)});
}

void scramble(Fixture& fixture, Cargo& cargo) {
    Random& random = fixture.random;
    if (random.chance(0.4)) {
        cargo.label = marked_text(fixture, longest_label);
    }
    if (random.chance(0.4)) {
        cargo.items.resize(random.between<std::size_t>(0, most_items));
    }
    if (!cargo.items.empty()) {
        const Item item{random.between<std::uint8_t>(0, 255), random_target(fixture)};
        random.among(cargo.items) = item;
    }
    cargo.price = random_integer(random, cargo.price.value_or(0));
    if (random.chance(0.4)) {
        cargo.price.reset();
    }
    ++random.among(cargo.slots);
}

void scramble(Fixture& fixture, Blob& blob) {
    blob.bytes = marked_text(fixture, 16);
}

void scramble(Fixture& fixture, Link& link) {
    link.target = random_target(fixture);
}

void scramble(Fixture& fixture, Tether& tether) {
    const entt::entity end = random_target(fixture);
    fixture.random.among(tether.ends) = end;
}

void scramble(Fixture& fixture, auto& counter) {
    counter.value = random_integer(fixture.random, counter.value);
    if constexpr (requires { counter.word; }) {
        counter.word = marked_text(fixture, longest_label);
    }
}

bool is_kind(entt::handle entity, Kind kind) {
    const auto* identity = entity.try_get<entangle::Identity>();
    return identity != nullptr && identity->archetype == kind;
}

/// Calls `function` with a default value of a random component.
template <typename Function, typename... Components>
bool with_any(Fixture& fixture, entt::type_list<Components...> /*list*/, Function function) {
    int skipped = fixture.random.between(0, sizeof...(Components) - 1);
    const auto call = [&]<typename Component>(const Component& blank) {
        fixture.trace("  picks {}", part_name(part_of<Component>));
        return function(blank);
    };
    return ((skipped-- == 0 && call(Components{})) || ...);
}

bool insert_any(Fixture& fixture, entt::handle entity) {
    return with_any(fixture, Editable{}, [&]<typename Component>(Component component) {
        constexpr bool moves =
            std::is_same_v<Component, Position> || std::is_same_v<Component, Motion>;
        if (entity.all_of<Component>() || (moves && is_kind(entity, Kind::placeless))) {
            return false;
        }
        if constexpr (std::is_same_v<Component, Birthmark>) {
            component.insertion = ++fixture.stamp;
        }
        scramble(fixture, component);
        entity.emplace<Component>(std::move(component));
        return true;
    });
}

bool insert_component(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    return entity && insert_any(fixture, entity);
}

bool remove_component(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    return entity && with_any(fixture, Editable{}, [&]<typename Component>(const Component&) {
               const bool fixed = std::is_same_v<Component, Origin> && is_kind(entity, Kind::prop);
               return !fixed && entity.remove<Component>() != 0;
           });
}

enum class Access : std::uint8_t { get, view, patch };

template <Access access>
bool write_component(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (!entity || (access != Access::patch && is_kind(entity, Kind::placeless))) {
        return false;
    }
    const auto write = [&]<typename Component>(const Component&) {
        if (!entity.all_of<Component>()) {
            return false;
        }
        if constexpr (access == Access::get) {
            scramble(fixture, entity.get<Component>());
        } else if constexpr (access == Access::view) {
            scramble(fixture, fixture.registry.view<Component>()[entity.entity()]);
        } else {
            entity.patch<Component>([&](Component& component) { scramble(fixture, component); });
        }
        return true;
    };
    // An entity has few of the components, and a write to two at once can be torn.
    int written = 0;
    for (int attempt = 0; attempt < 4; ++attempt) {
        written += with_any(fixture, Editable{}, write) ? 1 : 0;
    }
    return written > 0;
}

bool write_large_value(Fixture& fixture) {
    constexpr std::size_t most_large_values = 3;
    const entt::handle entity = pick_entity(fixture);
    const auto is_large = [](const Blob& blob) { return blob.bytes.size() > 100; };
    auto& blobs = fixture.registry.storage<Blob>();
    if (!entity || std::cmp_greater_equal(std::count_if(blobs.begin(), blobs.end(), is_large),
                                          most_large_values)) {
        return false;
    }
    entity.emplace_or_replace<Blob>(marked_text(fixture, largest_value));
    return true;
}

bool write_singleton(Fixture& fixture) {
    scramble(fixture, *fixture.server.singleton<Score>());
    return true;
}

bool teleport(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (!entity || !entity.all_of<Position>()) {
        return false;
    }
    entity.get<Position>().value = random_place(fixture.random);
    note_teleport(fixture, entity);
    return true;
}

bool start_or_stop_moving(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (entity && entity.remove<Drift>() == 0) {
        entity.emplace<Drift>(random_place(fixture.random) * 0.4F);
    }
    return static_cast<bool>(entity);
}

bool spoil_rockets(Fixture& fixture) {
    const auto rockets = fixture.registry.view<Flight>();
    for (const entt::entity rocket : rockets) {
        fixture.registry.emplace_or_replace<Dud>(rocket);
    }
    return !rockets.empty();
}

bool set_rolling(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (!entity || !(is_kind(entity, Kind::prop) || is_kind(entity, Kind::pawn))) {
        return false;
    }
    entity.remove<Drift>();
    scramble(fixture, entity.get_or_emplace<Motion>());
    return true;
}

} // namespace

void note_teleport(Fixture& fixture, entt::handle entity) {
    entity.get_or_emplace<Marks>().teleported = fixture.coming_tick();
    if (fixture.step != nullptr) {
        fixture.step->teleport(entity);
    } else {
        fixture.server.teleport(entity);
    }
}

void add_random_components(Fixture& fixture, entt::handle entity) {
    for (int count = fixture.random.between(0, 6); count > 0; --count) {
        insert_any(fixture, entity);
    }
    if (fixture.random.chance(0.25)) {
        entity.emplace_or_replace<Drift>(random_place(fixture.random) * 0.4F);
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
            {"set rolling", 25, set_rolling},
            {"refuse shots", 20, toggle<Jammed>},
            {"refuse despawns", 10, spoil_rockets}};
}

} // namespace sim
