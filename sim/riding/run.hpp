#pragma once

#include "plan.hpp"
#include "report.hpp"

namespace sim::riding {

/// Plays the game with the plan's rates and faults, then on healed links. Throws a `Violation`.
void run(const Plan& plan, Tally& tally);

} // namespace sim::riding
