#pragma once

#include <entangle/time.hpp>

#include <algorithm>
#include <cstddef>

namespace entangle::base {

/// Lets something be spent at a rate, with a second's worth as a burst.
class Allowance {
public:
    [[nodiscard]] bool is_spent(Time now) const {
        return paid_until_ >= now + std::chrono::seconds{1};
    }

    /// Returns false, and takes nothing, if it is spent already.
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
    Time paid_until_ = Time::min();
};

} // namespace entangle::base
