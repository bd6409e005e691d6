#include "oracle/play/event_check.hpp"

#include "oracle/visibility.hpp"

namespace sim {

template <typename Component>
void EventCheck::follow() {
    constexpr std::size_t index = entt::type_list_index_v<Component, Watched>;
    const entangle::Client& client = context_.client;
    for (const entangle::Event& event : client.events()) {
        const bool added = event.kind == entangle::Event::Kind::component_added;
        if ((!added && event.kind != entangle::Event::Kind::component_removed) ||
            !event.is<Component>() || !announced_.contains(event.entity)) {
            continue;
        }
        context_.findings.count("component events checked");
        if (std::exchange(announced_[event.entity][index], added) == added) {
            context_.findings.add(promise::events, "client {} was told twice that {} {} a {}",
                                  number(client.id()), name(client.ref(event.entity)),
                                  added ? "got" : "lost", part_name(part_of<Component>));
        }
    }
    for (const auto& [entity, announced] : announced_) {
        const bool has = client.registry().all_of<Component>(entity);
        if (announced[index] != has && client.confirmed<Component>(entity).has_value() == has) {
            context_.findings.add(promise::events, "client {} was not told that {} {} a {}",
                                  number(client.id()), name(client.ref(entity)),
                                  has ? "got" : "lost", part_name(part_of<Component>));
        }
    }
}

void EventCheck::check_frame() {
    const entangle::Client& client = context_.client;
    const entt::registry& registry = client.registry();
    std::erase_if(announced_,
                  [&](const auto& entry) { return !client.confirmed_tick(entry.first); });
    follow<Position>();
    follow<Motion>();
    follow<Stats>();
    for (const entangle::Event& event : client.events()) {
        if (event.kind == entangle::Event::Kind::despawned && registry.valid(event.entity)) {
            check_last_state(event.entity);
        } else if ((event.kind == entangle::Event::Kind::spawned ||
                    event.kind == entangle::Event::Kind::spawn_confirmed) &&
                   client.confirmed_tick(event.entity)) {
            announced_[event.entity] = {client.confirmed<Position>(event.entity).has_value(),
                                        client.confirmed<Motion>(event.entity).has_value(),
                                        client.confirmed<Stats>(event.entity).has_value()};
        }
    }
}

/// Only a bullet's last state is sure to be in the history: the script may write to others between
/// their last tick and their end.
void EventCheck::check_last_state(entt::entity entity) {
    if (context_.plan.fog && !context_.plan.harness.server.interest.ask_about_ended) {
        return;
    }
    const entt::registry& registry = context_.client.registry();
    const ClientId client = context_.client.id();
    const NetRef ref = identity_of(registry, entity);
    const TickState* last = ref ? context_.history.last_with(ref) : nullptr;
    if (last == nullptr || last->find(ref)->archetype != Kind::bullet ||
        last->find(ref)->owner == client ||
        !context_.history.always_seen(client, ref, last->tick - context_.plan.ticks_per_send(),
                                      last->tick)) {
        return;
    }
    // The range is judged by where the viewpoints were at the last send.
    const entangle::ServerSettings& server = context_.plan.harness.server;
    const auto send = context_.history.at(context_.plan.last_send(last->tick));
    if (!send || (by_distance(send->spheres, server.interest, place_in(*last->find(ref)->state),
                              last->find(ref)->range)
                      .must &
                  send->bit(client)) == 0) {
        return;
    }
    context_.findings.count("last states checked");
    State shown;
    read_state(context_.client, entity, shown);
    const std::string wrong =
        number_mismatch((*last->find(ref)->state)[part_of<Position>], shown[part_of<Position>]);
    if (!wrong.empty() || !shown[part_of<Position>].present) {
        context_.findings.add(
            promise::last_state,
            "client {}: bullet {} was despawned short of its place at tick {}: {}", number(client),
            name(ref), number(last->tick), wrong);
    }
}

} // namespace sim
