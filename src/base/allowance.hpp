#pragma once

#include <entangle/time.hpp>

#include <algorithm>
#include <cstddef>

namespace entangle::base {

/// A rate limit that allows a burst of one second's worth.
class Allowance {
public:
    [[nodiscard]] bool is_spent(Time now) const {
        return paid_until_ >= now + std::chrono::seconds{1};
    }

    /// Returns false, and takes nothing, if the allowance is already spent. Otherwise any amount is
    /// taken, and a large one blocks for longer.
    bool take(std::size_t amount, std::size_t per_second, Time now) {
        if (is_spent(now)) {
            return false;
        }
        const std::chrono::duration<double> cost{static_cast<double>(amount) /
                                                 static_cast<double>(per_second)};
        paid_until_ = std::max(paid_until_, now) + std::chrono::ceil<Duration>(cost);
        return true;
    }

private:
    /// When everything taken so far will have been earned back.
    Time paid_until_ = Time::min();
};

} // namespace entangle::base
