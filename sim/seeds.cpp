#include "base/assert.hpp"
#include "commands.hpp"
#include "crash_report.hpp"
#include "simulation.hpp"

#include <nlohmann/json.hpp>

namespace sim {
namespace {

constexpr std::int64_t ticks_under_faults = 300;

/// The share of the time allowed that convergence took, or nothing if the seed failed.
std::optional<double> run_seed(std::uint64_t seed, Tally& tally, bool trace) {
    const Plan plan = random_plan(seed);
    const std::string repeat = fmt::format(
        "  {}\n  repeat with: ./dev sim --seeds {}..{} --trace\n", plan.describe(), seed, seed);
    report_crashes(fmt::format("seed {}", seed), repeat);
    set_tick_under_way(plan.harness.server.start_tick);
    Simulation simulation{plan, tally, trace};
    try {
        simulation.run(ticks_under_faults);
        return simulation.converge();
    } catch (const Violation& violation) {
        fmt::print("seed {} failed at tick {}: {}\n{}", seed, number(simulation.tick()),
                   violation.what(), repeat);
        std::fflush(stdout);
        return std::nullopt;
    }
}

} // namespace

bool run_seeds(const SeedOptions& options) {
    Tally tally;
    std::vector<std::uint64_t> failed;
    std::pair<double, std::uint64_t> slowest;
    const std::uint64_t seeds = options.last - options.first + 1;
    for (std::uint64_t done = 0; done < seeds; ++done) {
        if (const auto share = run_seed(options.first + done, tally, options.trace)) {
            slowest = std::max(slowest, {*share, options.first + done});
        } else {
            failed.push_back(options.first + done);
        }
    }

    if (options.json) {
        const nlohmann::ordered_json report{{"seeds", seeds},
                                            {"failures", failed.size()},
                                            {"failed_seeds", failed},
                                            {"slowest_convergence", slowest.first},
                                            {"slowest_seed", slowest.second},
                                            {"assertions", entangle::base::assertions_on},
                                            {"counts", tally}};
        fmt::print("{}\n", report.dump());
    } else {
        fmt::print(
            "{} seeds, {} failures; {} ticks, {} entity states and {} messages checked; the "
            "slowest convergence took {:.0f}% of the time allowed (seed {}); assertions were {}\n",
            seeds, failed.size(), tally["ticks"], tally["entity states checked"],
            tally["messages checked"], slowest.first * 100, slowest.second,
            entangle::base::assertions_on ? "on" : "off");
    }
    return failed.empty();
}

} // namespace sim
