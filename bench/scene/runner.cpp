#include "scene/runner.hpp"

namespace bench {

namespace {

template <typename Work>
void run_metered(Meter* meter, const Work& work) {
    if (meter) {
        meter->measure(work);
    } else {
        work();
    }
}

entangle::ServerSettings settings_for(const Scene& scene, entangle::Executor* executor) {
    entangle::ServerSettings settings{
        .budget = scene.budget, .limits = {.max_clients = scene.clients}, .executor = executor};
    if (scene.has_predicate) {
        settings.interest.predicate = [](entangle::ClientId, entt::const_handle) { return true; };
    }
    return settings;
}

} // namespace

SceneRunner::SceneRunner(const Scene& scene, entangle::Executor* executor)
    : schema_{scene.schema()},
      links_{scene.has_links ? std::optional{Random{0x1000'0000U + scene.seed}} : std::nullopt},
      exchange_{scene.loss, scene.seed},
      server_{registry_, schema_, exchange_, settings_for(scene, executor)},
      crowd_{scene, server_} {
    join(scene.clients);
}

void SceneRunner::join(std::size_t clients) {
    // Few enough that those under way stay within the default limit on pending joins.
    constexpr std::size_t joins_per_tick = 100;
    const Time deadline{10s + scene_tick * static_cast<std::int64_t>(clients / joins_per_tick)};
    for (std::size_t joined = 0; joined < clients;) {
        if (now_ > deadline) {
            throw std::runtime_error{"client " + std::to_string(joined) + " could not join"};
        }
        for (std::size_t added = 0; added < joins_per_tick && ends_.size() < clients; ++added) {
            add_client();
        }
        tick();
        for (; joined < ends_.size() && id_of(joined) != entangle::ClientId::none; ++joined) {
            crowd_.add_viewpoint(joined, id_of(joined));
        }
    }
}

void SceneRunner::add_client() {
    entangle::Transport& end = *ends_.emplace_back(
        links_ ? exchange_.add_client(Link::draw(*links_))
               : exchange_.add_client(1 + ends_.size() % Exchange::max_ack_lag));
    if (full_clients_.size() < max_full_clients) {
        full_clients_.emplace_back(schema_, end);
    } else {
        load_clients_.emplace_back(schema_, end);
    }
}

entangle::ClientId SceneRunner::id_of(std::size_t index) const {
    return index < max_full_clients ? full_clients_[index].client.id()
                                    : load_clients_[index - max_full_clients].id();
}

void SceneRunner::tick(Meter* server_meter, Meter* client_meter) {
    run_metered(server_meter, [&] { server_.update(now_); });
    exchange_.dispatch();
    run_metered(client_meter, [&] { update_clients(now_); });
    if (links_) {
        update_clients(now_ + scene_tick / 2);
    }
    exchange_.end_tick();
    now_ = server_.next_tick_time();
}

void SceneRunner::update_clients(Time now) {
    for (FullClient& full : full_clients_) {
        full.client.update(now);
        require_connected(full.client);
    }
    for (entangle::testing::LoadClient& load : load_clients_) {
        load.update(now);
    }
}

} // namespace bench
