#include "survival/island_check.hpp"

#include <fmt/format.h>

namespace bench::survival {
namespace {

/// How far two walkers can part in the second that news may take.
constexpr float max_drift = 12;

bool same_slots(const Bag& one, const Bag& other) {
    const auto fields = [](const costs::Slot& slot) {
        return std::tuple{slot.item, slot.count, slot.wear};
    };
    return std::ranges::equal(one.slots, other.slots, {}, fields, fields);
}

} // namespace

void IslandCheck::expect(bool holds, std::size_t index, std::string_view otherwise) {
    ++tally_.values_checked;
    if (!holds && tally_.mismatches++ == 0) {
        tally_.first_mismatch =
            fmt::format("thing {} of kind {} {}", index,
                        fmt::underlying(island_.things()[index].kind), otherwise);
    }
}

void IslandCheck::check_thing(std::size_t index, const entangle::Client& client,
                              entt::entity copy) {
    const entt::const_handle held{client.registry(), copy};
    const entangle::Tick confirmed = client.confirmed_tick(copy).value_or(entangle::Tick{});
    const entangle::Tick recent = std::max(confirmed, client.server_tick() - scene_rate);
    const glm::vec3* position = island_.position_at(index, confirmed);
    expect(position != nullptr &&
               glm::distance(*position, held.get<Position>().value) < position_step,
           index, "is in the wrong place");
    switch (island_.things()[index].kind) {
    case Kind::building:
        expect(held.get<Name>().text == Island::name_of(index), index, "has the wrong name");
        break;
    case Kind::chest:
        expect(same_slots(held.get<Bag>(), island_.bag_at(index, recent)), index,
               "has the wrong slots");
        break;
    case Kind::chunk:
        island_.voxels_at(index, recent, *voxels_);
        expect(held.get<Voxels>().cells == voxels_->cells, index, "has the wrong voxels");
        break;
    case Kind::tree:
        break;
    default:
        expect(confirmed == recent, index, "has gone a second without an update");
    }
}

void IslandCheck::check_world(std::size_t player, const entangle::Client& client) {
    const std::span<const Thing> things = island_.things();
    for (std::size_t index = 0; index < things.size(); ++index) {
        const float distance = glm::distance(things[index].position, things[player].position);
        const entt::entity copy = client.resolve(things[index].ref);
        if (copy == entt::null) {
            expect(distance > things[index].range - max_drift, index, "is missing");
        } else {
            expect(distance < 1.1F * things[index].range + max_drift, index, "is out of range");
            check_thing(index, client, copy);
        }
    }
}

void IslandCheck::check_frame(std::size_t player, const entangle::Client& client) {
    const std::span<const Thing> things = island_.things();
    for (std::size_t index = player_count; things[index].kind == Kind::animal; ++index) {
        const entt::entity copy = client.resolve(things[index].ref);
        if (copy == entt::null || client.shown<Position>(copy) == nullptr) {
            continue;
        }
        const float distance = glm::distance(things[index].position, things[player].position);
        const entangle::Tick confirmed = client.confirmed_tick(copy).value_or(entangle::Tick{});
        starved_.at(distance <= 100   ? 0
                    : distance <= 300 ? 1
                                      : 2)
            .add(client.view_tick_of(copy) > static_cast<double>(confirmed));
        if (distance <= 100) {
            current_.add(confirmed == client.server_tick());
        }
    }
}

void IslandCheck::add_to(Report& report) const {
    report.add("near_animals_current", current_.value());
    for (std::size_t band = 0;
         const char* name : {"starved_near", "starved_middle", "starved_far"}) {
        report.add(name, starved_.at(band++).value());
    }
    report.add(tally_);
}

} // namespace bench::survival
