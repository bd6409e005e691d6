#include "benchmarks.hpp"
#include "meter.hpp"
#include "town/town.hpp"

#include <glm/geometric.hpp>

#include <deque>

namespace bench {

namespace {

/// A town whose players predict, on links with delay and loss.
class PlayedTown {
public:
    static constexpr std::size_t clients = 90;

    /// If `is_mixed`, a third of the clients are a patch behind, and a third a patch ahead.
    explicit PlayedTown(bool is_mixed) {
        town_.fill(20'000);
        const std::array schemas{town::schema_of(town::Patch::current),
                                 town::schema_of(town::Patch::behind),
                                 town::schema_of(town::Patch::ahead)};
        for (std::size_t number = 0; number < clients; ++number) {
            players_.emplace_back(schemas.at(is_mixed ? number % 3 : 0), town_.network.client(),
                                  number);
        }
        for (int tick = 0; tick < 120; ++tick) {
            play_clients();
            town_.tick();
        }
        // Both towns give each player the same place, whenever it has joined.
        for (const Player& player : players_) {
            town_.add_player(player.client.id());
        }
        for (int tick = 0; tick < 120; ++tick) {
            play_clients();
            town_.tick();
        }
        bytes_before_ = town_.server.statistics().bytes_sent;
        rollbacks_before_ = all_rollbacks();
    }

    void tick_clients() {
        on_clients.measure([&] { play_clients(); });
    }
    void tick_server() {
        on_server.measure([&] { town_.tick(); });
    }

    [[nodiscard]] std::uint64_t bytes() const {
        return town_.server.statistics().bytes_sent - bytes_before_;
    }
    [[nodiscard]] std::uint64_t rollbacks() const { return all_rollbacks() - rollbacks_before_; }

    /// How many clients lack their player, or have it further from the server's than a trip
    /// explains.
    [[nodiscard]] std::size_t count_astray() const {
        return static_cast<std::size_t>(std::ranges::count_if(players_, [&](const Player& player) {
            const entt::entity own = player.client.find_own<town::Place>();
            const entt::entity real = town_.server.resolve(player.client.ref(own));
            return real == entt::null ||
                   glm::distance(player.registry.get<town::Place>(own).value,
                                 town_.registry.get<town::Place>(real).value) > 2;
        }));
    }

    Meter on_server;
    Meter on_clients;

private:
    struct Player {
        Player(const entangle::Schema& schema, std::unique_ptr<entangle::Transport> given,
               std::size_t seed)
            : end{std::move(given)},
              link{*end, entangle::LinkFaults::symmetric(100ms, 0.02), seed},
              client{registry, schema, link, {.on_warning = {}}} {}

        std::unique_ptr<entangle::Transport> end;
        entangle::FaultyTransport link;
        entt::registry registry;
        entangle::Client client;
        town::Walk walk;
    };

    void play_clients() {
        for (Player& player : players_) {
            if (random_.chance(0.05)) {
                player.walk = {static_cast<std::int8_t>(static_cast<int>(random_.below(3)) - 1),
                               static_cast<std::int8_t>(static_cast<int>(random_.below(3)) - 1)};
            }
            if (const entt::entity own = player.client.find_own<town::Place>(); own != entt::null) {
                must(player.client.set_input(own, player.walk));
            }
            player.client.update(town_.now, town::move_players);
            player.client.present(town_.now);
            require_connected(player.client);
        }
    }

    [[nodiscard]] std::uint64_t all_rollbacks() const {
        std::uint64_t sum = 0;
        for (const Player& player : players_) {
            sum += player.client.statistics().prediction.rollbacks;
        }
        return sum;
    }

    town::Town town_;
    std::deque<Player> players_;
    Random random_{2};
    std::uint64_t bytes_before_ = 0;
    std::uint64_t rollbacks_before_ = 0;
};

} // namespace

Report run_patches(std::size_t ticks) {
    PlayedTown same{false};
    PlayedTown mixed{true};
    // Each server runs after the same clients, and as often first, so both find the same caches.
    for (std::array towns{&same, &mixed}; ticks > 0; --ticks) {
        std::ranges::for_each(towns, &PlayedTown::tick_clients);
        std::ranges::for_each(towns, &PlayedTown::tick_server);
        std::swap(towns[0], towns[1]);
    }
    const double rise =
        ratio(mixed.on_server.mean_thread_cpu_ms(), same.on_server.mean_thread_cpu_ms());
    Report report;
    report.add("server_ms", same.on_server.mean_thread_cpu_ms());
    report.add("mixed_server_ms", mixed.on_server.mean_thread_cpu_ms());
    report.add("server_ratio", rise);
    report.add("bytes_ratio", ratio(mixed.bytes(), same.bytes()));
    // Two thirds of the mixed clients adapt.
    report.add("adapting_client_ratio", 1.5 * ratio(mixed.on_clients.mean_thread_cpu_ms(),
                                                    same.on_clients.mean_thread_cpu_ms()) -
                                            0.5);
    report.add("rollbacks", same.rollbacks());
    report.add("mixed_rollbacks", mixed.rollbacks());
    if (same.count_astray() + mixed.count_astray() > 0) {
        report.failures.emplace_back("a client does not predict its player");
    }
    if (rise > 1.05) {
        report.failures.emplace_back("clients of other patches cost the server over 5% more");
    }
    return report;
}

} // namespace bench
