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
#include <thread>

namespace bench {

namespace {

/// The server paces handshakes, so the last of many that knock at once waits a while.
constexpr Duration join_patience = 60s;

/// A second process that runs clients for as long as this object, or this process, lives.
class ClientProcess {
public:
    ClientProcess(const Scene& scene, const entangle::UdpServer& server) {
        const pid_t parent = getpid();
        child_ = fork();
        if (child_ < 0) {
            throw std::system_error{errno, std::generic_category(), "fork"};
        }
        if (child_ == 0) {
            try {
                drive(scene, server, parent);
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
    static void drive(const Scene& scene, const entangle::UdpServer& server, pid_t parent) {
        rlimit files{};
        getrlimit(RLIMIT_NOFILE, &files);
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);

        const entangle::Schema schema = scene.schema();
        std::vector<std::unique_ptr<entangle::UdpClient>> sockets;
        std::vector<entangle::testing::LoadClient> clients;
        for (std::size_t index = 0; index < scene.clients; ++index) {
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
        meter.measure([&] { server.update(real_time()); });
        for (const entangle::Event& event : server.events()) {
            if (event.kind == entangle::Event::Kind::joined) {
                crowd.add_viewpoint(joined++, event.client);
            } else if (event.kind == entangle::Event::Kind::interrupted ||
                       event.kind == entangle::Event::Kind::disconnected) {
                throw std::runtime_error{"the server lost a client: " + event.error().message};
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
};

} // namespace

Report run_sockets(const RealTimeOptions& options) {
    Scene scene = crowd_scene;
    scene.clients = options.clients;
    const auto socket = must(entangle::UdpServer::listen({}));
    LiveServer live{scene, *socket};
    ClientProcess clients{scene, *socket};
    const auto play = [&](Meter& meter, const auto& done) {
        while (!done()) {
            clients.require_running();
            live.tick(meter);
        }
    };

    Meter joining;
    const Time join_start = real_time();
    play(joining, [&] { return live.joined == scene.clients; });
    const Duration join_time = real_time() - join_start;
    // The last to join are still being sent their worlds.
    const std::size_t warm = joining.calls() + warm_up_ticks;
    play(joining, [&] { return joining.calls() == warm; });

    Meter steady;
    live.short_sends = 0;
    const entangle::UdpStatistics before = socket->statistics();
    const Time start = real_time();
    play(steady, [&] { return in_seconds(real_time() - start) >= options.seconds; });
    const double sends_per_second = ratio(steady.calls(), in_seconds(real_time() - start));
    const entangle::UdpStatistics after = socket->statistics();
    const std::size_t client_ticks = scene.clients * steady.calls();

    Report report;
    report.add("clients", scene.clients);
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
    return report;
}

} // namespace bench
