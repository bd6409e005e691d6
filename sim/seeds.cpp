#include "base/assert.hpp"
#include "commands.hpp"
#include "crash_report.hpp"
#include "ending.hpp"
#include "riding/run.hpp"

#include <nlohmann/json.hpp>

namespace sim {
namespace {

/// Plays the faults again with other values in all that is hidden. No byte sent may differ.
void check_twin(Plan plan, std::uint64_t digest, Findings& findings) {
    ++*plan.hidden_seed;
    Tally uncounted;
    Simulation twin{plan, uncounted};
    twin.run(plan.ticks_under_faults());
    findings.count("twin runs checked");
    if (twin.digest() != digest) {
        findings.add(promise::secrecy, "the server's packets depend on values that nobody may see");
    }
}

struct Outcome {
    bool passed = false;
    /// The share of the time allowed that convergence took, if the run got so far.
    double share = 0;
};

Outcome run_seed(std::uint64_t seed, Tally& tally, const SeedOptions& options) {
    const Plan plan = random_plan(seed, options.plain);
    const std::string repeat =
        fmt::format("  {}\n  repeat with: ./dev sim --seeds {}..{}{} --trace\n", plan.describe(),
                    seed, seed, options.plain ? " --plain" : "");
    report_crashes(fmt::format("seed {}", seed), repeat);
    set_tick_under_way(plan.harness.server.start_tick);
    Simulation simulation{plan, tally, options.trace};
    double share = 0;
    try {
        simulation.run(plan.ticks_under_faults());
        if (plan.hidden_seed) {
            check_twin(plan, simulation.digest(), simulation.findings());
        }
        Ending ending{simulation};
        if (plan.cruises) {
            ending.cruise();
        }
        share = ending.converge();
        ending.stop();
        if (!options.plain && seed % 3 == 0) {
            riding::run(plan, tally);
        }
    } catch (const Violation& violation) {
        simulation.findings().add(violation);
    }
    if (simulation.findings().breaches().empty()) {
        return {true, share};
    }
    for (const auto& [tick, violation] : simulation.findings().breaches()) {
        fmt::print("seed {} failed at tick {}: {}\n", seed, number(tick), violation.what());
    }
    fmt::print("{}", repeat);
    std::fflush(stdout);
    return {false, share};
}

} // namespace

bool run_seeds(const SeedOptions& options) {
    Tally tally;
    std::vector<std::uint64_t> failed;
    std::pair<double, std::uint64_t> slowest;
    const std::uint64_t seeds = options.last - options.first + 1;
    for (std::uint64_t done = 0; done < seeds; ++done) {
        const Outcome outcome = run_seed(options.first + done, tally, options);
        slowest = std::max(slowest, {outcome.share, options.first + done});
        if (!outcome.passed) {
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
