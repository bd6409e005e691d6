#include "benchmarks.hpp"
#include "input/link_trace.hpp"
#include "input/table.hpp"
#include "play/match.hpp"

#include <glm/geometric.hpp>

namespace bench {

namespace {

/// Fifty drones. The first is the target, and crosses the player's view at 10 m/s.
entangle::NetRef spawn_drones(entangle::Server& server) {
    const auto spawn = [&](const shooter::Orbit& orbit) {
        return must(server.spawn(shooter::Kind::drone, orbit, shooter::place_in_orbit(orbit, 0)));
    };
    const entangle::NetRef target = spawn({.radius = 40, .speed = 10});
    Random random{3};
    const auto draw = [&](double low, double high) {
        return static_cast<float>(random.between(low, high));
    };
    for (int drone = 1; drone < 50; ++drone) {
        spawn({.radius = draw(5, 50), .speed = draw(1, 6), .phase = draw(0, 6.28)});
    }
    return target;
}

/// Judges each shot on the server twice: in the world that the player saw, and in the present one.
struct HitCounts {
    void count_shot(entangle::Step& step, entt::entity player, entt::entity target) {
        constexpr float target_radius = 0.25F;
        const entt::registry& registry = step.registry();
        const glm::vec3 muzzle = registry.get<shooter::Place>(player).value;
        const glm::vec3 line = glm::normalize(registry.get<shooter::Controls>(player).aim - muzzle);
        const auto hits = [&](const shooter::Place& place) {
            return glm::length(glm::cross(place.value - muzzle, line)) <= target_radius &&
                   glm::dot(place.value - muzzle, line) > 0;
        };
        const auto seen = step.as_seen_by<shooter::Place>(player, target);
        ++shots;
        rewound_hits += seen && hits(*seen) ? 1U : 0U;
        present_hits += hits(registry.get<shooter::Place>(target)) ? 1U : 0U;
    }

    std::uint64_t shots = 0;
    std::uint64_t rewound_hits = 0;
    std::uint64_t present_hits = 0;
};

/// Times the way from the end of an outage, when the link loses datagrams or holds them for half a
/// second, to normal play: a quarter second with all inputs applied and no frame starved.
class RecoveryWatch {
public:
    void observe(Time now, std::optional<Duration> delay, bool normal) {
        const bool out = !delay || *delay >= 500ms;
        if (out || !normal) {
            last_trouble_ = now;
        }
        if (out) {
            outages_ += out_ ? 0U : 1U;
            outage_end_ = now;
            recovering_ = true;
        } else if (recovering_) {
            longest_ = std::max(longest_, last_trouble_ - outage_end_);
            recovering_ = now - last_trouble_ < 250ms;
        }
        out_ = out;
    }

    void add_to(Report& report) const {
        report.add("outages", outages_);
        report.add("longest_recovery_ms", in_milliseconds(longest_));
    }

private:
    bool out_ = false;
    bool recovering_ = false;
    std::uint64_t outages_ = 0;
    Time outage_end_{};
    Time last_trouble_{};
    Duration longest_{};
};

/// Both sides' counts at one moment.
struct PlayCounts {
    explicit PlayCounts(const shooter::Match& match)
        : client{match.client.statistics().prediction},
          inputs{must(match.server.statistics(match.client.id())).inputs},
          tick{match.server.tick()} {}

    /// Whether every tick since then had its input, and no frame was starved.
    [[nodiscard]] bool is_normal_since(const PlayCounts& then) const {
        return static_cast<std::int64_t>(inputs.applied - then.inputs.applied) >=
                   tick - then.tick &&
               client.starved_frames == then.client.starved_frames;
    }

    entangle::PredictionStatistics client;
    entangle::InputStatistics inputs;
    entangle::Tick tick;
};

void add_play_counts(Report& report, const PlayCounts& first, const PlayCounts& last) {
    const auto ticks = static_cast<std::uint64_t>(last.tick - first.tick);
    const std::uint64_t rollbacks = last.client.rollbacks - first.client.rollbacks;
    report.add("ticks", ticks);
    report.add("rollbacks", rollbacks);
    report.add("rollback_ratio", ratio(rollbacks, ticks));
    report.add("resynchronisations",
               last.client.resynchronisations - first.client.resynchronisations);
    // The player gives an input for every tick, so any that was not applied was late or lost.
    report.add("late_input_ratio", 1 - ratio(last.inputs.applied - first.inputs.applied, ticks));
    report.add("starved_frame_ratio",
               ratio(last.client.starved_frames - first.client.starved_frames,
                     last.client.frames - first.client.frames));
}

} // namespace

Report run_predict(const PredictOptions& options) {
    constexpr Duration default_delay = 75ms;
    std::optional<LinkTrace> link;
    entangle::LinkFaults faults = entangle::LinkFaults::symmetric(2 * default_delay, 0.05, 20ms);
    if (!options.link.empty()) {
        std::ifstream file = open_file(options.link);
        link.emplace(file, options.link);
        faults.outgoing = faults.incoming = {.script = [&](Time now, entangle::Bytes) {
            return link->delay_at(now.time_since_epoch());
        }};
    }

    shooter::Match match{faults};
    match.target = spawn_drones(match.server);
    match.start();
    HitCounts hit_counts;
    match.on_shot = [&](entangle::Step& step) {
        hit_counts.count_shot(step, match.server.resolve(match.player),
                              match.server.resolve(match.target));
    };

    const PlayCounts first{match};
    PlayCounts last = first;
    RecoveryWatch recovery;
    std::uint64_t frames = 0;
    std::uint64_t open_frames = 0;
    double view_delay_ticks = 0;
    Duration link_delay{};
    while (last.tick - first.tick < static_cast<std::int64_t>(options.ticks)) {
        match.play_frame();
        const PlayCounts before = std::exchange(last, PlayCounts{match});
        const std::optional<Duration> delay =
            link ? link->delay_at(match.now().time_since_epoch()) : default_delay;
        recovery.observe(match.now(), delay, last.is_normal_since(before));
        ++frames;
        view_delay_ticks += match.server_time() - match.client.view_tick();
        open_frames += delay ? 1U : 0U;
        link_delay += delay.value_or(Duration{});
    }

    Report report;
    add_play_counts(report, first, last);
    report.add("mean_view_delay_ms", ratio(1000 * view_delay_ticks, frames * shooter::tick_rate));
    report.add("mean_one_way_delay_ms", ratio(in_milliseconds(link_delay), open_frames));
    report.add("shots", hit_counts.shots);
    report.add("hit_ratio", ratio(hit_counts.rewound_hits, hit_counts.shots));
    report.add("hit_ratio_without_rewind", ratio(hit_counts.present_hits, hit_counts.shots));
    if (link) {
        recovery.add_to(report);
    }
    return report;
}

} // namespace bench
