#include "benchmarks.hpp"
#include "live/client_process.hpp"

#include <entangle/tbb.hpp>

#include <fmt/format.h>

#include <map>

namespace bench {

namespace {

/// Every player's input must have reached the game. Only a wheel that is passing the middle is 0.
void report_steering(const LiveServer& live, Report& report) {
    const auto players = live.registry.view<const Steering>();
    const auto steered = std::ranges::count_if(
        players, [&](entt::entity player) { return players.get<Steering>(player).turn != 0; });
    report.add("players_steering", static_cast<std::uint64_t>(steered));
    if (ratio(steered + 1, live.joined) < 0.95) {
        report.failures.emplace_back("the input of more than 5% of the players did not arrive");
    }
}

/// Counts the sends that each client gets. One may take several datagrams.
class TurnCounter {
public:
    void note(const entangle::Server& server) {
        for (const entangle::ClientId client : server.clients()) {
            const std::uint64_t datagrams =
                must(server.statistics(client)).connection.datagrams_sent;
            Count& count = counts_.try_emplace(client, Count{datagrams}).first->second;
            count.turns += std::exchange(count.datagrams, datagrams) != datagrams ? 1U : 0U;
        }
    }

    [[nodiscard]] std::pair<std::size_t, std::size_t> least_and_most() const {
        std::size_t least = std::numeric_limits<std::size_t>::max();
        std::size_t most = 0;
        for (const auto& [client, count] : counts_) {
            least = std::min(least, count.turns);
            most = std::max(most, count.turns);
        }
        return {std::min(least, most), most};
    }

private:
    struct Count {
        std::uint64_t datagrams = 0;
        std::size_t turns = 0;
    };

    std::map<entangle::ClientId, Count> counts_;
};

/// Plays until no send has been left out for a second, and returns when the last one was.
Duration time_to_recover(LiveServer& live, ClientProcess& clients) {
    Meter meter;
    const Time start = real_time();
    Time last_skip = start;
    while (real_time() - last_skip < 1s && real_time() - start < 20s) {
        const std::uint64_t skipped = live.server.statistics().sends_skipped;
        clients.require_running();
        live.tick(meter);
        last_skip = live.server.statistics().sends_skipped > skipped ? real_time() : last_skip;
    }
    return last_skip - start;
}

/// Has the extra clients join, play and leave.
void overload(const Scene& scene, const RealTimeOptions& options, LiveServer& live,
              ClientProcess& clients, std::optional<ClientProcess>& extras, Report& report) {
    const std::vector<entangle::ClientId> regulars{live.server.clients().begin(),
                                                   live.server.clients().end()};
    extras->start();
    Meter meter;
    const auto tick = [&] {
        clients.require_running();
        extras->require_running();
        live.tick(meter);
    };
    while (live.joined < scene.clients) {
        tick();
    }
    for (const Time warm = real_time() + 3s; real_time() < warm;) {
        tick();
    }

    meter = {};
    TurnCounter turns;
    turns.note(live.server);
    const entangle::Tick first = live.server.tick();
    const Time start = real_time();
    while (in_seconds(real_time() - start) < options.seconds) {
        tick();
        turns.note(live.server);
    }
    const double seconds = in_seconds(real_time() - start);
    const double tick_rate = ratio(live.server.tick() - first, seconds);
    const auto [least, most] = turns.least_and_most();

    extras.reset();
    for (const entangle::ClientId client :
         std::vector(live.server.clients().begin(), live.server.clients().end())) {
        if (std::ranges::find(regulars, client) == regulars.end()) {
            must(live.server.kick(client, "the overload is over"));
        }
    }
    const Duration recovery = time_to_recover(live, clients);

    report.add("overload_clients", scene.clients);
    report.add("overload_ticks_per_second", tick_rate);
    report.add("overload_updates_per_second", ratio(meter.calls(), seconds));
    report.add("overload_least_sends_per_second", ratio(least, seconds));
    report.add("overload_most_sends_per_second", ratio(most, seconds));
    report.add("recovery_seconds", in_seconds(recovery));
    if (tick_rate < 0.99 * scene_rate) {
        report.failures.emplace_back("the overloaded server lost ticks");
    }
    if (ratio(least, most) < 0.9) {
        report.failures.emplace_back("the overloaded server sent unevenly");
    }
    if (recovery > 2s) {
        report.failures.emplace_back("the server took over two seconds to recover");
    }
}

} // namespace

Report run_sockets(const RealTimeOptions& options) {
    Scene scene = crowd_scene;
    scene.clients = options.clients + options.extra_clients;
    scene.has_players = options.input;
    if (scene.clients > scene.movers) {
        throw std::runtime_error{"there are more clients than movers for them to follow"};
    }
    const auto socket = must(entangle::UdpServer::listen({.threads = options.threads}));
    // One thread, which only encodes while the game's goes on.
    entangle::TbbExecutor encoder{{.threads = 1}};
    const bool overlaps = options.threads > 0 && !options.no_overlap;
    LiveServer live{scene, *socket, overlaps ? &encoder : nullptr, options.client_ticks_per_send};
    const std::size_t load_clients =
        options.clients - std::min(options.clients, live.checked_clients());
    ClientProcess clients{scene, live, load_clients, *socket};
    std::optional<ClientProcess> extras;
    if (options.extra_clients > 0) {
        extras.emplace(scene, live, scene.clients - load_clients - live.checked_clients(), *socket);
    }
    clients.start();
    const auto play = [&](Meter& meter, const auto& done) {
        while (!done()) {
            clients.require_running();
            live.tick(meter);
        }
    };

    Meter joining;
    const Time join_start = real_time();
    play(joining, [&] { return live.joined >= options.clients; });
    const Duration join_time = real_time() - join_start;
    // The last to join are still being sent their worlds.
    const std::size_t warm = joining.calls() + warm_up_ticks;
    play(joining, [&] { return joining.calls() == warm; });

    Meter steady;
    live.short_sends = 0;
    live.finishing = {};
    live.past.forget_waits();
    const std::uint64_t skipped = live.server.statistics().sends_skipped;
    live.server.finish_send();
    const entangle::UdpStatistics before = socket->statistics();
    const entangle::Tick first = live.server.tick();
    const Duration cpu_before = Meter::cpu_time() - Meter::thread_cpu_time();
    const Time start = real_time();
    play(steady, [&] { return in_seconds(real_time() - start) >= options.seconds; });
    const double other_threads_ms = ratio(
        in_milliseconds(Meter::cpu_time() - Meter::thread_cpu_time() - cpu_before), steady.calls());
    const double turns = static_cast<double>(live.server.tick() - first) -
                         ratio(live.server.statistics().sends_skipped - skipped, options.clients);
    const double sends_per_second = ratio(turns, in_seconds(real_time() - start));
    const entangle::UdpStatistics after = socket->statistics();
    const std::size_t client_ticks = options.clients * steady.calls();

    Report report;
    report.add("clients", options.clients);
    report.add("join_seconds", in_seconds(join_time));
    report.add("worst_join_tick_ms", joining.wall_ms(1));
    report.add("threads", options.threads);
    report.add("overlap", overlaps ? 1U : 0U);
    report.add("ticks", steady.calls());
    // Transport threads mostly work between the updates.
    const double game_thread_ms = steady.thread_cpu_ms() + live.finishing.mean_thread_cpu_ms();
    report.add("cpu_ms_per_tick", game_thread_ms + (options.threads > 0 ? other_threads_ms : 0));
    report.add("game_thread_ms_per_tick", game_thread_ms);
    report.add("wall_ms_per_tick", steady.wall_ms());
    report.add("p99_ms_per_tick", steady.wall_ms(0.99));
    report.add("allocations", steady.allocations());
    report.add("worst_tick_ms", steady.wall_ms(1));
    report.add("sends_per_second", sends_per_second);
    report.add("short_send_ratio", ratio(live.short_sends, client_ticks));
    report.add("udp_bytes_per_client_tick",
               ratio(after.bytes_sent - before.bytes_sent, client_ticks));
    report.add("datagrams_per_client_tick",
               ratio(after.datagrams_sent - before.datagrams_sent, client_ticks));
    report.add("datagrams_in_per_client_tick",
               ratio(after.datagrams_received - before.datagrams_received, client_ticks));
    report.add("peak_rss_mib", peak_rss_mib());
    if (sends_per_second < 0.99 * scene_rate) {
        report.failures.push_back(fmt::format("the server did not hold {} Hz", scene_rate));
    }
    if (ratio(live.short_sends, client_ticks) > 0.01) {
        report.failures.emplace_back("more than 1% of sends left changes out");
    }
    report.add("longest_wait_ms", 1000 * ratio(live.past.longest_wait(), scene_rate));
    if (live.past.longest_wait() >= scene_rate) {
        report.failures.emplace_back("a visible entity went a second without an update");
    }
    if (options.input) {
        report_steering(live, report);
    }
    report.add(live.tally);
    if (options.extra_clients > 0) {
        overload(scene, options, live, clients, extras, report);
    }
    report.add("clients_lost", live.losses);
    if (live.losses > 0) {
        report.failures.push_back("the server lost a client: " + live.last_loss);
    }
    return report;
}

} // namespace bench
