#include "benchmarks.hpp"
#include "meter.hpp"
#include "play/match.hpp"

#include <fmt/format.h>

namespace bench {

namespace {

/// Adds what a client's update takes with a rollback and without, and returns the difference.
/// The other entities stand still, or the time to decode them would drown that difference.
double measure_rollbacks(std::size_t others, Report& report) {
    constexpr std::size_t shoves = 200;
    constexpr std::int64_t frames_per_shove = shooter::Match::frame_rate / 2;

    shooter::Match match{entangle::LinkFaults::symmetric(150ms)};
    Random random{5};
    for (std::size_t other = 0; other < others; ++other) {
        const glm::vec3 place{random.between(-100, 100), random.between(-100, 100), 0};
        must(match.server.spawn(shooter::Kind::drone, shooter::Place{place}));
    }
    match.start();

    std::vector<double> with_rollback;
    std::vector<double> without;
    std::uint64_t replayed = 0;
    for (std::size_t shove = 0; shove < shoves; ++shove) {
        match.server.registry().get<shooter::Place>(match.server.resolve(match.player)).value.x +=
            1;
        for (std::int64_t frame = 0; frame < frames_per_shove; ++frame) {
            const entangle::PredictionStatistics before = match.client.statistics().prediction;
            const entangle::Tick heard = match.client.server_tick();
            const double microseconds = 1000 * in_milliseconds(match.play_frame());
            const entangle::PredictionStatistics after = match.client.statistics().prediction;
            replayed += after.ticks_replayed - before.ticks_replayed;
            if (after.rollbacks > before.rollbacks) {
                with_rollback.push_back(microseconds);
            } else if (match.client.server_tick() > heard) {
                without.push_back(microseconds);
            }
        }
    }
    if (with_rollback.size() < shoves) {
        report.failures.emplace_back("a shove caused no rollback");
    }

    const double plain = quantile(without, 0.5);
    const double cost = quantile(with_rollback, 0.5) - plain;
    report.add(fmt::format("rollbacks_{}", others), with_rollback.size());
    report.add(fmt::format("ticks_per_rollback_{}", others), ratio(replayed, with_rollback.size()));
    report.add(fmt::format("plain_update_us_{}", others), plain);
    report.add(fmt::format("rollback_us_{}", others), cost);
    return cost;
}

} // namespace

Report run_rollback() {
    Report report;
    const double small = measure_rollbacks(100, report);
    const double large = measure_rollbacks(10'000, report);
    report.add("large_to_small_ratio", ratio(large, small));
    return report;
}

} // namespace bench
