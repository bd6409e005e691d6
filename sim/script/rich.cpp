// Edits collections, gives entities ranges of their own, and starts levels.

#include "script/operations.hpp"

namespace sim {
namespace {

/// Few entities have a hoard, so that each has several edits in flight.
constexpr std::size_t most_hoards = 3;

Item random_item(Fixture& fixture) {
    return {fixture.random.one_of<std::uint8_t>({0, 0, 1, 200}),
            fixture.random.chance(0.6) ? entt::null : pick_entity(fixture).entity()};
}

void edit_shelf(Fixture& fixture, std::vector<Item>& shelf) {
    Random& random = fixture.random;
    const auto place = shelf.begin() + random.between(0, std::ssize(shelf));
    if (place == shelf.end() || random.chance(0.3)) {
        shelf.insert(
            place, std::min(random.one_of<std::size_t>({1, 1, 1, 20}), most_hoarded - shelf.size()),
            random_item(fixture));
    } else if (random.chance(0.4)) {
        shelf.erase(place, random.chance(0.05) ? shelf.end() : place + 1);
    } else {
        *place = random_item(fixture);
    }
}

void edit_hoard(Fixture& fixture, Hoard& hoard) {
    Random& random = fixture.random;
    const auto key = random.between<std::int16_t>(-5, 5);
    const auto toggle_in = [&](auto& container, auto toggled, auto... value) {
        if (random.chance(0.6) && container.size() < most_hoarded) {
            container.erase(toggled);
            container.emplace(toggled, value...);
        } else if (!container.empty()) {
            container.erase(container.begin());
        }
    };
    switch (random.between(0, 8)) {
    case 0:
        random.among(hoard.tiles) = random.between<std::uint8_t>(0, 255);
        break;
    case 1:
        ++hoard.tiles[7];
        break;
    case 2:
        std::fill(hoard.tiles.begin() + random.between(0, std::ssize(hoard.tiles)),
                  hoard.tiles.end(), random.between<std::uint8_t>(0, 3));
        break;
    case 3:
        toggle_in(hoard.notes, key, random_text(random, 6));
        break;
    case 4:
        toggle_in(hoard.perks, key);
        break;
    case 5:
        if (const entt::handle foe = pick_entity(fixture)) {
            toggle_in(hoard.grudges, foe.entity(), key);
        }
        break;
    case 6:
        hoard.held =
            random.one_of<decltype(hoard.held)>({std::monostate{}, key, random_item(fixture)});
        break;
    default:
        edit_shelf(fixture, hoard.shelf);
    }
}

bool add_or_remove_hoard(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (!entity || entity.remove<Hoard>() != 0) {
        return static_cast<bool>(entity);
    }
    if (fixture.registry.storage<Hoard>().size() >= most_hoards) {
        return false;
    }
    Hoard hoard;
    for (int count = fixture.random.between(0, 30); count > 0; --count) {
        edit_hoard(fixture, hoard);
    }
    entity.emplace<Hoard>(std::move(hoard));
    return true;
}

/// A hoard names entities, so even on an entity that is tracked by signals it needs none.
bool write_hoard(Fixture& fixture) {
    const entt::sparse_set& holders = fixture.registry.storage<Hoard>();
    if (holders.empty()) {
        return add_or_remove_hoard(fixture);
    }
    Hoard& hoard = fixture.registry.get<Hoard>(fixture.random.among(holders));
    for (int count = fixture.random.one_of({1, 1, 1, 2, 5}); count > 0; --count) {
        edit_hoard(fixture, hoard);
    }
    return true;
}

bool change_range(Fixture& fixture) {
    const entt::handle entity = pick_entity(fixture);
    if (entity && (fixture.random.chance(0.5) || entity.remove<entangle::VisibleRange>() == 0)) {
        entity.get_or_emplace<entangle::VisibleRange>().distance = fixture.random.one_of(
            {0.F, 32.F, fixture.random.real(1, 20), fixture.random.real(20, 200)});
    }
    return static_cast<bool>(entity);
}

bool start_level(Fixture& fixture) {
    Participant* participant = pick_participant(fixture);
    if (participant == nullptr || !fixture.server.start_level(participant->player.client.id())) {
        return false;
    }
    participant->levels.note_start(fixture.coming_tick());
    return true;
}

} // namespace

std::vector<Operation> rich_operations() {
    return {{"add or remove hoard", 15, add_or_remove_hoard},
            {"write hoard", 200, write_hoard},
            {"change range", 30, change_range},
            {"start level", 3, start_level}};
}

} // namespace sim
