#pragma once

#include "football/ground.hpp"
#include "report.hpp"

namespace bench::football {

// The parts of the benchmark. Each adds its figures, and a failure for one that misses its bound.

/// Four bots play for so many ticks, while a fifth client rides along.
void play_match(std::size_t ticks, std::uint32_t seed, Report& report);
/// One bot drives about alone, and a character rides a platform.
void count_lone_rollbacks(std::size_t ticks, std::uint32_t seed, Report& report);
/// How soon the throttle, the steering and a touch of the ball are drawn.
void time_answers(Report& report);
/// What a rollback costs in a large level, and in an empty one.
void time_rollbacks(Report& report);

inline void add_bounded(Report& report, const std::string& key, double figure, double most) {
    report.add(key, figure);
    if (const bool holds = figure <= most; !holds) {
        report.failures.push_back(key + " is over " + std::to_string(most));
    }
}

} // namespace bench::football
