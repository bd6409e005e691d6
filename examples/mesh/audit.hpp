#pragma once

#include "bot.hpp"
#include "fleet.hpp"

namespace coins {

/// What the servers of a world at rest hold, against what it began with and what the bots see.
struct Audit {
    Audit(const Fleet& fleet, const std::deque<Bot>& bots);

    [[nodiscard]] bool passes() const { return lost == 0 && doubled == 0 && mismatches == 0; }

    int coins = 0;
    /// Of coins, merchants and players together.
    int lost = 0;
    int doubled = 0;
    int values_checked = 0;
    int mismatches = 0;
};

} // namespace coins
