#include "commands.hpp"
#include "crash_report.hpp"
#include "ending.hpp"

#include <nlohmann/json.hpp>

#include <malloc.h>

namespace sim {
namespace {

constexpr std::int64_t wrap = std::int64_t{1} << 32;
constexpr int rounds_per_hour = 6;
/// Buffers grow to the largest burst that they have met, and a longer run meets larger ones.
constexpr double allowed_growth = 0.05;

Plan soak_plan(std::uint64_t seed) {
    Plan plan{.seed = seed,
              .tick_rate = 10,
              .max_entities = 12,
              .most_players = 4,
              .residents = 2,
              .operations_per_tick = 1,
              .severity = 0.6,
              .least_budget = 400,
              .fog = true,
              .highest_frame_rate = 20,
              .remembered = std::chrono::minutes{60 / rounds_per_hour}};
    plan.harness.seed = seed;
    entangle::ServerSettings& server = plan.harness.server;
    server.timeout = plan.client.timeout = std::chrono::seconds{2};
    server.resume_grace = std::chrono::seconds{5};
    server.start_tick = Tick{wrap - plan.ticks_in(std::chrono::minutes{25})};
    server.first_id = entangle::NetId{wrap - 1000};
    plan.client.connect_timeout = plan.client.reconnect_for = std::chrono::hours{1};
    // Entities that freeze and then die unseen stay on a client until it needs the room.
    plan.client.limits.max_entities = 100;
    return plan;
}

std::size_t heap_in_use() {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/// Returns the most heap that was in use after a round. Rounds end alike, with the residents alone
/// and converged and the oracle emptied, so that they can be compared.
std::size_t soak_for_an_hour(Simulation& simulation, const Plan& plan) {
    Ending ending{simulation};
    std::size_t most = 0;
    for (int round = 0; round < rounds_per_hour; ++round) {
        simulation.run(plan.ticks_in(std::chrono::hours{1}) / rounds_per_hour);
        ending.converge();
        ending.disconnect_non_residents();
        ending.converge();
        ending.forget();
        simulation.require_no_findings();
        most = std::max(most, heap_in_use());
    }
    return most;
}

void check_outcome(const Simulation& simulation, const std::vector<std::size_t>& heap) {
    if (simulation.tick() <= Tick{wrap} || simulation.highest_id() <= entangle::NetId{wrap}) {
        fail(promise::memory, "ticks and ids did not both pass 2^32");
    }
    const auto most = std::ranges::max_element(heap);
    if (static_cast<double>(*most) > static_cast<double>(heap.front()) * (1 + allowed_growth)) {
        fail(promise::memory, "the heap grew from {} bytes in the first hour to {} in hour {}",
             heap.front(), *most, most - heap.begin() + 1);
    }
}

} // namespace

bool run_soak(const SoakOptions& options) {
    const Plan plan = soak_plan(options.seed);
    Tally tally;
    std::vector<std::size_t> heap;
    heap.reserve(static_cast<std::size_t>(options.hours));
    const std::string repeat = fmt::format("  repeat with: ./dev soak --hours {} --seed {}\n",
                                           options.hours, options.seed);
    report_crashes(fmt::format("the soak of seed {}", options.seed), repeat);
    set_tick_under_way(plan.harness.server.start_tick);
    Simulation simulation{plan, tally, options.trace};
    bool passed = true;
    try {
        for (int hour = 1; hour <= options.hours; ++hour) {
            heap.push_back(soak_for_an_hour(simulation, plan));
            fmt::print("hour {:2}: converged, {} KiB of heap in use; so far {} joins, {} resumes\n",
                       hour, heap.back() / 1024, tally["joins"], tally["resumes"]);
            std::fflush(stdout);
        }
        check_outcome(simulation, heap);
    } catch (const Violation& violation) {
        fmt::print("the soak failed at tick {}: {}\n{}", number(simulation.tick()),
                   violation.what(), repeat);
        passed = false;
    }
    if (options.json) {
        const nlohmann::ordered_json report{{"hours", heap.size()},
                                            {"failures", passed ? 0 : 1},
                                            {"heap_bytes_by_hour", heap},
                                            {"counts", tally}};
        fmt::print("{}\n", report.dump());
    }
    return passed;
}

} // namespace sim
