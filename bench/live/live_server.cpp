#include "live/live_server.hpp"

#include <cmath>
#include <thread>

namespace bench {

namespace {

void steer(entangle::Step& step) {
    step.view<const Wheel, Steering>().each(
        [](const Wheel& wheel, Steering& steering) { steering.turn = wheel.turn; });
}

} // namespace

Wheel wheel_of(entangle::ClientId client, Time now) {
    return {static_cast<float>(
        1.5 * std::sin(in_seconds(now.time_since_epoch()) + static_cast<double>(client)))};
}

LiveServer::LiveServer(const Scene& scene, entangle::UdpServer& socket,
                       entangle::Executor* executor, std::uint32_t clients_send_every)
    : schema{scene.schema()},
      client_ticks_per_send{clients_send_every},
      server{registry,
             schema,
             socket,
             {.limits = {.max_clients = scene.clients},
              .executor = executor,
              .overlap_sends = executor != nullptr}},
      crowd{scene, server},
      has_players_{scene.has_players} {
    while (checked_.size() < std::min(max_checked_clients, scene.clients)) {
        checked_.emplace_back(schema, socket, client_ticks_per_send);
    }
}

void LiveServer::tick(Meter& meter) {
    crowd.advance();
    const entangle::Tick before = server.tick();
    meter.measure([&] { server.update(real_time(), steer); });
    for (entangle::Tick tick = before + 1; tick <= server.tick(); tick += 1) {
        past.record(tick, crowd.truth());
    }
    // The crowd makes up for a late update's further ticks.
    for (std::int64_t behind = server.tick() - before; behind > 1; --behind) {
        crowd.advance();
    }
    take_events();
    std::this_thread::sleep_for(server.next_tick_time() - real_time() - own_work_);
    // The benchmark's own work comes last, so that it does not compete with the server's threads.
    const Time start = real_time();
    finishing.measure([&] { server.finish_send(); });
    for (const entangle::ClientId client : server.clients()) {
        short_sends += must(server.statistics(client)).waiting_entities > 0 ? 1U : 0U;
    }
    update_checked_clients();
    own_work_ = real_time() - start;
    std::this_thread::sleep_for(server.next_tick_time() - real_time());
}

void LiveServer::take_events() {
    for (const entangle::Event& event : server.events()) {
        if (event.kind == entangle::Event::Kind::joined) {
            crowd.add_viewpoint(index_of(event.client), event.client);
            ++joined;
        } else if (event.kind == entangle::Event::Kind::interrupted ||
                   (event.kind == entangle::Event::Kind::disconnected &&
                    event.error().cause != entangle::Cause::kicked)) {
            last_loss = event.error().message;
            ++losses;
        }
    }
}

/// A check takes a good part of a tick, so the clients take turns.
void LiveServer::update_checked_clients() {
    for (CheckedClient& checked : checked_) {
        entangle::Client& client = checked.client;
        if (const entt::entity player =
                has_players_ ? client.find_own<Steering>() : entt::entity{entt::null};
            player != entt::null) {
            must(client.set_input(player, wheel_of(client.id(), real_time())));
        }
        client.update(real_time(), steer);
        require_connected(client);
    }
    turn_ = (turn_ + 1) % checked_.size();
    if (const entangle::Client& client = checked_[turn_].client;
        client.id() != entangle::ClientId::none) {
        past.check(turn_, crowd.truth(), crowd.sight(index_of(client.id())), client, tally);
    }
}

} // namespace bench
