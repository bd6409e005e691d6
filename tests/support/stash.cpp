#include "support/stash.hpp"

namespace entangle::test {
namespace {

constexpr std::size_t max_elements = 5000;

template <typename Builder>
Builder with_stash_fields(Builder builder) {
    return builder.field("wares", &Stash::wares, max_size(max_elements))
        .field("quests", &Stash::quests, max_size(max_elements))
        .field("scores", &Stash::scores, max_size(max_elements), max_length(16))
        .field("by_serial", &Stash::by_serial, max_size(max_elements))
        .field("grudges", &Stash::grudges, max_size(max_elements))
        .field("explored", &Stash::explored, max_size(max_elements))
        .field("friends", &Stash::friends, max_size(max_elements))
        .field("order", &Stash::order);
}

template <typename Element>
void rummage_in(std::vector<Element>& elements, const Element& fresh, std::mt19937& random) {
    const auto any = [&] {
        return elements.begin() + static_cast<std::ptrdiff_t>(random() % elements.size());
    };
    switch (elements.empty() ? 0 : random() % 6) {
    case 0:
        elements.push_back(fresh);
        break;
    case 1:
        elements.insert(any(), 1 + random() % 3, fresh);
        break;
    case 2:
        elements.erase(any());
        break;
    case 3:
        std::ranges::rotate(elements, any());
        break;
    default:
        *any() = fresh;
    }
}

template <typename Container>
void rummage_in(Container& entries, const typename Container::value_type& fresh,
                std::mt19937& random) {
    if (!entries.empty() && random() % 3 == 0) {
        entries.erase(
            std::next(entries.begin(), static_cast<std::ptrdiff_t>(random() % entries.size())));
    } else {
        entries.insert(fresh);
    }
}

} // namespace

void describe_stash(SchemaBuilder& types) {
    types.structure<Ware>("Ware")
        .field("kind", &Ware::kind)
        .field("count", &Ware::count)
        .field("wear", &Ware::wear);
    types.structure<Tile>("Tile").field("x", &Tile::x).field("y", &Tile::y);
    types.structure<Quest>("Quest")
        .field("title", &Quest::title, max_length(64))
        .field("steps", &Quest::steps, max_size(100))
        .field("giver", &Quest::giver);
    with_stash_fields(types.component<Stash>(110, "Stash"));
    with_stash_fields(types.message<Stash>(110, "Stash"));
    types.component<Terrain>(111, "Terrain").field("cells", &Terrain::cells);
    types.archetype(depot, "Depot").updates<Stash>().may_have<Terrain>();
}

Schema stash_schema() {
    return game_schema(describe_stash);
}

Stash stash_sample(int number, entt::entity named) {
    const auto small = static_cast<std::uint8_t>(number);
    const Quest quest{"quest " + std::to_string(number), {1, small}, named};
    const std::array<decltype(Stash::order), 4> orders{std::monostate{}, Tile{small, -1}, quest,
                                                       named};
    return {.wares = {{1, small, 3}},
            .quests = {quest},
            .scores = {{"b", number}, {"a", -1}},
            .by_serial = {{70'000, {4, 5, small}}, {small, {}}},
            .grudges = {{named, small}},
            .explored = {{-2, small}, {1, 0}},
            .friends =
                number % 2 == 1 ? std::unordered_set{named} : std::unordered_set<entt::entity>{},
            .order = orders.at(small % orders.size())};
}

Ware random_ware(std::mt19937& random) {
    return {static_cast<std::uint16_t>(random()), static_cast<std::uint8_t>(random()),
            static_cast<std::uint8_t>(random())};
}

void rummage(Stash& stash, std::span<const entt::entity> entities, std::mt19937& random) {
    const auto small = static_cast<std::uint8_t>(random() % 40);
    const entt::entity named = entities[random() % entities.size()];
    const Quest quest{noise(small % 5, small), std::vector<std::uint8_t>(small % 7, small), named};
    switch (random() % 9) {
    case 0:
        return rummage_in(stash.wares, small < 20 ? Ware{} : random_ware(random), random);
    case 1:
        return rummage_in(stash.quests, quest, random);
    case 2:
        return rummage_in(stash.scores, {noise(small % 4, small), small}, random);
    case 3:
        stash.by_serial[small] = random_ware(random);
        return rummage_in(stash.by_serial, {small * 1000U, {}}, random);
    case 4:
        return rummage_in(stash.grudges, {named, small}, random);
    case 5:
        return rummage_in(stash.explored, {static_cast<std::int16_t>(small % 5 - 2), small},
                          random);
    case 6:
        return rummage_in(stash.friends, named, random);
    case 7:
        stash.order = stash_sample(small, named).order;
        return;
    default:
        if (!stash.quests.empty()) {
            std::vector<std::uint8_t>& steps = stash.quests[small % stash.quests.size()].steps;
            steps.resize(std::min<std::size_t>(steps.size(), 90));
            rummage_in(steps, small, random);
        }
    }
}

} // namespace entangle::test
