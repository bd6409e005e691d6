#pragma once

#include "loopback.hpp"
#include "meter.hpp"
#include "scene/check.hpp"
#include "scene/crowd.hpp"

#include <deque>

namespace bench {

/// The server paces handshakes, so the last of many that knock at once waits a while.
inline constexpr Duration join_patience = 60s;

/// The place of a client among the scene's. A new server hands out ids from 1.
inline std::size_t index_of(entangle::ClientId client) {
    return static_cast<std::size_t>(client) - 1;
}

/// What a player's hand does, which changes in most ticks.
Wheel wheel_of(entangle::ClientId client, Time now);

/// A scene's server in real time, and a few clients beside it that keep a world and are checked.
class LiveServer {
public:
    static constexpr std::size_t max_checked_clients = 4;

    /// With an executor, sends overlap the game.
    LiveServer(const Scene& scene, entangle::UdpServer& socket, entangle::Executor* executor,
               std::uint32_t clients_send_every);

    /// Returns when the next tick is due.
    void tick(Meter& meter);
    [[nodiscard]] std::size_t checked_clients() const { return checked_.size(); }

    entangle::Schema schema;
    /// For all clients.
    std::uint32_t client_ticks_per_send;
    entt::registry registry;
    entangle::Server server;
    Crowd crowd;
    std::size_t joined = 0;
    /// Sends in which congestion control left a client's changes out.
    std::size_t short_sends = 0;
    /// Clients that were interrupted or dropped.
    std::size_t losses = 0;
    std::string last_loss;
    Tally tally;
    LagCheck past;
    /// The end of each overlapping send, which runs on this thread if the executor has not begun
    /// it.
    Meter finishing;

private:
    struct CheckedClient {
        CheckedClient(const entangle::Schema& types, const entangle::UdpServer& socket,
                      std::uint32_t ticks_per_send)
            : end{dial(socket)},
              client{registry, types, *end, {.ticks_per_send = ticks_per_send}} {}

        std::unique_ptr<entangle::UdpClient> end;
        entt::registry registry;
        entangle::Client client;
    };

    void take_events();
    void update_checked_clients();

    bool has_players_;
    std::deque<CheckedClient> checked_;
    std::size_t turn_ = 0;
    /// How long the last tick's counting and checking took.
    Duration own_work_{};
};

} // namespace bench
