#include "benchmarks.hpp"
#include "meter.hpp"
#include "scene/crowd.hpp"

#include <entangle/link.hpp>

#include <xxhash.h>

#include <unordered_map>

namespace bench {

namespace {

constexpr Duration path_delay = 25ms;
constexpr double wanted_rate = 1'000'000;
constexpr std::uint64_t bottleneck_rate = 256'000;

/// What went from the server to the client in a stretch of time.
struct Traffic {
    Duration length{};
    std::uint64_t bits_sent = 0;
    std::uint64_t bits_arrived = 0;
    std::vector<double> added_delays_ms;
    /// How far into the stretch the server last held a change back.
    Duration limited_until{};

    [[nodiscard]] double send_rate() const { return ratio(bits_sent, in_seconds(length)); }
    [[nodiscard]] double arrival_rate() const { return ratio(bits_arrived, in_seconds(length)); }
};

/// One client that sees a number of movers, on a path that is watched at both ends.
class WatchedPath {
public:
    explicit WatchedPath(std::size_t movers)
        : scene_{.clients = 1, .entities = movers, .movers = movers, .side = 200} {
        departures_.faults().outgoing.script = [this](Time now, entangle::Bytes datagram) {
            traffic_.bits_sent += 8 * datagram.size();
            sent_at_[XXH3_64bits(datagram.data(), datagram.size())] = now;
            return Duration{};
        };
        arrivals_.faults().incoming.script = [this](Time now, entangle::Bytes datagram) {
            traffic_.bits_arrived += 8 * datagram.size();
            if (const auto sent = sent_at_.extract(XXH3_64bits(datagram.data(), datagram.size()))) {
                traffic_.added_delays_ms.push_back(
                    in_milliseconds(now - sent.mapped() - path_delay));
            }
            return Duration{};
        };
        play(10s);
    }

    /// `outgoing` is the way to the client.
    entangle::LinkFaults& faults() { return path_.faults(); }

    Traffic play(Duration length) {
        traffic_ = {.length = length};
        for (const Time end = now_ + length; now_ < end; now_ += 1ms) {
            server_.update(now_, [&](entangle::Step&) { crowd_.advance(); });
            client_.update(now_);
            require_connected(client_);
            if (const auto statistics = server_.statistics(client_.id());
                statistics && statistics->waiting_entities > 0) {
                traffic_.limited_until = length - (end - now_) + 1ms;
            }
        }
        return traffic_;
    }

private:
    Traffic traffic_;
    std::unordered_map<std::uint64_t, Time> sent_at_;
    Time now_{};

    entangle::MemoryNetwork network_;
    std::unique_ptr<entangle::Transport> client_end_ = network_.client();
    entangle::FaultyTransport path_{network_.server(),
                                    entangle::LinkFaults::symmetric(2 * path_delay)};
    entangle::FaultyTransport departures_{path_, {}};
    entangle::FaultyTransport arrivals_{*client_end_};

    Scene scene_;
    entangle::Schema schema_ = scene_.schema();
    entt::registry server_registry_;
    entt::registry client_registry_;
    entangle::Server server_{server_registry_, schema_, departures_};
    entangle::Client client_{client_registry_, schema_, arrivals_};
    Crowd crowd_{scene_, server_};
};

/// Sized by a trial, so that the scene wants the same rate however good the encoding is.
std::size_t movers_for_wanted_rate() {
    constexpr std::size_t trial = 1000;
    return static_cast<std::size_t>(
        ratio(trial * wanted_rate, WatchedPath{trial}.play(5s).send_rate()));
}

} // namespace

Report run_congestion() {
    constexpr Duration phase = 30s;
    // Long enough for rate control to forget the round trip of the empty path.
    constexpr Duration squeeze = 120s;
    const std::size_t movers = movers_for_wanted_rate();
    WatchedPath path{movers};
    const double full_rate = path.play(5s).arrival_rate();

    path.faults().outgoing.bits_per_second = bottleneck_rate;
    path.faults().outgoing.max_queue = 1s;
    const Traffic squeezed = path.play(squeeze);
    path.faults().outgoing.bits_per_second = 0;
    // A window of the rate would not tell when it is back: with no bottleneck at all, it swings by
    // a tenth as the client's acknowledgements drift against the server's ticks.
    const Traffic freed = path.play(phase);
    path.faults() = entangle::LinkFaults::symmetric(2 * path_delay, 0.1);
    const Traffic lossy = path.play(phase);

    Report report;
    report.add("movers", movers);
    report.add("full_kbit_per_second", full_rate / 1000);
    report.add("bottleneck_use_ratio", ratio(squeezed.arrival_rate(), bottleneck_rate));
    report.add("median_added_delay_ms", quantile(squeezed.added_delays_ms, 0.5));
    report.add("p95_added_delay_ms", quantile(squeezed.added_delays_ms, 0.95));
    report.add("recovery_seconds", in_seconds(freed.limited_until));
    report.add("recovered_ratio", ratio(freed.arrival_rate(), full_rate));
    report.add("lossy_send_ratio", ratio(lossy.send_rate(), full_rate));
    report.add("lossy_arrival_ratio", ratio(lossy.arrival_rate(), full_rate));
    if (report.real("bottleneck_use_ratio") < 0.8 || report.real("median_added_delay_ms") >= 100) {
        report.failures.emplace_back("the rate does not fit the bottleneck");
    }
    if (freed.limited_until > 5s || report.real("recovered_ratio") < 0.9) {
        report.failures.emplace_back("the full rate did not return within five seconds");
    }
    if (report.real("lossy_arrival_ratio") < 0.8) {
        report.failures.emplace_back("random loss has lowered the rate");
    }
    return report;
}

} // namespace bench
