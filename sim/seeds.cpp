#include "commands.hpp"
#include "simulation.hpp"

#include <nlohmann/json.hpp>

#include <csignal>
#include <unistd.h>

namespace sim {
namespace {

constexpr std::int64_t ticks_under_faults = 300;

/// What to print if the present seed crashes. A signal handler can reach only a global.
std::string last_words;

void say_last_words(int signal) {
    [[maybe_unused]] const auto written =
        write(STDERR_FILENO, last_words.data(), last_words.size());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

/// Leaves alone the signals that a sanitizer handles.
void announce_crashes() {
    for (const int signal : {SIGABRT, SIGSEGV, SIGFPE}) {
        struct sigaction present{};
        if (sigaction(signal, nullptr, &present) == 0 && present.sa_handler == SIG_DFL) {
            std::signal(signal, say_last_words);
        }
    }
}

/// The share of the time allowed that convergence took, or nothing if the seed failed.
std::optional<double> run_seed(std::uint64_t seed, Tally& tally, bool trace) {
    const Plan plan = random_plan(seed);
    const std::string repeat = fmt::format(
        "  {}\n  repeat with: ./dev sim --seeds {}..{} --trace\n", plan.describe(), seed, seed);
    last_words = fmt::format("seed {} crashed\n{}", seed, repeat);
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
    announce_crashes();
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
                                            {"counts", tally}};
        fmt::print("{}\n", report.dump());
    } else {
        fmt::print("{} seeds, {} failures; {} ticks, {} entity states and {} messages checked; the "
                   "slowest convergence took {:.0f}% of the time allowed (seed {})\n",
                   seeds, failed.size(), tally["ticks"], tally["entity states checked"],
                   tally["messages checked"], slowest.first * 100, slowest.second);
    }
    return failed.empty();
}

} // namespace sim
