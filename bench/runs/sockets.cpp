#include "benchmarks.hpp"
#include "loopback.hpp"
#include "meter.hpp"
#include "scene/crowd.hpp"

#include <entangle/testing.hpp>

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <thread>

namespace bench {

namespace {

/// The server paces handshakes, so the last of many that knock at once waits a while.
constexpr Duration join_patience = 60s;

/// A second process that runs clients for as long as this object, or this process, lives.
class ClientProcess {
public:
    ClientProcess(const Scene& scene, std::size_t count, const entangle::UdpServer& server) {
        const pid_t parent = getpid();
        child_ = fork();
        if (child_ < 0) {
            throw std::system_error{errno, std::generic_category(), "fork"};
        }
        if (child_ == 0) {
            try {
                drive(scene, count, server, parent);
            } catch (const std::exception& error) {
                fmt::print(stderr, "entangle-bench: the clients' process: {}\n", error.what());
            }
            _exit(EXIT_FAILURE);
        }
    }
    ClientProcess(const ClientProcess&) = delete;
    ClientProcess& operator=(const ClientProcess&) = delete;

    ~ClientProcess() {
        if (child_ > 0) {
            kill(child_, SIGTERM);
            waitpid(child_, nullptr, 0);
        }
    }

    void require_running() {
        if (waitpid(child_, nullptr, WNOHANG) != 0) {
            child_ = 0;
            throw std::runtime_error{"the clients' process has ended"};
        }
    }

private:
    static void drive(const Scene& scene, std::size_t count, const entangle::UdpServer& server,
                      pid_t parent) {
        rlimit files{};
        getrlimit(RLIMIT_NOFILE, &files);
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);

        const entangle::Schema schema = scene.schema();
        std::vector<std::unique_ptr<entangle::UdpClient>> sockets;
        std::vector<entangle::testing::LoadClient> clients;
        for (std::size_t index = 0; index < count; ++index) {
            sockets.push_back(dial(server, {.connect_timeout = join_patience}));
            clients.emplace_back(schema, *sockets.back(),
                                 entangle::ClientSettings{.connect_timeout = join_patience});
        }
        while (getppid() == parent) {
            const Time next = real_time() + scene_tick;
            for (entangle::testing::LoadClient& client : clients) {
                client.update(real_time());
                if (client.state() == entangle::ClientState::disconnected) {
                    throw std::runtime_error{"a client was disconnected"};
                }
            }
            std::this_thread::sleep_for(next - real_time());
        }
    }

    pid_t child_ = 0;
};

/// A scene's server in real time.
struct LiveServer {
    LiveServer(const Scene& scene, entangle::Transport& socket)
        : server{registry, scene.schema(), socket, {.limits = {.max_clients = scene.clients}}},
          crowd{scene, server} {}

    void tick(Meter& meter) {
        crowd.advance();
        const entangle::Tick before = server.tick();
        meter.measure([&] { server.update(real_time()); });
        // The crowd makes up for a late update's further ticks.
        for (std::int64_t behind = server.tick() - before; behind > 1; --behind) {
            crowd.advance();
        }
        for (const entangle::Event& event : server.events()) {
            if (event.kind == entangle::Event::Kind::joined) {
                crowd.add_viewpoint(joined++, event.client);
            } else if (event.kind == entangle::Event::Kind::interrupted ||
                       (event.kind == entangle::Event::Kind::disconnected &&
                        event.error().cause != entangle::Cause::kicked)) {
                last_loss = event.error().message;
                ++losses;
            }
        }
        for (const entangle::ClientId client : server.clients()) {
            short_sends += must(server.statistics(client)).waiting_entities > 0 ? 1U : 0U;
        }
        std::this_thread::sleep_for(server.next_tick_time() - real_time());
    }

    entt::registry registry;
    entangle::Server server;
    Crowd crowd;
    std::size_t joined = 0;
    /// Sends in which congestion control left a client's changes out.
    std::size_t short_sends = 0;
    /// Clients that were interrupted or dropped.
    std::size_t losses = 0;
    std::string last_loss;
};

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
void overload(const Scene& scene, const RealTimeOptions& options, const entangle::UdpServer& socket,
              LiveServer& live, ClientProcess& clients, Report& report) {
    const std::vector<entangle::ClientId> regulars{live.server.clients().begin(),
                                                   live.server.clients().end()};
    std::optional<ClientProcess> extras{std::in_place, scene, options.extra_clients, socket};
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
    if (scene.clients > scene.movers) {
        throw std::runtime_error{"there are more clients than movers for them to follow"};
    }
    const auto socket = must(entangle::UdpServer::listen({}));
    LiveServer live{scene, *socket};
    ClientProcess clients{scene, options.clients, *socket};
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
    const std::uint64_t skipped = live.server.statistics().sends_skipped;
    const entangle::UdpStatistics before = socket->statistics();
    const entangle::Tick first = live.server.tick();
    const Time start = real_time();
    play(steady, [&] { return in_seconds(real_time() - start) >= options.seconds; });
    const double turns = static_cast<double>(live.server.tick() - first) -
                         ratio(live.server.statistics().sends_skipped - skipped, options.clients);
    const double sends_per_second = ratio(turns, in_seconds(real_time() - start));
    const entangle::UdpStatistics after = socket->statistics();
    const std::size_t client_ticks = options.clients * steady.calls();

    Report report;
    report.add("clients", options.clients);
    report.add("join_seconds", in_seconds(join_time));
    report.add("worst_join_tick_ms", joining.wall_ms(1));
    report.add(steady);
    report.add("worst_tick_ms", steady.wall_ms(1));
    report.add("sends_per_second", sends_per_second);
    report.add("short_send_ratio", ratio(live.short_sends, client_ticks));
    report.add("udp_bytes_per_client_tick",
               ratio(after.bytes_sent - before.bytes_sent, client_ticks));
    report.add("datagrams_per_client_tick",
               ratio(after.datagrams_sent - before.datagrams_sent, client_ticks));
    report.add("peak_rss_mib", peak_rss_mib());
    if (sends_per_second < 0.99 * scene_rate) {
        report.failures.push_back(fmt::format("the server did not hold {} Hz", scene_rate));
    }
    if (ratio(live.short_sends, client_ticks) > 0.01) {
        report.failures.emplace_back("more than 1% of sends left changes out");
    }
    if (options.extra_clients > 0) {
        overload(scene, options, *socket, live, clients, report);
    }
    report.add("clients_lost", live.losses);
    if (live.losses > 0) {
        report.failures.push_back("the server lost a client: " + live.last_loss);
    }
    return report;
}

} // namespace bench
