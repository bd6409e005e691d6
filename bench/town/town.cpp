#include "town/town.hpp"

#include <fmt/format.h>

namespace bench::town {
namespace {

using entangle::max_size;
using entangle::precision;
using entangle::range;

void declare_vitals(entangle::SchemaBuilder& types, Patch patch) {
    auto vitals = types.component<Vitals>(2, "Vitals");
    if (patch == Patch::behind) {
        vitals.field("level", &Vitals::level).field("hp", &Vitals::health, range(0, 100));
        return;
    }
    vitals.field("health", &Vitals::health, range(0, 1000))
        .formerly("hp")
        .field("level", &Vitals::level)
        .field("hunger", &Vitals::hunger);
    if (patch == Patch::ahead) {
        vitals.field("mana", &Vitals::mana);
    }
}

/// Compares the entities of two registries, whose references name the same if their ids are.
struct Comparer {
    const entangle::Server& one;
    const entangle::Server& other;

    [[nodiscard]] bool same(entt::entity mine, entt::entity theirs) const {
        return one.ref(mine) == other.ref(theirs);
    }
    [[nodiscard]] bool same(const Item& mine, const Item& theirs) const {
        return mine.kind == theirs.kind && mine.count == theirs.count &&
               same(mine.maker, theirs.maker);
    }
    [[nodiscard]] bool same(const Pack& mine, const Pack& theirs) const {
        return std::ranges::equal(
            mine.items, theirs.items,
            [&](const Item& left, const Item& right) { return same(left, right); });
    }
    [[nodiscard]] bool same(const Home& mine, const Home& theirs) const {
        return same(mine.house, theirs.house);
    }
    [[nodiscard]] bool same(const Errand& mine, const Errand& theirs) const {
        return mine.heading == theirs.heading && same(mine.goal, theirs.goal);
    }
    [[nodiscard]] bool same(const Grudges& mine, const Grudges& theirs) const {
        return mine.against.size() == theirs.against.size() &&
               std::ranges::all_of(mine.against, [&](const auto& grudge) {
                   const auto found = theirs.against.find(other.resolve(one.ref(grudge.first)));
                   return found != theirs.against.end() && found->second == grudge.second;
               });
    }
    template <std::equality_comparable Plain>
    [[nodiscard]] bool same(const Plain& mine, const Plain& theirs) const {
        return mine == theirs;
    }

    template <typename... Components>
    [[nodiscard]] bool has_same(entt::entity mine, entt::entity theirs) const {
        const auto is_same = [&](const auto* left, const auto* right) {
            return left == nullptr || right == nullptr ? left == right : same(*left, *right);
        };
        return (is_same(one.registry().try_get<Components>(mine),
                        other.registry().try_get<Components>(theirs)) &&
                ...);
    }
};

} // namespace

entangle::Schema schema_of(Patch patch) {
    entangle::SchemaBuilder types;
    types.tick_rate(tick_rate);
    types.component<Place>(1, "Place")
        .interest_position("value", &Place::value,
                           precision(patch == Patch::behind ? 0.03F : 0.01F))
        .predicted()
        .interpolated();
    declare_vitals(types, patch);
    types.component<Name>(3, "Name").field("text", &Name::text,
                                           entangle::max_length(patch == Patch::ahead ? 64 : 32));
    types.structure<Item>("Item")
        .field("kind", &Item::kind)
        .field("count", &Item::count)
        .field("maker", &Item::maker);
    types.component<Pack>(4, "Pack").field("items", &Pack::items, max_size(40)).owner_only();
    types.saved<Errand>(6, "Errand")
        .field("goal", &Errand::goal)
        .field("heading", &Errand::heading);
    types.saved<Grudges>(7, "Grudges").field("against", &Grudges::against, max_size(16));
    auto walk = types.input<Walk>(1, "Walk")
                    .field("east", &Walk::east, range(-1, 1))
                    .field("north", &Walk::north, range(-1, 1));
    types.archetype(Kind::house, "House").updates<Place, Vitals>();
    types.archetype(Kind::chest, "Chest").updates<Place, Vitals, Pack>();
    types.archetype(Kind::player, "Player").updates<Place, Vitals, Name, Pack>();
    auto villager =
        types.archetype(Kind::villager, "Villager").updates<Place, Vitals, Name, Pack>();
    if (patch != Patch::behind) {
        types.component<Home>(5, "Home").field("house", &Home::house);
        villager.updates<Home>();
        walk.field("sneaks", &Walk::sneaks);
    }
    return must(types.build());
}

void move_players(entangle::Step& step) {
    for (auto [player, place, walk] : step.view<Place, const Walk>().each()) {
        place.value += glm::vec3{walk.east, 0, walk.north} * (walk.sneaks ? 2.F : 5.F) * step.dt();
    }
}

Town::Town()
    : server{registry,
             schema_of(Patch::current),
             network.server(),
             {.interest = {.axes = entangle::Axes::xz},
              .limits = {.max_clients = 2000, .max_pending_joins = 2000},
              .allows_schema = [](std::uint64_t /*hash*/) { return true; }}} {}

glm::vec3 Town::anywhere() {
    return {random_.between(0, side_), 0, random_.between(0, side_)};
}

Pack Town::any_pack(std::span<const entt::entity> makers) {
    Pack pack{std::vector<Item>(1 + random_.below(12))};
    for (Item& item : pack.items) {
        item = {static_cast<std::uint16_t>(random_.below(500)),
                static_cast<std::uint8_t>(random_.below(20)),
                random_.chance(0.25) ? makers[random_.below(makers.size())] : entt::null};
    }
    return pack;
}

void Town::fill(std::size_t entities) {
    // One entity on 40 square metres.
    side_ = std::sqrt(40.F * static_cast<float>(entities));
    std::vector<entt::entity> all;
    const auto any = [&] { return all[random_.below(all.size())]; };
    for (std::size_t number = 0; number < entities; ++number) {
        const Place place{anywhere()};
        const Vitals vitals{static_cast<std::uint16_t>(random_.below(100))};
        if (number % 10 < 5) {
            all.push_back(must(server.spawn_now(Kind::house, place, vitals)));
        } else if (number % 10 < 8) {
            all.push_back(must(server.spawn_now(Kind::chest, place, vitals, any_pack(all))));
        } else {
            const Errand errand{any(), {random_.between(-2, 2), 0, random_.between(-2, 2)}};
            all.push_back(
                must(server.spawn_now(Kind::villager, place, vitals, any_pack(all), Home{any()},
                                      errand, Name{fmt::format("Villager number {}", number)})));
        }
        if (number % 20 == 19) {
            registry.emplace<Grudges>(all.back(), Grudges{{{any(), 1}, {any(), 2}, {any(), 3}}});
        }
    }
}

entt::entity Town::add_player(entangle::ClientId client) {
    return must(server.spawn_now(Kind::player, Place{anywhere()}, entangle::Owner{client},
                                 entangle::Viewpoint{client, 60}));
}

void Town::tick() {
    now += tick_length;
    server.update(now, [&](entangle::Step& step) {
        move_players(step);
        for (auto [villager, errand, place] : registry.view<const Errand, Place>().each()) {
            place.value += errand.heading * step.dt();
        }
        // Each second, one pack in a hundred changes.
        auto& packs = registry.storage<Pack>();
        for (std::size_t left = packs.size() / 100 / tick_rate + 1; left > 0; --left) {
            const entt::entity holder = packs.data()[random_.below(packs.size())];
            for (Item& item : packs.get(holder).items) {
                item.count = static_cast<std::uint8_t>(random_.below(20));
            }
            registry.get<Vitals>(holder).health = static_cast<std::uint16_t>(random_.below(100));
        }
    });
}

std::size_t Town::count_differences(const Town& other) const {
    const Comparer comparer{server, other.server};
    std::size_t differing = 0;
    for (const auto [entity, identity] : registry.view<const entangle::Identity>().each()) {
        const entt::entity copy = other.server.resolve(identity.ref);
        const bool is_same =
            copy != entt::null &&
            other.registry.get<entangle::Identity>(copy).archetype == identity.archetype &&
            comparer.has_same<Place, Vitals, Name, Pack, Home, Errand, Grudges>(entity, copy);
        differing += is_same ? 0 : 1;
    }
    return differing;
}

} // namespace bench::town
