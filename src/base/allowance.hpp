#pragma once

#include <entangle/time.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>

namespace entangle::base {

/// A rate limit that allows a burst of one second's worth.
class Allowance {
public:
    [[nodiscard]] bool is_spent(Time now) const {
        return paid_until_ >= now + std::chrono::seconds{1};
    }

    /// How much can be taken now, for a burst of only `burst`'s worth.
    [[nodiscard]] std::size_t left(double per_second, Time now, Duration burst) const {
        const std::chrono::duration<double> room = now + burst - std::max(paid_until_, now);
        return static_cast<std::size_t>(std::ceil(std::max(room.count(), 0.0) * per_second));
    }

    /// Returns false, and takes nothing, if the allowance is already spent. Otherwise any amount is
    /// taken, and a large one blocks for longer. What went unused during `holdup` is used first.
    bool take(std::size_t amount, double per_second, Time now, Duration holdup = {}) {
        if (is_spent(now)) {
            return false;
        }
        const std::chrono::duration<double> cost{static_cast<double>(amount) / per_second};
        paid_until_ = std::max(paid_until_, now - holdup) + std::chrono::ceil<Duration>(cost);
        return true;
    }

private:
    /// When everything taken so far will have been earned back.
    Time paid_until_ = Time::min();
};

/// How long the datagrams that are read now may have been held up. After a pause, in the reader or
/// on the path, a steady sender's datagrams come all at once, and that is no flood.
class Holdup {
public:
    /// Call it for each reading. `delay` is any holdup that is known of otherwise.
    void note(Time now, Duration delay = {}) {
        // The burst of an allowance covers a gap this short.
        constexpr Duration usual_gap = std::chrono::milliseconds{100};
        const Duration gap = now - std::exchange(last_, now).value_or(now);
        // It fades only gradually, since a backlog may take several readings.
        span_ = std::max({gap - usual_gap, span_ - gap, delay});
    }

    [[nodiscard]] Duration span() const { return span_; }

private:
    std::optional<Time> last_;
    Duration span_{};
};

} // namespace entangle::base
