#include "benchmarks.hpp"
#include "football/studies.hpp"

namespace bench {

Report run_football(const FootballOptions& options) {
    Report report;
    football::play_match(options.ticks, options.seed, report);
    if (!options.match_only) {
        football::time_answers(report);
        football::count_lone_rollbacks(options.ticks, options.seed, report);
        football::time_rollbacks(report);
    }
    return report;
}

} // namespace bench
