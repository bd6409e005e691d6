#include "benchmarks.hpp"
#include "loopback.hpp"
#include "meter.hpp"
#include "scene/check.hpp"
#include "scene/crowd.hpp"

#include <entangle/link.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <deque>
#include <thread>

namespace bench {

namespace {

/// A server and real clients in real time, each on its own socket behind a bad link.
class Swarm {
public:
    explicit Swarm(std::size_t clients)
        : scene_{.clients = clients, .entities = 1000, .movers = 1000, .side = 400, .radius = 100} {
        for (std::size_t index = 0; index < clients; ++index) {
            members_.emplace_back(schema_, *socket_, index + 1);
        }
    }

    /// Plays until `done` holds or `limit` has passed.
    template <typename Done>
    void play(Duration limit, bool moving, const Done& done) {
        for (const Time end = real_time() + limit; real_time() < end && !done();) {
            if (const Time now = real_time(); !started_ || now >= server_.next_tick_time()) {
                serve(now, moving);
            }
            update_members();
            std::this_thread::sleep_for(4ms);
        }
    }

    [[nodiscard]] bool all_joined() const { return server_.clients().size() == members_.size(); }

    [[nodiscard]] Tally check() const {
        Tally tally;
        for (std::size_t index = 0; index < members_.size(); ++index) {
            check_view(crowd_.truth(), crowd_.sight(index), members_[index].client, tally);
        }
        return tally;
    }

    /// Describes the time since the last call.
    std::string status() {
        const entangle::ServerStatistics totals = server_.statistics();
        const auto bytes = totals.bytes_sent - std::exchange(bytes_reported_, totals.bytes_sent);
        const Time now = real_time();
        const double kilobits =
            ratio(8 * bytes, 1000 * in_seconds(now - std::exchange(last_report_, now)));
        double loss = 0;
        for (const entangle::ClientId client : server_.clients()) {
            loss += must(server_.statistics(client)).connection.loss;
        }
        return fmt::format(
            "{} clients  {} entities  {:5.1f} kbit/s each  {:4.1f}% loss  {:5.2f} ms a tick",
            totals.clients, totals.entities, ratio(kilobits, totals.clients),
            ratio(100 * loss, totals.clients), std::exchange(ticks_, {}).wall_ms());
    }

private:
    struct Member {
        Member(const entangle::Schema& schema, const entangle::UdpServer& server,
               std::uint64_t seed)
            : socket{dial(server)},
              link{*socket, entangle::LinkFaults::symmetric(100ms, 0.05), seed},
              client{registry, schema, link} {}

        std::unique_ptr<entangle::UdpClient> socket;
        entangle::FaultyTransport link;
        entt::registry registry;
        entangle::Client client;
    };

    void serve(Time now, bool moving) {
        started_ = true;
        if (moving) {
            crowd_.advance();
        }
        ticks_.measure([&] { server_.update(now); });
    }

    void update_members() {
        for (std::size_t index = 0; index < members_.size(); ++index) {
            entangle::Client& client = members_[index].client;
            client.update(real_time());
            require_connected(client);
            for (const entangle::Event& event : client.events()) {
                if (event.kind == entangle::Event::Kind::joined) {
                    crowd_.add_viewpoint(index, client.id());
                }
            }
        }
    }

    Scene scene_;
    entangle::Schema schema_ = scene_.schema();
    std::unique_ptr<entangle::UdpServer> socket_ = must(entangle::UdpServer::listen({}));
    entt::registry registry_;
    entangle::Server server_{registry_, schema_, *socket_};
    Crowd crowd_{scene_, server_};
    std::deque<Member> members_;
    bool started_ = false;
    Meter ticks_;
    std::uint64_t bytes_reported_ = 0;
    Time last_report_ = real_time();
};

} // namespace

Report run_swarm(const RealTimeOptions& options) {
    Swarm swarm{options.clients};
    swarm.play(15s, true, [&] { return swarm.all_joined(); });

    const bool on_terminal = isatty(STDOUT_FILENO) != 0;
    for (int left = options.seconds; left > 0; --left) {
        swarm.play(1s, true, [] { return false; });
        fmt::print("{}{}", swarm.status(), on_terminal && left > 1 ? '\r' : '\n');
        std::fflush(stdout);
    }

    swarm.play(5s, false, [&] { return swarm.check().mismatches == 0; });
    Report report;
    report.add("clients", options.clients);
    report.add(swarm.check());
    return report;
}

} // namespace bench
