#include "benchmarks.hpp"
#include "scene/check.hpp"
#include "scene/runner.hpp"

#include <entangle/tbb.hpp>

#include <fmt/format.h>

namespace bench {

namespace {

/// Checks the full clients: exactly, or where they may lag against the ticks that they have
/// reached.
class SceneChecker {
public:
    SceneChecker(const Scene& scene, SceneRunner& runner) : runner_{runner} {
        if (scene.budget > 0 || scene.has_intervals || scene.has_links) {
            lag_.emplace();
        }
        if (scene.shots_per_tick > 0) {
            shots_.emplace();
        }
    }

    void remember() {
        if (lag_) {
            lag_->record(runner_.server().tick(), runner_.crowd().truth());
        }
    }

    void check() {
        const Crowd& crowd = runner_.crowd();
        for (std::size_t index = 0; index < runner_.full_clients().size(); ++index) {
            const entangle::Client& client = runner_.full_clients()[index].client;
            if (lag_) {
                lag_->check(index, crowd.truth(), crowd.sight(index), client, tally_);
            } else {
                check_view(crowd.truth(), crowd.sight(index), client, tally_);
            }
            if (const auto* then = shots_ ? lag_->states_at(client.server_tick()) : nullptr) {
                shots_->check(crowd.shots(), {(*then)[index].position, crowd.sight(index).radius},
                              client, tally_);
            }
        }
    }

    void add_to(Report& report) const {
        if (lag_) {
            report.add("longest_wait_ms", 1000 * ratio(lag_->longest_wait(), scene_rate));
            if (lag_->longest_wait() >= scene_rate) {
                report.failures.emplace_back("a visible entity went a second without an update");
            }
        }
        if (shots_) {
            report.add("shots_missing_ratio", shots_->missing_ratio());
            if (shots_->missing_ratio() > 0.01) {
                report.failures.emplace_back("clients lacked more than 1% of the shots in view");
            }
        }
        report.add(tally_);
    }

private:
    SceneRunner& runner_;
    std::optional<LagCheck> lag_;
    std::optional<ShotCheck> shots_;
    Tally tally_;
};

/// The mean milliseconds of each.
void add_phases(Report& report, const entangle::PhaseTimes& times, std::size_t ticks) {
    for (const auto& [key, time] : {std::pair{"receive_ms", times.receive},
                                    {"capture_ms", times.capture},
                                    {"interest_ms", times.interest},
                                    {"encode_ms", times.encode},
                                    {"send_ms", times.send}}) {
        report.add(key, ratio(in_milliseconds(time), ticks));
    }
}

Report describe_scene(const Scene& scene) {
    Report report;
    report.add("scene", std::string{scene.name});
    report.add("clients", scene.clients);
    report.add("entities", scene.entities);
    report.add("movers", scene.movers);
    report.add("side_m", scene.side);
    if (scene.is_spatial()) {
        report.add("radius_m", scene.radius);
    }
    return report;
}

} // namespace

Report run_scene(Scene scene, const SceneOptions& options) {
    scene.seed = options.seed;
    // The count changes slowly, and takes longer than a tick.
    constexpr std::size_t ticks_per_count = 10;

    std::optional<entangle::TbbExecutor> executor;
    if (options.threads > 1) {
        executor.emplace(entangle::TbbSettings{options.threads});
    }
    SceneRunner runner{scene, executor ? &*executor : nullptr};
    SceneChecker checker{scene, runner};
    const auto play_tick = [&](Meter* meter) {
        runner.crowd().advance();
        runner.tick(meter);
        checker.remember();
    };

    for (std::size_t tick = 0; tick < warm_up_ticks; ++tick) {
        play_tick(nullptr);
    }
    runner.exchange().reset_counts();
    runner.server().set_clock(real_time);
    Meter meter;
    std::uint64_t movers_in_view = 0;
    std::uint64_t counts = 0;
    for (std::size_t tick = 0; tick < options.ticks; ++tick) {
        play_tick(&meter);
        checker.check();
        if (tick % ticks_per_count == 0) {
            movers_in_view += runner.crowd().movers_in_view();
            ++counts;
        }
    }

    const double bytes_per_tick = ratio(runner.exchange().bytes_sent(), options.ticks);
    Report report = describe_scene(scene);
    report.add("threads", options.threads);
    report.add(meter);
    add_phases(report, runner.server().statistics().time, options.ticks);
    report.add("bytes_per_client_tick", ratio(bytes_per_tick, scene.clients));
    report.add("bits_per_mover", ratio(8 * bytes_per_tick, ratio(movers_in_view, counts)));
    report.add("peak_rss_mib", peak_rss_mib());
    report.add("bytes_hash", fmt::format("{:016x}", runner.exchange().hash()));
    report.add("world_checksum", runner.crowd().checksum());
    checker.add_to(report);
    return report;
}

} // namespace bench
