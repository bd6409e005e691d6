#pragma once

#include "process.hpp"

#include <entangle/mesh.hpp>

#include <thread>

namespace coins {

/// Connects to what `start_nats_cluster` has started. It waits up to 30 s for their election.
inline entangle::Result<std::unique_ptr<entangle::Coordinator>>
connect_to(const std::deque<Nats>& cluster) {
    using namespace std::chrono_literals;
    const entangle::NatsSettings settings{
        .urls = {cluster[0].url(), cluster[1].url(), cluster[2].url()}, .replicas = 3};
    for (const auto deadline = std::chrono::steady_clock::now() + 30s;;
         std::this_thread::sleep_for(200ms)) {
        if (auto connection = entangle::Coordinator::connect(settings);
            connection || std::chrono::steady_clock::now() > deadline) {
            return connection;
        }
    }
}

} // namespace coins
