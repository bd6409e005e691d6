#include "benchmarks.hpp"
#include "costs/cases.hpp"

#include <fmt/format.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace bench {
namespace {

constexpr double max_growth = 15;

/// The least of a few runs, since other programs only ever add time.
std::array<costs::Cost, 2> measure_both(const costs::Case& tried) {
    std::array<costs::Cost, 2> least;
    for (int run = 0; run < 3; ++run) {
        for (std::size_t size = tried.size; costs::Cost & cost : least) {
#ifdef __GLIBC__
            // Otherwise only the large world would have to get its pages from the system.
            malloc_trim(0);
#endif
            const costs::Cost each = tried.measure(std::exchange(size, 10 * size));
            cost = run == 0 ? each
                            : costs::Cost{std::min(cost.server, each.server),
                                          std::min(cost.client, each.client), each.bytes};
        }
    }
    return least;
}

} // namespace

Report run_cliffs(const std::string& only) {
    Report report;
    std::uint64_t cases = 0;
    double worst = 0;
    for (const auto list : {costs::data_cases, costs::interest_cases, costs::room_cases,
                            costs::search_cases, costs::call_cases}) {
        for (const costs::Case& tried : list()) {
            if (!only.empty() && tried.name != only) {
                continue;
            }
            ++cases;
            const auto [usual, large] = measure_both(tried);
            std::vector<std::string> parts;
            for (const auto& [what, member] : {std::pair{"server ms", &costs::Cost::server},
                                               {"client ms", &costs::Cost::client},
                                               {"bytes", &costs::Cost::bytes}}) {
                const double growth = ratio(large.*member, usual.*member);
                if (usual.*member > 0) {
                    parts.push_back(fmt::format("{} {:.3g} to {:.3g} ({:.1f}x)", what,
                                                usual.*member, large.*member, growth));
                }
                if (growth > max_growth) {
                    report.failures.push_back(fmt::format("{}: {}", tried.name, parts.back()));
                }
                worst = std::max(worst, growth);
            }
            report.add(std::string{tried.name},
                       fmt::format("from {}: {}", tried.size, fmt::join(parts, ", ")));
        }
    }
    if (cases == 0) {
        report.failures.push_back("there is no case named " + only);
    }
    report.add("cases", cases);
    report.add("worst_ratio", worst);
    return report;
}

} // namespace bench
