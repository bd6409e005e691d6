#include "benchmarks.hpp"
#include "scene/runner.hpp"
#include "survival/island_check.hpp"

namespace bench {
namespace {

/// A link with a round trip of up to 200 ms, a jitter of up to 10 ms and a loss of up to 2%.
entangle::LinkFaults internet_link(Random& random) {
    const auto draw = [&](double low_ms, double high_ms) {
        return std::chrono::round<Duration>(random.between(low_ms, high_ms) * 1.0ms);
    };
    const Duration one_way = draw(20, 200) / 2;
    const Duration jitter = draw(0, 10);
    const entangle::Faults faults{
        .delay = one_way + jitter, .jitter = jitter, .loss = random.between(0, 0.02)};
    return {faults, faults};
}

/// The island's server, and its players' clients on real links.
class SurvivalRunner {
public:
    SurvivalRunner() {
        Random random{1};
        for (std::size_t index = 0; index < survival::player_count; ++index) {
            entangle::Transport& link = links_.emplace_back(
                *ends_.emplace_back(exchange_.add_client(1)), internet_link(random), index + 1);
            if (index < SceneRunner::max_full_clients) {
                full_clients_.emplace_back(schema_, link);
            } else {
                load_clients_.emplace_back(schema_, link);
            }
        }
    }

    /// Clients update twice in it. They are checked if there is a meter.
    void tick(Meter* meter) {
        island_.advance();
        meter != nullptr ? meter->measure([&] { server_.update(now_); }) : server_.update(now_);
        exchange_.dispatch();
        for (const Time at : {now_, now_ + scene_tick / 2}) {
            for (std::size_t player = 0; SceneRunner::FullClient & full : full_clients_) {
                full.client.update(at);
                full.client.present(at);
                require_connected(full.client);
                if (meter != nullptr) {
                    check.check_frame(player++, full.client);
                }
            }
            for (entangle::testing::LoadClient& load : load_clients_) {
                load.update(at);
            }
        }
        if (const std::size_t player = ticks_++ % full_clients_.size(); meter != nullptr) {
            check.check_world(player, full_clients_[player].client);
        }
        exchange_.end_tick();
        now_ = server_.next_tick_time();
    }

    void join() {
        for (std::size_t joined = 0; joined < survival::player_count; tick(nullptr)) {
            if (now_ > Time{10s}) {
                throw std::runtime_error{"client " + std::to_string(joined) + " could not join"};
            }
            for (; joined < survival::player_count && id_of(joined) != entangle::ClientId::none;
                 ++joined) {
                island_.add_viewpoint(joined, id_of(joined));
            }
        }
    }

    [[nodiscard]] Exchange& exchange() { return exchange_; }
    [[nodiscard]] std::size_t entities() const { return island_.things().size(); }

private:
    [[nodiscard]] entangle::ClientId id_of(std::size_t index) const {
        return index < full_clients_.size() ? full_clients_[index].client.id()
                                            : load_clients_[index - full_clients_.size()].id();
    }

    entangle::Schema schema_ = survival::island_schema();
    Exchange exchange_{0};
    entt::registry registry_;
    entangle::Server server_{registry_, schema_, exchange_};
    survival::Island island_{server_};
    std::vector<std::unique_ptr<entangle::Transport>> ends_;
    std::deque<entangle::FaultyTransport> links_;
    std::deque<SceneRunner::FullClient> full_clients_;
    std::vector<entangle::testing::LoadClient> load_clients_;
    Time now_{};
    std::size_t ticks_ = 0;

public:
    survival::IslandCheck check{island_};
};

} // namespace

Report run_survival(std::size_t ticks) {
    SurvivalRunner runner;
    runner.join();
    // The world takes longer to arrive than a crowd does.
    for (std::size_t tick = 0; tick < 3 * warm_up_ticks; ++tick) {
        runner.tick(nullptr);
    }
    runner.exchange().reset_counts();
    Meter meter;
    while (meter.calls() < ticks) {
        runner.tick(&meter);
    }
    const double bytes = ratio(runner.exchange().bytes_sent(), ticks * survival::player_count);
    Report report;
    report.add("scene", "survival");
    report.add("clients", survival::player_count);
    report.add("entities", runner.entities());
    report.add(meter);
    report.add("bytes_per_client_tick", bytes);
    report.add("kbit_per_client_second", bytes * 8 * scene_rate / 1000);
    report.add("peak_rss_mib", peak_rss_mib());
    runner.check.add_to(report);
    return report;
}

} // namespace bench
