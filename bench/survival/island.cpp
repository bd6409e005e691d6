#include "survival/island.hpp"

#include <fmt/format.h>

#include <numbers>
#include <ranges>

namespace bench::survival {
namespace {

constexpr double island_side = 2000;
constexpr float player_radius = 500;

} // namespace

entangle::Schema island_schema() {
    entangle::SchemaBuilder types;
    types.tick_rate(scene_rate);
    types.component<Position>(1, "Position")
        .interest_position("value", &Position::value, entangle::precision(position_step))
        .interpolated();
    types.component<Yaw>(2, "Yaw")
        .field("radians", &Yaw::radians, entangle::angle(yaw_bits))
        .interpolated();
    types.component<Name>(3, "Name").field("text", &Name::text, entangle::max_length(64));
    types.structure<costs::Slot>("Slot")
        .field("item", &costs::Slot::item)
        .field("count", &costs::Slot::count)
        .field("wear", &costs::Slot::wear);
    types.component<Bag>(4, "Bag").field("slots", &Bag::slots, entangle::max_size(200));
    types.component<Voxels>(5, "Voxels").field("cells", &Voxels::cells);
    types.archetype(Kind::player, "Player").updates<Position, Yaw>();
    types.archetype(Kind::animal, "Animal")
        .updates<Position, Yaw>()
        .send_interval(3, 100)
        .send_interval(10, 300);
    types.archetype(Kind::tree, "Tree").updates<Position>();
    types.archetype(Kind::building, "Building").updates<Position, Name>();
    types.archetype(Kind::chest, "Chest").updates<Position, Bag>();
    types.archetype(Kind::chunk, "Chunk").updates<Position, Voxels>();
    return must(types.build());
}

std::string Island::name_of(std::size_t index) {
    return fmt::format("The old mill, number {}", index);
}

void Island::add(Kind kind, std::size_t count, float range, const auto& finish) {
    spans_[kind] = {things_.size(), count};
    for (; count > 0; --count) {
        // Each chest stands in its building.
        const glm::vec3 position = kind == Kind::chest
                                       ? things_[things_.size() - spans_[kind].second].position
                                       : costs::scatter(random_, island_side);
        const entt::handle entity{server_.registry(),
                                  must(server_.spawn_now(kind, Position{position}))};
        if (kind != Kind::player) {
            entity.emplace<entangle::VisibleRange>(range);
        }
        finish(entity);
        things_.push_back({kind, server_.ref(entity), entity, range, position});
    }
}

Island::Island(entangle::Server& server) : server_{server} {
    const auto set_walking = [&](entt::handle /*entity*/) {
        walkers_.push_back(
            {random_.between(-std::numbers::pi, std::numbers::pi), random_.between(1, 6)});
    };
    add(Kind::player, player_count, player_radius, set_walking);
    add(Kind::animal, 500, 500, set_walking);
    add(Kind::tree, 18'000, 200, [](entt::handle /*entity*/) {});
    add(Kind::building, 2000, 2000,
        [&](entt::handle entity) { entity.get<Name>().text = name_of(things_.size()); });
    add(Kind::chest, 2000, 50,
        [&](entt::handle entity) { entity.get<Bag>() = costs::random_bag(random_, 200); });
    add(Kind::chunk, 200, 200,
        [&](entt::handle entity) { costs::fill_with_ground(entity.get<Voxels>(), random_); });
}

void Island::add_viewpoint(std::size_t player, entangle::ClientId client) {
    server_.registry().emplace<entangle::Viewpoint>(things_[player].entity, client, player_radius);
}

void Island::walk(std::size_t index) {
    Walker& walker = walkers_[index];
    glm::vec3& position = things_[index].position;
    walker.turn = random_.chance(1.0 / 30) ? random_.between(-1.5, 1.5) : walker.turn;
    walker.heading += walker.turn / scene_rate;
    if (std::max(std::abs(position.x), std::abs(position.y)) > island_side / 2) {
        walker.heading = std::atan2(-position.y, -position.x);
    }
    walker.heading = std::remainder(walker.heading, 2 * std::numbers::pi);
    position += glm::vec3{glm::dvec3{std::cos(walker.heading), std::sin(walker.heading), 0} *
                          walker.speed / double{scene_rate}};
    const auto [written, yaw] = server_.registry().view<Position, Yaw>().get(things_[index].entity);
    written.value = position;
    yaw.radians = static_cast<float>(walker.heading);
}

std::size_t Island::nearest(Kind kind, glm::vec3 position) const {
    const auto [first, count] = spans_.at(kind);
    return std::ranges::min(std::views::iota(first, first + count), {}, [&](std::size_t index) {
        return glm::dot(things_[index].position - position, things_[index].position - position);
    });
}

void Island::advance() {
    tick_ = server_.tick() + 1;
    std::vector<glm::vec3>& trail = trail_[static_cast<std::size_t>(tick_) % trail_.size()];
    trail.clear();
    for (std::size_t index = 0; index < walkers_.size(); ++index) {
        walk(index);
        trail.push_back(things_[index].position);
    }
    for (const Thing& player : std::span{things_}.first(player_count)) {
        if (random_.chance(2.0 / scene_rate)) {
            const std::size_t chest = nearest(Kind::chest, player.position);
            const std::size_t element = random_.below(200);
            costs::Slot& slot =
                server_.registry().view<Bag>()[things_[chest].entity].slots[element];
            undos_[chest].push_back(
                {tick_, element, std::exchange(slot, costs::random_slot(random_))});
        }
        if (random_.chance(4.0 / scene_rate)) {
            const std::size_t chunk = nearest(Kind::chunk, player.position);
            auto& cells = server_.registry().view<Voxels>()[things_[chunk].entity].cells;
            const std::size_t element = random_.below(cells.size());
            undos_[chunk].push_back({tick_, element, {}, cells[element]});
            cells[element] =
                static_cast<std::uint8_t>(cells[element] != 0 ? 0 : 1 + random_.below(20));
        }
    }
}

const glm::vec3* Island::position_at(std::size_t index, entangle::Tick tick) const {
    if (index >= walkers_.size()) {
        return &things_[index].position;
    }
    return tick <= tick_ && tick_ - tick < std::ssize(trail_)
               ? &trail_[static_cast<std::size_t>(tick) % trail_.size()].at(index)
               : nullptr;
}

Bag Island::bag_at(std::size_t index, entangle::Tick tick) const {
    Bag bag = server_.registry().get<Bag>(things_[index].entity);
    if (const auto found = undos_.find(index); found != undos_.end()) {
        for (auto undo = found->second.rbegin(); undo != found->second.rend() && undo->tick > tick;
             ++undo) {
            bag.slots[undo->element] = undo->slot;
        }
    }
    return bag;
}

void Island::voxels_at(std::size_t index, entangle::Tick tick, Voxels& voxels) const {
    voxels = server_.registry().get<Voxels>(things_[index].entity);
    if (const auto found = undos_.find(index); found != undos_.end()) {
        for (auto undo = found->second.rbegin(); undo != found->second.rend() && undo->tick > tick;
             ++undo) {
            voxels.cells[undo->element] = undo->voxel;
        }
    }
}

} // namespace bench::survival
