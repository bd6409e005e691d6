#pragma once

#include "meter.hpp"
#include "scene/crowd.hpp"
#include "scene/exchange.hpp"

#include <entangle/testing.hpp>

#include <deque>

namespace bench {

/// Runs a scene's server and clients in virtual time. Unless it draws a link, client `i`
/// acknowledges `1 + i % 6` ticks late.
class SceneRunner {
public:
    /// This many clients decode what they get. The rest only acknowledge.
    static constexpr std::size_t max_full_clients = 2 * Exchange::max_ack_lag;

    struct FullClient {
        FullClient(const entangle::Schema& schema, entangle::Transport& end)
            : client{registry, schema, end} {}

        entt::registry registry;
        entangle::Client client;
    };

    /// Returns once all clients have joined. Nothing has moved by then.
    SceneRunner(const Scene& scene, entangle::Executor* executor);

    /// Updates the server and then the clients. Each side is timed if it is given a meter.
    void tick(Meter* server_meter = nullptr, Meter* client_meter = nullptr);

    /// The time of the next tick.
    [[nodiscard]] Time now() const { return now_; }
    [[nodiscard]] Crowd& crowd() { return crowd_; }
    [[nodiscard]] Exchange& exchange() { return exchange_; }
    [[nodiscard]] entangle::Server& server() { return server_; }
    [[nodiscard]] const entangle::Server& server() const { return server_; }
    [[nodiscard]] std::deque<FullClient>& full_clients() { return full_clients_; }

private:
    void join(std::size_t clients);
    void add_client();
    void update_clients(Time now);
    [[nodiscard]] entangle::ClientId id_of(std::size_t index) const;

    entangle::Schema schema_;
    /// Draws the links, if the scene has any.
    std::optional<Random> links_;
    Exchange exchange_;
    entt::registry registry_;
    entangle::Server server_;
    Crowd crowd_;
    std::vector<std::unique_ptr<entangle::Transport>> ends_;
    std::deque<FullClient> full_clients_;
    std::vector<entangle::testing::LoadClient> load_clients_;
    Time now_{};
};

} // namespace bench
