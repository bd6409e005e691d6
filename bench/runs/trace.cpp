#include "benchmarks.hpp"
#include "input/motion_trace.hpp"
#include "input/table.hpp"
#include "loopback.hpp"
#include "meter.hpp"
#include "scene/check.hpp"

#include <entangle/link.hpp>

#include <map>
#include <thread>

namespace bench {

namespace {

/// Makes a server's registry follow a trace.
class TracePlayer {
public:
    explicit TracePlayer(entangle::Server& server) : server_{server} {}

    void show(const std::vector<MotionSample>& samples) {
        const auto bodies = server_.registry().view<Position, Yaw>();
        auto absent = std::exchange(live_, {});
        truth_.refs.clear();
        truth_.states.clear();
        for (const auto& [id, position, yaw] : samples) {
            entangle::NetRef& ref = live_[id];
            if (const auto known = absent.extract(id)) {
                ref = known.mapped();
                bodies.get<Position>(server_.resolve(ref)).value = position;
                bodies.get<Yaw>(server_.resolve(ref)).radians = yaw;
            } else {
                ref = must(server_.spawn(body_archetype, Position{position}, Yaw{yaw}));
            }
            truth_.refs.push_back(ref);
            truth_.states.push_back({position, yaw});
        }
        for (const auto& [id, ref] : absent) {
            server_.despawn(ref);
        }
    }

    [[nodiscard]] const Truth& truth() const { return truth_; }

private:
    entangle::Server& server_;
    std::map<std::int64_t, entangle::NetRef> live_;
    Truth truth_;
};

/// The two ends of one connection, in memory or over loopback.
class Ends {
public:
    explicit Ends(bool udp) {
        if (udp) {
            udp_server_ = must(entangle::UdpServer::listen({}));
            udp_client_ = dial(*udp_server_);
        }
    }

    entangle::Transport& server() { return udp_server_ ? *udp_server_ : memory_.server(); }
    entangle::Transport& client() { return udp_client_ ? *udp_client_ : *memory_client_; }

    /// Whether the system still holds a datagram for the client.
    [[nodiscard]] bool is_busy() const {
        return udp_server_ && udp_server_->statistics().datagrams_sent >
                                  udp_client_->statistics().datagrams_received;
    }

private:
    entangle::MemoryNetwork memory_;
    std::unique_ptr<entangle::Transport> memory_client_ = memory_.client();
    std::unique_ptr<entangle::UdpServer> udp_server_;
    std::unique_ptr<entangle::UdpClient> udp_client_;
};

/// The client's update `ack_lag - 1` ticks later lets its answer go.
entangle::LinkFaults hold_acks(int ack_lag) {
    return {
        .outgoing = {.delay = std::max(Duration{}, scene_tick * (ack_lag - 1) - scene_tick / 2)}};
}

/// A server, and one client that sees all. Time is virtual even over sockets.
struct TraceSession {
    explicit TraceSession(const TraceOptions& options)
        : ends{options.udp}, late_acks{ends.client(), hold_acks(options.ack_lag)} {}

    void serve() { server.update(now); }

    void receive() {
        client.update(now);
        for (const Time limit = real_time() + 1s; ends.is_busy();) {
            if (real_time() > limit) {
                throw std::runtime_error{"a datagram was lost on loopback"};
            }
            std::this_thread::yield();
            client.update(now);
        }
        require_connected(client);
        now = server.next_tick_time();
    }

    Ends ends;
    entangle::FaultyTransport late_acks;
    entangle::Schema schema = body_schema({.health = false});
    entt::registry server_registry;
    entt::registry client_registry;
    entangle::Server server{server_registry, schema, ends.server()};
    entangle::Client client{client_registry, schema, late_acks};
    Time now{};
};

} // namespace

Report run_trace(const TraceOptions& options) {
    std::ifstream file = open_file(options.file);
    MotionTrace trace = read_motion_trace(file, options.file);
    if (options.ticks > 0 && options.ticks < trace.size()) {
        trace.resize(options.ticks);
    }

    // The world is empty during the warm-up, so that every spawn is paid for.
    TraceSession session{options};
    for (std::size_t warm = 0; warm < warm_up_ticks;) {
        session.serve();
        session.receive();
        if (session.client.id() != entangle::ClientId::none) {
            ++warm;
        }
    }

    const std::uint64_t bytes_before = session.server.statistics().bytes_sent;
    TracePlayer trace_player{session.server};
    Meter meter;
    Tally tally;
    std::uint64_t rows = 0;
    for (const std::vector<MotionSample>& samples : trace) {
        trace_player.show(samples);
        meter.measure([&] { session.serve(); });
        session.receive();
        check_view(trace_player.truth(), {}, session.client, tally);
        rows += samples.size();
    }

    const std::uint64_t bytes = session.server.statistics().bytes_sent - bytes_before;
    Report report;
    report.add("mean_entities", ratio(rows, trace.size()));
    report.add(meter);
    report.add("bytes_per_client_tick", ratio(bytes, trace.size()));
    // A trace does not say what could move, so all that exists counts.
    report.add("bits_per_mover", ratio(8 * bytes, rows));
    report.add("peak_rss_mib", peak_rss_mib());
    report.add(tally);
    return report;
}

} // namespace bench
