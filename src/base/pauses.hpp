#pragma once

// Two ways to keep one late update from counting for more than it should.

#include <entangle/time.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace entangle::base {

/// The time that timeouts go by. It stands still for most of a pause between two updates, since a
/// side that was not listening cannot tell that its peer was silent.
class ListeningClock {
public:
    explicit ListeningClock(Duration tick)
        : longest_gap_{std::max<Duration>(2 * tick, std::chrono::milliseconds{250})} {}

    void advance(Time now) {
        time_ += std::clamp(now - std::exchange(last_, now).value_or(now), {}, longest_gap_);
    }

    [[nodiscard]] Time now() const { return time_; }

private:
    Duration longest_gap_;
    std::optional<Time> last_;
    Time time_{};
};

/// How many send intervals a send stands for. A sender that is always slow needs larger sends to
/// fill its link, but one late send must not be a burst.
class SteadySpacing {
public:
    /// `gap` is the intervals since the last send.
    double next(double gap) {
        const double steady = std::clamp(gap, 1.0, usual_);
        usual_ += (std::clamp(gap, 1.0, 2 * usual_) - usual_) / 4;
        return steady;
    }

private:
    double usual_ = 1;
};

} // namespace entangle::base
